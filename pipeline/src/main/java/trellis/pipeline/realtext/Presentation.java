package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.translate.Guidance;
import trellis.pipeline.translate.Sentence;
import trellis.text.Scripts;
import trellis.text.Segment;

/** One way of showing a sentence to the model, with stand-ins for some of its stretches. */
final class Presentation {
  private static final Pattern ASCII_WORD = Pattern.compile("[A-Za-z0-9]++");

  /** How the model meets a stretch. */
  enum Form {
    /** As it is, in the hope that it is copied. */
    SHOWN,
    /** As it must come out, which the search is then held to. */
    REQUIRED,
    STAND_IN
  }

  private final ShownSentence sentence;
  private final Map<String, Stretch> hidden = new HashMap<>();
  private final String text;
  private final Guidance guidance;

  Presentation(
      ShownSentence sentence,
      Supplier<StandIns.Word> standIns,
      Function<Stretch, Form> forms,
      boolean retry) {
    this.sentence = sentence;
    Marked source = sentence.shown;
    List<String> chain = new ArrayList<>();
    List<String> copies = new ArrayList<>();
    List<String> phrases = new ArrayList<>();
    Map<String, String> terms = new LinkedHashMap<>();
    text =
        source.render(
            stretch ->
                switch (forms.apply(stretch)) {
                  case STAND_IN -> {
                    StandIns.Word standIn = standIns.get();
                    hidden.put(standIn.target().toLowerCase(Locale.ROOT), stretch);
                    (Guarantee.isChained(stretch) ? chain : copies).add(standIn.target());
                    int at = source.placeOf(stretch);
                    yield gap(source, at - 1) + standIn.source() + gap(source, at + 1);
                  }
                  case REQUIRED -> {
                    phrases.add(sentence.spelled(stretch, stretch.output()));
                    yield phrases.getLast();
                  }
                  case SHOWN -> {
                    if (stretch.kind() == Kind.TERM) {
                      terms.putIfAbsent(stretch.text(), stretch.output());
                    }
                    yield sentence.spelled(stretch, stretch.text());
                  }
                });
    guidance =
        new Guidance(
            chain, copies, phrases, /* spares= */ true, retry, /* keepsWhole= */ true, null, terms);
  }

  /** A space, if a stand-in would run into what is at a place. */
  private static String gap(Marked source, int at) {
    return source.stretchAt(at) != null || Scripts.isWordPart(source.charAt(at)) ? " " : "";
  }

  ShownSentence sentence() {
    return sentence;
  }

  boolean isRetry() {
    return guidance.isRetry();
  }

  /** Whether the model would get the same from both. */
  boolean isLike(Presentation other) {
    return text.equals(other.text) && guidance.equals(other.guidance);
  }

  /** The request of its line, with this in place of the source. */
  Sentence asRequest(Sentence line, ModelText model) {
    return line.withSegment(
            new Segment(
                model.tagOf(line.source()) + text,
                List.of(),
                line.segment().context(),
                line.segment().terms()))
        .withGuidance(guidance);
  }

  /** An output with the stretches in place of their stand-ins. */
  String restore(String output) {
    if (hidden.isEmpty()) {
      return output;
    }
    List<Marked> parts = new ArrayList<>();
    int copied = 0;
    for (Matcher word = ASCII_WORD.matcher(output); word.find(); ) {
      Stretch stretch = hidden.get(word.group().toLowerCase(Locale.ROOT));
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
    return Spacing.asIn(sentence.shown, Marked.join(parts)).output();
  }
}
