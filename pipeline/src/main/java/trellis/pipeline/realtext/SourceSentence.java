package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.text.Lazy;
import trellis.text.Lines;
import trellis.text.Scripts;

/** What the model translates in one go: the ways to show it, and to finish what comes back. */
final class SourceSentence {
  /** A stretch that is longer than this, as the model counts, is seldom copied whole. */
  private static final int LONGEST_SHOWN = 12;

  private static final int MOST_REPAIRS = 3;

  private final Treatment treatment;
  private final Guarantee.Context context;
  private final Marked whole;
  private final String prefix;
  private final boolean capitals;

  /** Whether the model must get the text as it is, since a tree has its words. */
  private final boolean fixed;

  private final List<Insertion> carried = new ArrayList<>();
  private final boolean carriesTags;
  private final Marked shown;

  /** The stretches that the model is to place: those that are not carried, nor in the prefix. */
  private final List<Stretch> placed;

  private final Guarantee guarantee;
  private final Lazy<Set<Stretch>> scaled = new Lazy<>(this::scaledNumbers);
  private final Loops loops;

  SourceSentence(
      Treatment treatment,
      Guarantee.Context context,
      Marked source,
      String prefix,
      boolean capitals,
      boolean fixed) {
    this.treatment = treatment;
    this.context = context;
    this.prefix = prefix;
    this.capitals = capitals;
    this.fixed = fixed;
    whole = capitals ? treatment.capitals.ordinary(source) : source;
    Set<Stretch> given = inPrefix();
    carriesTags = cannotPlaceTags();
    shown = fixed ? whole : withoutCarried(given);
    placed = shown.stretches().stream().filter(stretch -> !given.contains(stretch)).toList();
    guarantee = new Guarantee(treatment, context, shown, placed);
    loops = new Loops(shown.render(Stretch::text));
  }

  private Set<Stretch> inPrefix() {
    if (prefix.isEmpty()) {
      return Set.of();
    }
    Set<Integer> starts = new HashSet<>();
    new Guarantee(treatment, context, whole, whole.stretches())
        .read(prefix)
        .stretches()
        .forEach(stretch -> starts.add(stretch.start()));
    return Set.copyOf(
        whole.stretches().stream()
            .filter(
                s ->
                    s.kind() == Kind.UNSEEN
                        ? prefix.contains(s.text())
                        : starts.contains(s.start()))
            .toList());
  }

  /**
   * No word can stand in for a tag. One that holds a field must keep its place among the others.
   */
  private boolean cannotPlaceTags() {
    List<Stretch> tags = whole.stretches().stream().filter(s -> s.kind() == Kind.TAG).toList();
    return !tags.isEmpty()
        && tags.stream().noneMatch(Stretch::isOrdered)
        && !treatment.unseen().knowsAll("</>");
  }

  private boolean isCarried(@Nullable Stretch stretch) {
    return !fixed
        && stretch != null
        && (stretch.isCarried() || (carriesTags && stretch.kind() == Kind.TAG));
  }

  /** Sets aside each run of carried stretches, and each line break. */
  private Marked withoutCarried(Set<Stretch> given) {
    Predicate<@Nullable Stretch> goesRound = s -> isCarried(s) && !given.contains(s);
    List<Marked> kept = new ArrayList<>();
    int copied = 0;
    for (int at = 0; at < whole.length(); at++) {
      int end = at;
      while (goesRound.test(whole.stretchAt(end == at ? at : whole.skipSpaces(end, 1)))) {
        end = whole.skipSpaces(end, 1) + 1;
      }
      if (end == at && whole.charAt(at) == '\n' && !treatment.plain) {
        end = whole.skipSpaces(at, 1);
        at = whole.skipSpaces(at, -1) + 1;
      }
      if (end > at) {
        carried.add(new Insertion(whole, at, end));
        boolean endsClause = ".,;:!?".indexOf(whole.charAt(end)) >= 0;
        kept.add(
            whole.slice(
                copied, Math.max(copied, endsClause ? whole.skipSpaces(at - 1, -1) + 1 : at)));
        kept.add(Marked.plain(endsClause || Scripts.isUnspaced(whole.charAt(end)) ? "" : " "));
        copied = end;
        at = end - 1;
      }
    }
    kept.add(whole.slice(copied, whole.length()));
    return Marked.join(kept);
  }

  /** Whether it starts with a small letter, and has no stretch whose case a change could touch. */
  boolean startsSmall() {
    return Character.isLowerCase(whole.charAt(0)) && placed.isEmpty() && !capitals;
  }

  /** Shows the model every stretch that it may have learnt to copy. */
  Attempt first() {
    return attempt(this::isStrange, _ -> false, /* nouns= */ true, /* retry= */ false);
  }

  private boolean isStrange(Stretch stretch) {
    return stretch.kind() != Kind.TERM
        && (stretch.kind() == Kind.ADDRESS
            || !treatment.unseen().knowsAll(stretch.text())
            || treatment.model.length(stretch.text()) > LONGEST_SHOWN);
  }

  /** What to try when the first attempt has too few good outputs. */
  List<Attempt> retries() {
    Predicate<Stretch> kept = stretch -> !scaled.get().contains(stretch);
    Predicate<Stretch> isWord =
        s -> kept.test(s) && (s.kind() == Kind.TERM || s.kind() == Kind.NUMBER);
    List<Attempt> retries = new ArrayList<>(List.of(attempt(kept, _ -> false, true, true)));
    if (!fixed && placed.stream().anyMatch(kept) && treatment.standIns.hasNouns()) {
      retries.add(attempt(kept, _ -> false, false, true));
    }
    if (!fixed && !placed.stream().allMatch(this::isStrange)) {
      retries.add(attempt(s -> kept.test(s) && isStrange(s), isWord, true, true));
    }
    return retries;
  }

