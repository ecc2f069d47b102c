package trellis.smt.search;

import trellis.text.InputException;

/**
 * How widely to search.
 *
 * @param size the candidates built at each node, or kept for each number of words covered
 * @param rules the targets tried for each fragment or phrase
 * @param threshold candidates that score this far below a stack's best are dropped
 * @param distortion the longest jump between phrases, for the phrase-based decoder
 */
public record Beam(int size, int rules, double threshold, int distortion) {
  public static final Beam DEFAULT = new Beam(100, 20, 11.5, 4);

  /** The most candidates in a stack, and the most translations in an n-best list. */
  public static final int MAX_SIZE = 100_000;

  /** Coverage past the first gap is held in one long. */
  static final int MAX_DISTORTION = 30;

  public Beam {
    if (size < 1 || rules < 1 || !(threshold > 0)) {
      throw new InputException("the beam, its rules and its threshold must be positive");
    }
    if (size > MAX_SIZE) {
      throw new InputException("the beam must be from 1 to 100,000");
    }
    if (distortion < 0 || distortion > MAX_DISTORTION) {
      throw new InputException("the distortion limit must be from 0 to " + MAX_DISTORTION);
    }
  }

  public Beam withSize(int size) {
    return new Beam(size, rules, threshold, distortion);
  }
}
