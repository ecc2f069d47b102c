package trellis.bench.attention;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.kernels.DataType;

/**
 * New values for some of a batch's tokens, which must leave the results of the others as they were.
 *
 * @param fault what a kernel is told if they do not
 * @param queries whether each row of the queries is replaced, and so for {@code keys}
 * @param keepsGradients whether the others' gradients must stay too
 */
record Disturbance(
    String fault, List<Boolean> queries, List<Boolean> keys, boolean keepsGradients) {
  /** What multiplies the new Q, K, V and gradient, so that even a faint leak shows. */
  private static final List<Integer> LOUDNESS = List.of(1, 4, 1024, 1024);

  /** The tokens from a random position on, in each sequence of a causal batch. */
  static Disturbance ofLaterTokens(AttentionBatch batch, RandomGenerator random) {
    List<Boolean> rows = new ArrayList<>();
    for (int length : batch.queries()) {
      int cut = random.nextInt(1, Math.max(2, length));
      IntStream.range(0, length).forEach(position -> rows.add(position >= cut));
    }
    return new Disturbance("a later token changes an earlier output", rows, rows, false);
  }

  /** Every second sequence that has any tokens. */
  static Disturbance ofOtherSequences(AttentionBatch batch, RandomGenerator random) {
    List<Boolean> queries = new ArrayList<>();
    List<Boolean> keys = new ArrayList<>();
    boolean isReplaced = random.nextBoolean();
    for (int s = 0; s < batch.queries().size(); s++) {
      isReplaced ^= batch.queries().get(s) + batch.keys().get(s) > 0;
      queries.addAll(Collections.nCopies(batch.queries().get(s), isReplaced));
      keys.addAll(Collections.nCopies(batch.keys().get(s), isReplaced));
    }
    return new Disturbance("another sequence changes this one", queries, keys, true);
  }

  /**
   * Q, K, V and the output's gradient, with the new values.
   *
   * @param loud false for a kernel that quantises, since large neighbours rightly cost it precision
   */
  List<double[][]> apply(
      List<double[][]> inputs, boolean loud, DataType precision, RandomGenerator random) {
    List<double[][]> disturbed = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      double[][] old = inputs.get(i);
      double[][] fresh = Transfers.normal(random, old.length, old[0].length);
      int factor = loud ? LOUDNESS.get(i) : 1;
      for (double[] row : fresh) {
        Arrays.setAll(row, c -> factor * row[c]);
      }
      disturbed.add(replaced(old, Transfers.round(fresh, precision), i == 1 || i == 2));
    }
    return disturbed;
  }

  /** A matrix with a row for each query or key, in which the replaced tokens have other rows. */
  double[][] replaced(double[][] rows, double[][] others, boolean areKeys) {
    List<Boolean> isReplaced = areKeys ? keys : queries;
    return IntStream.range(0, rows.length)
        .mapToObj(r -> r < isReplaced.size() && isReplaced.get(r) ? others[r] : rows[r])
        .toArray(double[][]::new);
  }
}
