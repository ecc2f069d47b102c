package trellis.pipeline.realtext;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Translation;
import trellis.text.Lines;

/** A sentence without what goes round the model. It checks outputs, and finishes them. */
final class ShownSentence {
  private static final int MOST_REPAIRS = 3;

  /** What the model translates. */
  final Marked shown;

  private final SourceSentence source;
  private final Treatment treatment;
  private final Set<Stretch> inPrefix;
  private final boolean carriesMarkup;
  private final CarriedMarkup markup;
  private final CarriedSymbols symbols;
  private final Guarantee guarantee;
  private final Loops loops;

  ShownSentence(SourceSentence source, boolean carriesMarkup) {
    this.source = source;
    this.carriesMarkup = carriesMarkup;
    treatment = source.treatment();
    inPrefix = source.prefix().isEmpty() ? Set.of() : findInPrefix();
    markup = new CarriedMarkup(source.text(), s -> carriesMarkup && s.isMarkup());
    symbols =
        new CarriedSymbols(
            markup.bare(),
            s -> !source.fixed() && s.isCarried() && !inPrefix.contains(s),
            !source.fixed() && !treatment.plain);
    shown = symbols.bare();
    List<Stretch> placed = shown.stretches();
    placed.removeAll(inPrefix);
    guarantee = new Guarantee(treatment, source.context(), shown, placed);
    loops = new Loops(shown.render(Stretch::text));
  }

  private Set<Stretch> findInPrefix() {
    Marked whole = source.text();
    Marked prefix =
        new Guarantee(treatment, source.context(), whole, whole.stretches()).read(source.prefix());
    return whole.stretches().stream()
        .filter(
            s ->
                s.kind() == Kind.UNSEEN
                    ? source.prefix().contains(s.text())
                    : prefix.placeOf(s) >= 0)
        .collect(Collectors.toSet());
  }

  /** Whether the model must place a stretch as it is. */
  boolean isPlaced(Stretch stretch, boolean retry) {
    return !inPrefix.contains(stretch) && !(retry && guarantee.numbers.needsOtherFigures(stretch));
  }

  /** One spelling of a stretch, as the model can read it. */
  String spelled(Stretch stretch, String spelling) {
    return stretch.isNumeric() && !source.fixed()
        ? NumberCheck.shown(spelling, treatment.unseen())
        : spelling;
  }

  /** What must be translated alone, to put the markup back. */
  List<String> phrases() {
    return markup.phrases();
  }

  /**
   * The finished translation, or null if the output breaks a guarantee.
   *
   * @param phrases a translation of each of the {@link #phrases}
   */
  @Nullable Translation accept(Presentation attempt, Translation result, List<String> phrases) {
    String head = result.text().substring(0, prefixEnd(result.text()));
    String text = restored(attempt, result.text().substring(head.length()));
    if (!treatment.plain && !loops.cut(text).equals(text)) {
      return null;
    }
    Marked read = guarantee.read(text);
    String finished = guarantee.holds(read) ? finish(head, read, phrases) : null;
    return finished == null ? null : reviewed(result, read).withText(finished);
  }

  /** A translation that keeps the guarantees, whatever the output. At worst it is the source. */
  Translation repair(Presentation attempt, Translation result, List<String> phrases) {
    String head = result.text().substring(0, prefixEnd(result.text()));
    String text = restored(attempt, result.text().substring(head.length()));
    Marked read = guarantee.read(treatment.plain ? text : loops.cut(text));
    Translation flagged = result.flagged(Review.Kind.REPAIRED, "");
    for (Stretch lost : guarantee.missing(read)) {
      if (lost.isNumeric() || lost.kind() == Kind.TERM) {
        flagged =
            flagged.flagged(
                lost.isNumeric() ? Review.Kind.NUMBER_MISSING : Review.Kind.TERM_MISSING,
                lost.output());
      }
    }
    // What is taken out or put in can join with its neighbours into a new stretch.
    for (int round = 0; round < MOST_REPAIRS && !guarantee.holds(read); round++) {
      read = guarantee.read(new Repair(guarantee).of(read).output());
    }
    String finished = guarantee.holds(read) ? finish(head, read, phrases) : null;
    if (finished != null) {
      return reviewed(flagged, read).withText(finished);
    }
    String copy = source.context().write(inItsCase(source.text()).without(inPrefix::contains));
    return flagged
        .flagged(Review.Kind.WORD_UNTRANSLATED, Review.WHOLE_SENTENCE)
        .withText((source.prefix().isEmpty() ? "" : source.prefix() + " ") + copy);
  }

  private Translation reviewed(Translation result, Marked output) {
    return result.withReview(
        result.review().and(new Reviewer(source, guarantee).of(result, output)));
  }

  private String restored(Presentation attempt, String output) {
    return attempt.restore(
        treatment.plain
            ? output
            : Accelerator.withoutGained(withoutControls(output), loops.source()));
  }

  /**
   * A model that falls back on bytes can spell a control character, which a terminal would obey.
   */
  private String withoutControls(String output) {
    for (int at = 0; at < output.length(); at++) {
      if (Character.isISOControl(output.charAt(at))) {
        var kept = new StringBuilder();
        output
            .codePoints()
            .filter(c -> !Character.isISOControl(c) || loops.source().indexOf(c) >= 0)
            .forEach(kept::appendCodePoint);
        return kept.toString();
      }
    }
    return output;
  }

  /** Where the user's prefix ends in an output, which may space it otherwise. */
  private int prefixEnd(String output) {
    int end = 0;
    for (int left = source.prefix().replace(" ", "").length();
        left > 0 && end < output.length();
        end++) {
      left -= Lines.isWhitespace(output.charAt(end)) ? 0 : 1;
    }
    return end;
  }

  /** Null if what is carried over would join with the output into a new stretch. */
  private @Nullable String finish(String head, Marked output, List<String> phrases) {
    if (head.isEmpty()
        && !shown.text().equals(source.text().text())
        && Lines.split(output.output()).equals(Lines.split(shown.output()))) {
      // No word has changed, so all else can stay exactly where it was.
      return source.context().write(inItsCase(source.text()));
    }
    Marked text = inItsCase(symbols.into(treatment.plain ? output : Spacing.asIn(shown, output)));
    if (!text.text().equals(output.text())
        && !guarantee.keeps(
            guarantee.read(
                text.render(
                    s ->
                        !source.fixed() && s.isCarried() && s.kind() != Kind.UNSEEN
                            ? " "
                            : s.output())))) {
      return null;
    }
    String tail = source.context().write(carriesMarkup ? markup.into(text, phrases) : text);
    boolean spaceLost = !head.isEmpty() && output.isSpace(0) && !text.isSpace(0);
    return (head + (spaceLost ? " " : "") + tail).strip();
  }

  private Marked inItsCase(Marked text) {
    return source.capitals()
        ? text.mapText(words -> words.toUpperCase(treatment.target.locale()))
        : text;
  }
}
