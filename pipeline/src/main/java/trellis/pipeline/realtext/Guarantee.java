package trellis.pipeline.realtext;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import trellis.pipeline.stretches.Numbers;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.stretches.Tags;
import trellis.text.Scripts;

/** What any translation of a sentence must hold, with the check of it and the last repair. */
final class Guarantee {
  /**
   * What the rest of a line means for one of its sentences.
   *
   * @param tags the names of its paired tags
   * @param formatted whether it has placeholders, so that a stray % would be read as one
   */
  record Context(Set<String> tags, boolean formatted) {
    static Context of(String line, List<Stretch> stretches) {
      return new Context(
          Tags.closedIn(line), stretches.stream().anyMatch(s -> s.kind() == Kind.PLACEHOLDER));
    }
  }

  /** A shorter code, such as -n, may be a part of any word. */
  private static final int MIN_HIDDEN = 4;

  private final Treatment treatment;
  private final Context context;
  private final Marked source;
  private final List<Stretch> expected;
  private final Glossary terms;

  Guarantee(Treatment treatment, Context context, Marked source, List<Stretch> expected) {
    this.treatment = treatment;
    this.context = context;
    this.source = source;
    this.expected = expected;
    Map<String, String> translations = new HashMap<>();
    expected.stream()
        .filter(stretch -> stretch.kind() == Kind.TERM)
        .forEach(term -> translations.put(term.output(), term.output()));
    terms = translations.isEmpty() ? Glossary.NONE : new Glossary(translations);
  }

