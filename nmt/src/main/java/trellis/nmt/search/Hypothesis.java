package trellis.nmt.search;

import java.util.Comparator;

/**
 * A finished output.
 *
 * @param ids without the end token
 * @param logProbability natural, of the ids and the end token
 * @param score that, divided by a power of the length: what hypotheses are ranked by
 */
@SuppressWarnings("ArrayRecordComponent")
public record Hypothesis(int[] ids, double logProbability, double score) {
  static final Comparator<Hypothesis> BEST_FIRST =
      Comparator.comparingDouble(Hypothesis::score).reversed();
}
