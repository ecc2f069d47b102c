package trellis.nmt.data;

import java.util.SplittableRandom;

/**
 * Randomness that depends on where it is used and on nothing before, so that runs resume exactly.
 */
public enum Seeds {
  ORDER,
  OBJECTIVE,
  DROPOUT,
  TEMPLATE,
  MATCH;

  /** The stream of this kind for a run's seed and two counters. */
  public SplittableRandom at(long seed, long major, long minor) {
    long key = seed;
    for (long part : new long[] {name().hashCode(), major, minor}) {
      key = new SplittableRandom(key).nextLong() + part;
    }
    return new SplittableRandom(new SplittableRandom(key).nextLong());
  }
}