  /**
   * An output with each expected stretch that it has marked as the source's own, and so spelled as
   * it must be. Any other marked stretch is one that it must not have.
   */
  Marked read(String output) {
    List<Stretch> found =
        terms.addTerms(output, treatment.scanOutput(output, context.tags()), /* overAny= */ true);
    Map<String, Deque<Stretch>> wanted = new HashMap<>();
    expected.forEach(s -> wanted.computeIfAbsent(key(s), _ -> new ArrayDeque<>()).add(s));
    List<Marked> parts = new ArrayList<>();
    int at = 0;
    for (Stretch stretch : found) {
      Deque<Stretch> equal = wanted.get(key(stretch));
      Stretch own = equal == null ? null : equal.poll();
      if (own != null || isGain(stretch, equal != null, output)) {
        parts.add(between(output.substring(at, stretch.start())));
        parts.add(Marked.of(own == null ? gained(stretch) : spelled(own, stretch)));
        at = stretch.end();
      }
    }
    parts.add(between(output.substring(at)));
    return Marked.join(parts);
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

  private static String key(Stretch stretch) {
    return stretch.kind() == Kind.NUMBER ? Numbers.digits(stretch.output()) : stretch.output();
  }

  private static Stretch gained(Stretch stretch) {
    return new Stretch(stretch.kind(), -1, stretch.text());
  }

  private Stretch spelled(Stretch own, Stretch found) {
    return own.kind() == Kind.NUMBER && treatment.targetNumbers.isSame(found.text(), own.output())
        ? own.becoming(found.text())
        : own;
  }

  private boolean isGain(Stretch stretch, boolean repeated, String output) {
    String text = stretch.text();
    return switch (stretch.kind()) {
      case TERM, UNSEEN -> false;
      case CODE -> repeated;
      // Other numbers may come from words, dates or scales.
      case NUMBER ->
          repeated
              || (expected.stream().anyMatch(s -> s.kind() == Kind.NUMBER)
                  && source.text().chars().noneMatch(Character::isDigit)
                  && expected.containsAll(source.stretches())
                  && treatment.targetNumbers.scaleAt(output, stretch.end()) == null);
      // $5 is also a price, and %20 a Turkish percentage.
      case PLACEHOLDER ->
          context.formatted()
              || !text.matches("[$%]\\d+")
              || (text.startsWith("%") && !treatment.targetNumbers.putsPercentFirst());
      case TAG, ADDRESS, EMOJI -> true;
    };
  }

  /** Whether an output that has been {@link #read} is right. */
  boolean holds(Marked output) {
    List<Stretch> found = output.stretches();
    if (found.stream().anyMatch(stretch -> stretch.start() < 0)
        || (context.formatted() && percents(output) > percents(source))) {
      return false;
    }
    return missing(output).isEmpty()
        && texts(found, Stretch::isOrdered).equals(texts(expected, Stretch::isOrdered))
        && texts(found, Stretch::isQuote).equals(texts(expected, Stretch::isQuote))
        && Tags.nesting(found).equals(Tags.nesting(expected));
  }

  private static List<String> texts(List<Stretch> stretches, Predicate<Stretch> which) {
    return stretches.stream().filter(which).map(Stretch::text).toList();
  }

  private static long percents(Marked text) {
    return text.text().chars().filter(c -> c == '%').count()
        + text.stretches().stream().filter(s -> s.text().equals("%")).count();
  }

  private List<Stretch> missing(Marked output) {
    Set<Integer> present =
        output.stretches().stream().map(Guarantee::id).collect(Collectors.toSet());
    return expected.stream()
        .filter(stretch -> !present.contains(id(stretch)))
        .filter(
            stretch ->
                stretch.kind() != Kind.NUMBER
                    || !treatment.targetNumbers.hasScaled(output.output(), stretch.output()))
        .toList();
  }

  private static int id(Stretch stretch) {
    return stretch.start();
  }

  /**
   * Takes out what is gained or out of order, and puts what is then missing where it stood in the
   * source. Tags and unnumbered fields all get the source's order.
   */
  Marked repair(Marked output) {
    Marked text = inOrder(output);
    for (int at = 0; at < text.length(); at++) {
      Stretch stretch = text.stretchAt(at);
      boolean stray =
          text.charAt(at) == '%' && context.formatted() && percents(text) > percents(source);
      if (stretch != null
          && id(stretch) < 0
          && stretch.text().matches("%[A-Za-z]")
          && Character.isLetter(text.charAt(at + 1))) {
        // The sign has only run into a word.
        text = text.replace(at, at + 1, Marked.plain(stretch.text().substring(1)));
      } else if (stray || (stretch != null && id(stretch) < 0)) {
        boolean spaceGoesToo = at > 0 && text.isSpace(at - 1) && text.isSpace(at + 1);
        int from = spaceGoesToo ? at - 1 : at;
        boolean partsWords =
            Scripts.isSpacedWordPart(text.charAt(at - 1))
                && Scripts.isSpacedWordPart(text.charAt(at + 1));
        text = text.replace(from, at + 1, Marked.plain(partsWords ? " " : ""));
        at = from - 1;
      }
    }
    for (Stretch stretch : missing(text)) {
      text = insert(text, stretch);
    }
    return text;
  }

  /** Keeps as many tags and fields as have the source's order, and marks the others as gained. */
  private Marked inOrder(Marked output) {
    List<Stretch> want = expected.stream().filter(Guarantee::isChained).toList();
    List<Stretch> have = output.stretches().stream().filter(Guarantee::isChained).toList();
    int[][] common = new int[have.size() + 1][want.size() + 1];
    for (int h = have.size() - 1; h >= 0; h--) {
      for (int w = want.size() - 1; w >= 0; w--) {
        common[h][w] =
            have.get(h).text().equals(want.get(w).text())
                ? common[h + 1][w + 1] + 1
                : Math.max(common[h + 1][w], common[h][w + 1]);
      }
    }
    List<Marked> parts = new ArrayList<>();
    for (int at = 0, h = 0, w = 0; at < output.length(); at++) {
      Stretch stretch = output.stretchAt(at);
      if (stretch == null || !isChained(stretch)) {
        parts.add(output.slice(at, at + 1));
        continue;
      }
      while (w < want.size()
          && !stretch.text().equals(want.get(w).text())
          && common[h][w + 1] > common[h + 1][w]) {
        w++;
      }
      boolean kept = w < want.size() && stretch.text().equals(want.get(w).text());
      parts.add(Marked.of(kept ? want.get(w++) : gained(stretch)));
      h++;
    }
    return Marked.join(parts);
  }

  static boolean isChained(Stretch stretch) {
    return stretch.kind() == Kind.TAG || stretch.isOrdered() || stretch.isQuote();
  }

  private Marked insert(Marked text, Stretch stretch) {
    int least = 0;
    int most = text.length();
    for (int at = 0; isChained(stretch) && at < most; at++) {
      Stretch other = text.stretchAt(at);
      if (other != null && isChained(other)) {
        least = id(other) < id(stretch) ? at + 1 : least;
        most = id(other) > id(stretch) ? at : most;
      }
    }
    int place = 0;
    while (!stretch.equals(source.stretchAt(place))) {
      place++;
    }
    return new Insertion(source, place, place + 1).into(text, least, most, /* apart= */ true);
  }
}
