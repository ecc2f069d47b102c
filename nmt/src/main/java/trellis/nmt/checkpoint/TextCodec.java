package trellis.nmt.checkpoint;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.parsing.Symbol;
import trellis.parsing.Template;
import trellis.pipeline.corpus.Languages;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.Tokenizer;
import trellis.text.subword.ImportedPieces;
import trellis.text.subword.Vocabulary;

/** Turns a model's sentences and templates into ids, and back. Thread-safe. */
public final class TextCodec {
  private static final int[] NO_LEAD = {};

  /**
   * A source as ids.
   *
   * @param lead what stands before its text, such as the tag of a language
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Source(int[] lead, int[] pieces) {
    /** What the encoder reads; nothing for a blank line. */
    public int[] whole() {
      return joined(lead, pieces);
    }
  }

  private final Vocabulary vocabulary;
  private final Languages languages;
  private final Tokenizer tokenizer;
  private final @Nullable ImportedPieces imported;
  private final @Nullable LanguageTags tags;
  private final int[] sourceLead;
  private final int[] targetLead;

  /** Refuses a language that a multilingual vocabulary lacks. */
  public TextCodec(Vocabulary vocabulary, Languages languages) {
    this.vocabulary = vocabulary;
    this.languages = languages;
    tokenizer = languages.tokenizer();
    imported = vocabulary.imported().orElse(null);
    tags = imported == null ? null : new LanguageTags(imported);
    sourceLead = tags == null ? NO_LEAD : tags.sourceLead(languages.source(), languages.target());
    targetLead = tags == null ? NO_LEAD : tags.targetLead(languages.target());
  }

  /** The codec for the languages that are asked for, on each side where the model has a choice. */
  public static TextCodec of(Vocabulary vocabulary, Languages stored, LanguageChoice asked) {
    Optional<LanguageTags> tags = vocabulary.imported().map(LanguageTags::new);
    return new TextCodec(
        vocabulary,
        new Languages(
            chosen(
                stored.source(),
                asked.source(),
                tags.filter(LanguageTags::namesSource).isPresent()),
            chosen(
                stored.target(),
                asked.target(),
                tags.filter(LanguageTags::namesTarget).isPresent()),
            stored.tokenized()));
  }

  /** A code such as {@code und} or {@code ROMANCE} names no one language. */
  private static String chosen(String stored, @Nullable String asked, boolean multilingual) {
    return asked != null
            && (multilingual || !LanguageTags.shortCode(stored).matches("[a-z]{2}(-.*)?"))
        ? asked
        : stored;
  }

  public Vocabulary vocabulary() {
    return vocabulary;
  }

  public Languages languages() {
    return languages;
  }

  /** What cuts text into the words of trees and templates. */
  public Tokenizer tokenizer() {
    return tokenizer;
  }

  public boolean tokenized() {
    return languages.tokenized();
  }

  /** The tag of a target language that a line starts with, such as {@code >>fra<<}; or nothing. */
  public String tagOf(String line) {
    return tags == null ? "" : tags.leading(line).orElse("");
  }

  /** Refuses a line for which a multilingual model would have to guess the language to write. */
  public void requireLanguage(Source line) {
    if (tags != null && tags.namesTarget() && line.lead().length == 0 && line.pieces().length > 0) {
      throw tags.missing(
          LanguageTags.UNKNOWN,
          "--target-lang, or a tag such as >>fra<< at the start of each line");
    }
  }

  /** A line to translate. A tag at its start, if the model has that tag, takes the lead's place. */
  public Source encodeSource(String line) {
    if (imported == null) {
      return new Source(NO_LEAD, encode(line));
    }
    String tag = tagOf(line);
    return new Source(
        tag.isEmpty() ? sourceLead : new int[] {imported.id(tag)},
        imported.encodeSource(line.substring(tag.length())));
  }

  /** What the encoder reads for a line's tokens. */
  public int[] encodeSource(List<String> tokens) {
    return imported == null
        ? vocabulary.encode(tokens)
        : encodeSource(tokenizer.detokenize(tokens)).whole();
  }

  /** What the decoder writes for a translation; nothing for a blank one. */
  public int[] encodeTarget(String line) {
    return joined(targetLead, encode(line));
  }

  /** The same, for its tokens. */
  public int[] encodeTarget(List<String> tokens) {
    return joined(targetLead, encode(tokens));
  }

  /** What the decoder writes before any text, such as the tag of its language. */
  public int[] targetLead() {
    return targetLead.clone();
  }

  /** Text of the target language, alone. */
  public int[] encode(String text) {
    return imported == null
        ? vocabulary.encode(tokenizer.tokenize(text))
        : imported.encodeTarget(text);
  }

  /** The same, for its tokens. */
  public int[] encode(List<String> tokens) {
    return imported == null ? vocabulary.encode(tokens) : encode(tokenizer.detokenize(tokens));
  }

  /** Text of the target language, as it is spelled after a space. */
  public int[] encodeWords(String text) {
    return imported == null ? encode(text) : vocabulary.encode(Lines.split(text));
  }

  /** Some pieces after their lead; nothing if there are none. */
  public static int[] joined(int[] lead, int[] pieces) {
    return lead.length == 0 || pieces.length == 0
        ? pieces
        : IntStream.concat(IntStream.of(lead), IntStream.of(pieces)).toArray();
  }

  public String decode(int[] ids) {
    List<String> words = vocabulary.decode(ids);
    return imported == null ? tokenizer.detokenize(words) : String.join(" ", words);
  }

  /** The characters of one word's ids. */
  public String spelled(int[] word) {
    String token = String.join("", vocabulary.decode(word));
    return imported != null || token.isEmpty() ? token : tokenizer.surface(token);
  }

  /** A token as templates spell it: with no mark of the spacing, which users do not type. */
  public String inTemplate(String token) {
    return tokenized() ? token : tokenizer.surface(token);
  }

  /**
   * A template that was cut from a tree of tokens, as a user would type it. It loses labels unseen
   * in training.
   */
  public Template asTyped(Template cut) {
    return new Template(
        cut.symbols().stream()
            .filter(s -> s instanceof Symbol.Word || vocabulary.labelId(s.text()) >= 0)
            .map(s -> s instanceof Symbol.Word ? new Symbol.Word(inTemplate(s.text())) : s)
            .toList());
  }

  /** Encodes a template that was cut from a tree of tokens. */
  public int[] encode(Template cut) {
    IntArrayList ids = new IntArrayList();
    for (Symbol symbol : asTyped(cut).symbols()) {
      if (symbol instanceof Symbol.Word) {
        vocabulary.encode(symbol.text(), ids);
      } else {
        ids.add(vocabulary.labelId(symbol.text()));
      }
    }
    return ids.toIntArray();
  }

  /** Encodes a template that a user wrote, and refuses a label that the model does not know. */
  public int[] encodeTypedTemplate(String line) {
    List<Symbol> symbols = new ArrayList<>();
    for (Symbol symbol : Template.parse(line).symbols()) {
      if (symbol instanceof Symbol.Word) {
        tokenizer.tokenize(symbol.text()).forEach(token -> symbols.add(new Symbol.Word(token)));
      } else if (vocabulary.labelId(symbol.text()) >= 0) {
        symbols.add(symbol);
      } else {
        throw new InputException(
            "this model has no label "
                + symbol.text()
                + "; if it is a word, write \\"
                + symbol.text());
      }
    }
    return encode(new Template(symbols));
  }

  public Template decodeTemplate(int[] ids) {
    List<Symbol> symbols = new ArrayList<>();
    int wordsFrom = 0;
    for (int i = 0; i <= ids.length; i++) {
      if (i == ids.length || vocabulary.isLabel(ids[i])) {
        vocabulary
            .decode(Arrays.copyOfRange(ids, wordsFrom, i))
            .forEach(word -> symbols.add(new Symbol.Word(word)));
        wordsFrom = i + 1;
        if (i < ids.length) {
          symbols.add(new Symbol.Label(vocabulary.label(ids[i])));
        }
      }
    }
    return new Template(symbols);
  }
}
