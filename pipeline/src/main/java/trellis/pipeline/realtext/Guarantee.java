package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Numbers;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.stretches.Tags;
import trellis.text.Scripts;

/** What any translation of a sentence must hold, and the check of it. */
final class Guarantee {
  /** A shorter code, such as -n, may be a part of any word. */
  private static final int MIN_HIDDEN = 4;

  /** What a formatter would read as the start or the end of a field. */
  static final String SYNTAX = "%{}";

  final Marked source;
  final List<Stretch> expected;
  final NumberCheck numbers;
  private final Treatment treatment;
  private final LineContext context;
  private final Glossary terms;
  private final List<Stretch> literals = new ArrayList<>();

  Guarantee(Treatment treatment, LineContext context, Marked source, List<Stretch> expected) {
    this.treatment = treatment;
    this.context = context;
    this.source = source;
    this.expected = expected;
    numbers = new NumberCheck(treatment, source, context.formatted());
    Map<String, String> translations = new HashMap<>();
    for (Stretch stretch : expected) {
      switch (stretch.kind()) {
        case TERM -> translations.put(stretch.output(), stretch.output());
        case LITERAL, TAG, MARKUP, BREAK -> literals.add(stretch);
        default -> {}
      }
    }
    terms = translations.isEmpty() ? Glossary.NONE : new Glossary(translations);
  }

  /**
   * An output with each expected stretch that it has marked as the source's own, and so spelled as
   * it must be. Any other marked stretch {@linkplain #isGained is one that it must not have}.
   */
  Marked read(String output) {
    List<Stretch> scanned =
        treatment.scanOutput(
            output, Literals.find(output, literals, this::mayTouch), context.tags());
    List<Stretch> found = terms.addTerms(output, scanned, /* overAny= */ true);
    if (found.isEmpty()) {
      return between(output);
    }
    Map<String, List<Stretch>> wanted = new HashMap<>();
    expected.forEach(s -> wanted.computeIfAbsent(key(s), _ -> new ArrayList<>()).add(s));
    List<Marked> parts = new ArrayList<>();
    int at = 0;
    for (Stretch stretch : found) {
      List<Stretch> equal = wanted.get(key(stretch));
      Stretch own = equal == null ? null : take(equal, stretch, output);
      if (own != null || isGain(stretch, equal != null, output)) {
        parts.add(between(output.substring(at, stretch.start())));
        parts.add(Marked.of(own == null ? gained(stretch) : own));
        at = stretch.end();
      }
    }
    parts.add(between(output.substring(at)));
    return Marked.join(parts);
  }

  private boolean mayTouch(Stretch literal) {
    int at = source.placeOf(literal);
    return literal.kind() != Kind.LITERAL
        || Scripts.isSpacedWordPart(source.charAt(at - 1))
        || Scripts.isSpacedWordPart(source.charAt(at + 1));
  }

  private @Nullable Stretch take(List<Stretch> equal, Stretch found, String output) {
    for (int i = 0; i < equal.size(); i++) {
      Stretch own = equal.get(i);
      Stretch spelled =
          found.isNumeric()
              ? numbers.match(own, found, output)
              : own.hasBranches() ? own.becoming(found.text()) : own;
      if (spelled != null) {
        equal.remove(i);
        return spelled;
      }
    }
    return null;
  }

  /** Text between stretches. A copy of one that has run into a word there is gained too. */
  private Marked between(String text) {
    for (Stretch stretch : expected) {
      boolean hides = stretch.kind() == Kind.CODE || stretch.kind() == Kind.ADDRESS;
      int at = hides && stretch.text().length() >= MIN_HIDDEN ? text.indexOf(stretch.text()) : -1;
      if (at >= 0 && !source.text().contains(stretch.text())) {
        return Marked.join(
            List.of(
                between(text.substring(0, at)),
                Marked.of(gained(stretch)),
                between(text.substring(at + stretch.text().length()))));
      }
    }
    return Marked.plain(text);
  }

