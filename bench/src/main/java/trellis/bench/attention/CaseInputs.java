package trellis.bench.attention;

import static trellis.bench.kernels.AttentionBatch.offsets;
import static trellis.bench.kernels.AttentionBatch.total;

import java.util.Arrays;
import java.util.List;
import java.util.random.RandomGenerator;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.kernels.DataType;

/** Makes Q, K, V and the output's gradient, as values that the device holds exactly. */
record CaseInputs(DataType precision, RandomGenerator random) {
  /** The rows after the last sequence. */
  static final int FILLER = 3;

  /** Keys that share the late maximum, so that its gradients are not zeros. */
  private static final int TIED = 4;

  /** What trained models meet, and normal inputs never show. */
  enum Hardship {
    NONE(""),
    LATE_MAXIMUM("scores that rise to a late maximum"),
    LARGE("large scores"),
    NEGATIVE("scores that are all very negative"),
    OUTLIERS("outliers");

    static final List<Hardship> HARD = List.of(LATE_MAXIMUM, LARGE, NEGATIVE, OUTLIERS);

    final String description;

    Hardship(String description) {
      this.description = description;
    }
  }

  List<double[][]> of(AttentionBatch batch, Hardship hardship) {
    int rows = total(batch.queries()) + FILLER;
    int keyRows = total(batch.keys()) + FILLER;
    double[][] q = normal(rows, batch.width());
    double[][] k = normal(keyRows, batch.keyWidth());
    double[][] v = normal(keyRows, batch.valueWidth());
    int[] starts = offsets(batch.queries());
    int[] keyStarts = offsets(batch.keys());
    for (int s = 0; s < batch.queries().size(); s++) {
      double[][] queries = Arrays.copyOfRange(q, starts[s], starts[s + 1]);
      double[][] keys = Arrays.copyOfRange(k, keyStarts[s], keyStarts[s + 1]);
      if (hardship == Hardship.NONE) {
        aimHalf(batch, queries, keys);
      } else {
        double[][] values = Arrays.copyOfRange(v, keyStarts[s], keyStarts[s + 1]);
        harden(hardship, queries, keys, values, batch);
      }
    }
    List<double[][]> inputs = List.of(q, k, v, normal(rows, batch.outputWidth()));
    inputs.forEach(values -> Transfers.round(values, precision));
    return inputs;
  }

  double[][] normal(int rows, int columns) {
    return Transfers.normal(random, rows, columns);
  }

  private void aimHalf(AttentionBatch batch, double[][] queries, double[][] keys) {
    int size = batch.headSize();
    for (int i = 0; i < queries.length && keys.length > 0; i++) {
      for (int head = 0; head < batch.heads(); head++) {
        if (random.nextBoolean()) {
          double[] key = keys[target(i, keys.length)];
          aim(queries[i], head * size, key, head / batch.headsPerKey() * size, size, keys.length);
        }
      }
    }
  }

  /** A key that a wrong bound or mask would lose, or show, to the query at some position. */
  int target(int query, int keys) {
    int[] suspects = {query, query, query + 1, 0, keys - 1, random.nextInt(keys)};
    return Math.min(keys - 1, suspects[random.nextInt(suspects.length)]);
  }

  /**
   * Turns a query towards one key, which then gets about a third of its weight. Among a thousand
   * keys of equal weight, the loss of one would be smaller than the rounding.
   */
  static void aim(double[] query, int from, double[] key, int keyFrom, int size, int keys) {
    double squares = Arrays.stream(key, keyFrom, keyFrom + size).map(x -> x * x).sum();
    double pull = Math.log(keys) * Math.sqrt(size) / Math.max(squares, size / 2.0);
    for (int c = 0; c < size; c++) {
      query[from + c] += pull * key[keyFrom + c];
    }
  }

  // Column 0 of each head steers the scores: queries hold 16 there, so a key adds what it likes.
  private static void harden(
      Hardship hardship, double[][] q, double[][] k, double[][] v, AttentionBatch batch) {
    int size = batch.headSize();
    for (double[] query : q) {
      Arrays.setAll(
          query,
          c ->
              switch (hardship) {
                case LARGE -> 16 * query[c];
                case OUTLIERS -> c % size == 0 ? 8 * query[c] : query[c];
                case LATE_MAXIMUM, NEGATIVE, NONE -> c % size == 0 ? 16 : query[c];
              });
    }
    double toScore = Math.sqrt(size) / 16;
    for (int j = 0; j < k.length; j++) {
      double rising = j >= k.length - TIED ? 120 : 60.0 * j / k.length;
      for (int c = 0; c < k[j].length; c += size) {
        k[j][c] =
            switch (hardship) {
              case LARGE, NONE -> k[j][c];
              case OUTLIERS -> 8 * k[j][c];
              case LATE_MAXIMUM -> rising * toScore;
              case NEGATIVE -> -150 * toScore;
            };
        v[j][c / size * batch.valueSize() + 1] *= hardship == Hardship.OUTLIERS ? 32 : 1;
      }
    }
  }
}
