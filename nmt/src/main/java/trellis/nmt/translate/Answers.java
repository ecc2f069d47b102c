package trellis.nmt.translate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import trellis.nmt.checkpoint.LanguageTags;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.prompt.LanguageNames;
import trellis.nmt.search.OutputTokens;
import trellis.text.subword.ImportedPieces;

/** Keeps a language model's answer to its translation, whatever it would go on to say. */
final class Answers {
  private static final Pattern QUOTES = Pattern.compile("[\"“”„«»「」]|^['‘‚].*['’‘]$");
  private static final Pattern QUOTED = Pattern.compile("[\"“„«「]([^\"“”„«»「」]+)[\"“”»」]");

  private Answers() {}

  /**
   * An answer also ends at a line break, and at any control token. A token that joins text to a
   * line break is barred, since an end brings no text.
   */
  static OutputTokens onOneLine(OutputTokens usual, ImportedPieces pieces) {
    List<Integer> ends = new ArrayList<>(usual.ends());
    List<Integer> barred = new ArrayList<>(usual.barred());
    int[] rowOfId = pieces.rowOfEachId();
    int limit = 0;
    for (int id = 0; id < Math.min(rowOfId.length, usual.choiceLimit()); id++) {
      if (pieces.name(id).isEmpty()) {
        continue;
      }
      limit = id + 1; // Past the last token lie only rows that pad the table.
      String text = new String(pieces.bytes(id), UTF_8);
      boolean breaks = text.indexOf('\n') >= 0 || text.indexOf('\r') >= 0;
      if ((breaks
              || (pieces.tokenizer().isControl(rowOfId[id])
                  && rowOfId[id] != pieces.tokenizer().unknown()))
          && !usual.ends().contains(id)
          && !usual.barred().contains(id)) {
        (breaks && !text.isBlank() ? barred : ends).add(id);
      }
    }
    return new OutputTokens(
        usual.classes(), limit, ends, usual.excluded(), barred, usual.repeatable());
  }

  /**
   * How many tokens the target language takes for each of the source's, and at least {@code usual}.
   * A vocabulary that was made for English may spell another script a byte at a time.
   */
  static double lengthRatio(TextCodec codec, double usual) {
    return Math.max(
        Math.max(1, usual),
        (double) tokens(codec, codec.languages().target())
            / Math.max(1, tokens(codec, codec.languages().source())));
  }

  /** An answer without the quotation marks that a chat model put round the whole of it. */
  static String unquoted(String answer, String source) {
    Matcher quoted = QUOTED.matcher(answer);
    return quoted.matches() && !QUOTES.matcher(source).find() ? quoted.group(1).strip() : answer;
  }

  private static int tokens(TextCodec codec, String language) {
    String code = language.equals(LanguageTags.UNKNOWN) ? "en" : language;
    return codec.sourcePieces(LanguageNames.sample(code)).length;
  }
}
