package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import trellis.pipeline.stretches.Stretch;
import trellis.text.Scripts;

/** Finds stretches in an output by their spelling, where no grammar would know them. */
final class Literals {
  private Literals() {}

  /**
   * Each place where one of them stands, in order. A longer one wins.
   *
   * @param mayTouch those that count even where they run into a word
   */
  static List<Stretch> find(String text, List<Stretch> wanted, Predicate<Stretch> mayTouch) {
    if (wanted.isEmpty()) {
      return List.of();
    }
    List<Stretch> longestFirst = new ArrayList<>(wanted);
    longestFirst.sort(Comparator.comparingInt(stretch -> -stretch.text().length()));
    Set<String> sought = new HashSet<>();
    BitSet taken = new BitSet();
    List<Stretch> found = new ArrayList<>();
    for (Stretch stretch : longestFirst) {
      String literal = stretch.text();
      for (int at = sought.add(literal) ? text.indexOf(literal) : -1;
          at >= 0;
          at = text.indexOf(literal, at + 1)) {
        int end = at + literal.length();
        if (taken.get(at, end).isEmpty()
            && (mayTouch.test(stretch) || !(joins(text, at) || joins(text, end)))) {
          taken.set(at, end);
          found.add(new Stretch(stretch.kind(), at, literal));
        }
      }
    }
    found.sort(Comparator.comparingInt(Stretch::start));
    return found;
  }

  /** Whether a word runs across a place. */
  private static boolean joins(String text, int at) {
    return at > 0
        && at < text.length()
        && Scripts.isSpacedWordPart(text.charAt(at - 1))
        && Scripts.isSpacedWordPart(text.charAt(at));
  }
}
