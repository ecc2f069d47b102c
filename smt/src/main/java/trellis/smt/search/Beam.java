package trellis.smt.search;

import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/**
 * How widely to search.
 *
 * @param size the candidates built at each node, or kept for each number of words covered
 * @param rules the targets tried for each fragment or phrase
 * @param threshold candidates that score this far below a stack's best are dropped
 * @param distortion the longest jump between phrases, for the phrase-based decoder
 */
public record Beam(
    @Flag(name = "--beam", help = "The beam's width.", min = 1, max = Beam.MAX_SIZE) int size,
    @Flag(name = "--rule-limit", help = "The targets tried for a fragment or phrase.", min = 1)
        int rules,
    @Flag(name = "--threshold", help = "Drop candidates this far below the best.", above = 0)
        double threshold,
    @Flag(
            name = "--distortion-limit",
            help = "The longest jump between phrases.",
            min = 0,
            max = Beam.MAX_DISTORTION,
            only = "phrase")
        int distortion) {
  public static final Beam DEFAULT = new Beam(100, 20, 11.5, 4);

  /** The most candidates in a stack, and the most translations in an n-best list. */
  public static final int MAX_SIZE = 100_000;

  /** Coverage past the first gap is held in one long. */
  static final int MAX_DISTORTION = 30;

  public Beam {
    Ranges.check(Beam.class, size, rules, threshold, distortion);
  }

  public Beam withSize(int size) {
    return new Beam(size, rules, threshold, distortion);
  }
}
