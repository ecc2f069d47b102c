package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.translate.Guidance;
import trellis.pipeline.translate.TranslationRequest;
import trellis.text.Scripts;

/** One way of showing a sentence to the model, with stand-ins for some of its stretches. */
final class Attempt {
  private static final Pattern ASCII_WORD = Pattern.compile("[A-Za-z0-9]++");

  private final Marked source;
  private final Map<String, Integer> places = new HashMap<>();
  private final String text;
  private final Guidance guidance;

  /**
   * A sentence whose other stretches are shown as they are.
   *
   * @param hidden the stretches to replace by stand-ins
   * @param inTarget the stretches to show as they must come out, and to require of the search
   */
  Attempt(
      Marked source,
      Supplier<StandIns.Word> standIns,
      Predicate<Stretch> hidden,
      Predicate<Stretch> inTarget,
      boolean retry) {
    this.source = source;
    var shown = new StringBuilder();
    List<String> chain = new ArrayList<>();
    List<String> copies = new ArrayList<>();
    List<String> phrases = new ArrayList<>();

    for (int at = 0; at < source.length(); at++) {
      Stretch stretch = source.stretchAt(at);
      if (stretch == null) {
        shown.append(source.charAt(at));
      } else if (hidden.test(stretch)) {
        StandIns.Word standIn = standIns.get();
        places.put(standIn.target().toLowerCase(Locale.ROOT), at);
        shown
            .append(joins(at - 1) ? " " : "")
            .append(standIn.source())
            .append(joins(at + 1) ? " " : "");
        (Guarantee.isChained(stretch) ? chain : copies).add(standIn.target());
      } else if (inTarget.test(stretch)) {
        shown.append(stretch.output());
        phrases.add(stretch.output());
      } else {
        shown.append(stretch.text());
      }
    }

    text = shown.toString();
    guidance =
        new Guidance(chain, copies, phrases, /* spares= */ true, retry, /* keepsWhole= */ true);
  }

  /** Whether a stand-in would run into what is at a place. */
  private boolean joins(int at) {
    return source.stretchAt(at) != null || Scripts.isWordPart(source.charAt(at));
  }

  /** The request of its line, with this in place of the source. */
  TranslationRequest asRequest(TranslationRequest line, ModelText model) {
    return line.withSource(model.tagOf(line.source()) + text).withGuidance(guidance);
  }

  /** An output with the stretches in place of their stand-ins. */
  String restore(String output) {
    if (places.isEmpty()) {
      return output;
    }
    List<Marked> parts = new ArrayList<>();
    int copied = 0;
    for (Matcher word = ASCII_WORD.matcher(output); word.find(); ) {
      Integer place = places.get(word.group().toLowerCase(Locale.ROOT));
      Stretch stretch = place == null ? null : source.stretchAt(place);
      if (stretch != null
          && !(word.start() > 0 && Scripts.isSpacedWordPart(output.charAt(word.start() - 1)))
          && !(word.end() < output.length()
              && Scripts.isSpacedWordPart(output.charAt(word.end())))) {
        parts.add(Marked.plain(output.substring(copied, word.start())));
        parts.add(Marked.of(stretch));
        copied = word.end();
      }
    }
    parts.add(Marked.plain(output.substring(copied)));
    return Spacing.asIn(source, Marked.join(parts)).output();
  }
}