  /**
   * Equal for stretches that may be each other's translation. A stored message has its own
   * branches.
   */
  private static String key(Stretch stretch) {
    String text = stretch.output();
    return stretch.isNumeric()
        ? "\0" + Numbers.digits(text)
        : stretch.hasBranches() ? text.substring(0, text.indexOf(',') + 1) : text;
  }

  static Stretch gained(Stretch stretch) {
    return new Stretch(stretch.kind(), -1, stretch.text());
  }

  static boolean isGained(@Nullable Stretch stretch) {
    return stretch != null && stretch.start() < 0;
  }

  private boolean isGain(Stretch stretch, boolean repeated, String output) {
    String text = stretch.text();
    if (!stretch.isNumeric() && source.text().contains(text)) {
      return false;
    }
    return switch (stretch.kind()) {
      case TERM, UNSEEN, CHARACTER -> false;
      case CODE, LITERAL -> repeated;
      case NUMBER, LABEL, TIME -> numbers.isGain(stretch, repeated, output);
      // $5 is also a price, and %20 a Turkish percentage.
      case PLACEHOLDER ->
          context.formatted()
              || !text.matches("[$%]\\d+")
              || (text.startsWith("%") && !treatment.target.numbers().putsPercentFirst());
      case TAG, MARKUP, BREAK, ADDRESS, SYMBOL -> true;
    };
  }

  /** Whether an output that has been {@link #read} is right. */
  boolean holds(Marked output) {
    return SYNTAX.chars().noneMatch(c -> hasStray(output, (char) c)) && keeps(output);
  }

  /** Whether it has a character of {@link #SYNTAX} more often than the source's words have. */
  boolean hasStray(Marked output, char syntax) {
    return context.formatted() && count(output, syntax) > count(source, syntax);
  }

  private static long count(Marked text, char wanted) {
    return text.text().indexOf(wanted) < 0
        ? 0
        : text.text().chars().filter(c -> c == wanted).count();
  }

  /** Whether it has the expected stretches, in an order that they may have, and no others. */
  boolean keeps(Marked output) {
    List<Stretch> found = output.stretches();
    if (found.isEmpty() && expected.isEmpty()) {
      return true;
    }
    return found.stream().noneMatch(Guarantee::isGained)
        && missing(output).isEmpty()
        && keepsOrder(found, Stretch::isOrdered)
        && keepsOrder(found, Stretch::isQuote)
        && keepsOrder(found, stretch -> stretch.kind() == Kind.MARKUP)
        && Tags.nesting(found).equals(Tags.nesting(expected));
  }

  private boolean keepsOrder(List<Stretch> found, Predicate<Stretch> which) {
    return texts(found, which).equals(texts(expected, which));
  }

  private static List<String> texts(List<Stretch> stretches, Predicate<Stretch> which) {
    List<String> texts = new ArrayList<>();
    for (Stretch stretch : stretches) {
      if (which.test(stretch)) {
        texts.add(stretch.text());
      }
    }
    return texts;
  }

  /** The expected stretches that an output lacks. */
  List<Stretch> missing(Marked output) {
    Set<Integer> present = new HashSet<>();
    output.stretches().forEach(stretch -> present.add(stretch.start()));
    Map<String, Integer> sought = new HashMap<>();
    List<Stretch> missing = new ArrayList<>();
    for (Stretch stretch : expected) {
      if (!present.contains(stretch.start())
          && !(stretch.isNumeric()
              && (numbers.needsOtherFigures(stretch)
                  || numbers.isSaid(
                      stretch, output.text(), sought.merge(key(stretch), 1, Integer::sum) - 1)))) {
        missing.add(stretch);
      }
    }
    return missing;
  }

  /** Whether it must keep its place among the others that must. */
  static boolean isChained(Stretch stretch) {
    return stretch.isMarkup() || stretch.isOrdered() || stretch.isQuote();
  }
}