  private Attempt attempt(
      Predicate<Stretch> hidden, Predicate<Stretch> inTarget, boolean nouns, boolean retry) {
    Set<Stretch> free = fixed ? Set.of() : Set.copyOf(placed);
    var standIns =
        new Lazy<>(
            () ->
                treatment.standIns.notIn(
                    shown.render(s -> s.text() + " " + s.output()) + " " + prefix, nouns));
    return new Attempt(
        shown,
        () -> standIns.get().next(),
        stretch -> free.contains(stretch) && hidden.test(stretch),
        stretch -> free.contains(stretch) && inTarget.test(stretch),
        retry);
  }

  /** The numbers before a word such as "million", whose value the model may give otherwise. */
  private Set<Stretch> scaledNumbers() {
    Set<Stretch> numbers = new HashSet<>();
    for (int at = 0; at < shown.length(); at++) {
      Stretch stretch = shown.stretchAt(at);
      if (stretch != null
          && stretch.kind() == Kind.NUMBER
          && treatment.sourceNumbers.scaleAt(shown.text(), at + 1) != null) {
        numbers.add(stretch);
      }
    }
    return numbers;
  }

  /** The finished translation, or null if the output breaks a guarantee. */
  @Nullable String accept(Attempt attempt, String output) {
    int head = prefixEnd(output);
    String text = attempt.restore(withoutControls(output.substring(head)));
    if (!treatment.plain && !loops.cut(text).equals(text)) {
      return null;
    }
    Marked read = guarantee.read(text);
    if (guarantee.holds(read)) {
      return finish(output.substring(0, head), read, guarantee);
    }
    Guarantee lenient = lenient();
    read = lenient.read(text);
    return lenient.holds(read) ? finish(output.substring(0, head), read, lenient) : null;
  }

  /**
   * A model that falls back on bytes can spell a control character, which a terminal would obey.
   */
  private String withoutControls(String output) {
    if (treatment.plain || output.chars().noneMatch(Character::isISOControl)) {
      return output;
    }
    String source = shown.output();
    var kept = new StringBuilder();
    output
        .codePoints()
        .filter(c -> !Character.isISOControl(c) || source.indexOf(c) >= 0)
        .forEach(kept::appendCodePoint);
    return kept.toString();
  }

  /** Only a failed check loads the words for scales. */
  private Guarantee lenient() {
    List<Stretch> exact = placed.stream().filter(s -> !scaled.get().contains(s)).toList();
    return exact.size() == placed.size()
        ? guarantee
        : new Guarantee(treatment, context, shown, exact);
  }

  /** A translation that keeps the guarantees, whatever the output. At worst it is the source. */
  String repair(Attempt attempt, String output) {
    int head = prefixEnd(output);
    String text = attempt.restore(withoutControls(output.substring(head)));
    Guarantee lenient = lenient();
    Marked read = lenient.read(treatment.plain ? text : loops.cut(text));
    // What is taken out or put in can join with its neighbours into a new stretch.
    for (int round = 0; round < MOST_REPAIRS && !lenient.holds(read); round++) {
      read = lenient.read(lenient.repair(read).output());
    }
    String finished = lenient.holds(read) ? finish(output.substring(0, head), read, lenient) : null;
    if (finished != null) {
      return finished;
    }
    Set<Stretch> given = inPrefix();
    Marked copy = capitals ? inCapitals(whole) : whole;
    return (prefix.isEmpty() ? "" : prefix + " ")
        + copy.render(s -> given.contains(s) ? "" : s.output());
  }

  /** Where the user's prefix ends in an output, which may space it otherwise. */
  private int prefixEnd(String output) {
    int end = 0;
    for (int left = String.join("", Lines.words(prefix)).length();
        left > 0 && end < output.length();
        end++) {
      left -= Lines.isWhitespace(output.charAt(end)) ? 0 : 1;
    }
    return end;
  }

  /** Null if what is carried over would join with the output into a new stretch. */
  private @Nullable String finish(String head, Marked output, Guarantee kept) {
    Marked text = treatment.plain ? output : Spacing.asIn(shown, output);
    for (Insertion insertion : carried) {
      text = insertion.into(text, afterCarried(text), text.length(), /* apart= */ false);
    }
    text = capitals ? inCapitals(text) : text;
    String tail = text.output();
    if ((capitals || !carried.isEmpty() || !placed.isEmpty())
        && !kept.holds(
            kept.read(
                text.render(s -> isCarried(s) && s.kind() != Kind.UNSEEN ? " " : s.output())))) {
      return null;
    }
    if (head.isEmpty()) {
      return tail.strip();
    }
    boolean spaceLost = output.isSpace(0) && !text.isSpace(0);
    return (head + (spaceLost ? " " : "") + tail).strip();
  }

  /** The first place for the next carried part, which had words between it and the last. */
  private int afterCarried(Marked text) {
    for (int at = text.length() - 1; at >= 0; at--) {
      Stretch stretch = text.stretchAt(at);
      if (text.charAt(at) == '\n' || isCarried(stretch)) {
        int next = text.skipSpaces(at + 1, 1);
        return next < text.bodyEnd()
            ? next + 1
            : Math.max(at + 1, text.charAt(at) == '\n' ? next : 0);
      }
    }
    return 0;
  }

  private Marked inCapitals(Marked text) {
    return text.mapText(words -> words.toUpperCase(treatment.targetLanguage));
  }
}
