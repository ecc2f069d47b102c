package trellis.nmt.retrieval;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.ints.IntList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a template says of its translation, as ids.
 *
 * @param draft null if there is none, or if it was cut short
 * @param kept the runs of the match that translate what the two sources share
 * @param similarity the match's
 */
@SuppressWarnings("ArrayRecordComponent")
public record Evidence(int @Nullable [] draft, List<int[]> kept, double similarity) {
  private static final int LONGEST_NGRAM = 4;

  /** A value for each of a {@link Ranking}'s weights, in their order. */
  double[] features(int[] output, boolean isDraft) {
    Map<IntList, Integer> own = ngrams(List.of(output));
    double likeMatch = similarity * overlap(own, ngrams(kept));
    if (draft == null) {
      return new double[] {0, likeMatch, 0, 0, 0};
    }
    double logLength = Math.log(draft.length + 1);
    return new double[] {
      overlap(own, ngrams(List.of(draft))),
      likeMatch,
      Math.abs(Math.log(output.length + 1) - logLength),
      isDraft ? logLength : 0,
      isDraft ? 1 : 0
    };
  }

  private static Map<IntList, Integer> ngrams(List<int[]> runs) {
    Map<IntList, Integer> counts = new HashMap<>();
    for (int[] run : runs) {
      for (int n = 1; n <= LONGEST_NGRAM; n++) {
        for (int start = 0; start + n <= run.length; start++) {
          counts.merge(new IntArrayList(run, start, n), 1, Integer::sum);
        }
      }
    }
    return counts;
  }

  /** Dice's coefficient, from 0 to 1. */
  private static double overlap(Map<IntList, Integer> one, Map<IntList, Integer> other) {
    int shared = 0;
    int all = other.values().stream().mapToInt(Integer::intValue).sum();
    for (var ngram : one.entrySet()) {
      shared += Math.min(ngram.getValue(), other.getOrDefault(ngram.getKey(), 0));
      all += ngram.getValue();
    }
    return 2.0 * shared / Math.max(1, all);
  }
}
