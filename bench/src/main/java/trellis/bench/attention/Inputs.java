package trellis.bench.attention;

import static trellis.bench.kernels.AttentionShape.offsets;
import static trellis.bench.kernels.AttentionShape.total;

import java.util.List;
import java.util.random.RandomGenerator;
import trellis.bench.checks.Staging;
import trellis.bench.kernels.AttentionShape;
import trellis.kernels.DataType;

/** Makes Q, K, V and the output's gradient, as values that the device holds exactly. */
record Inputs(DataType precision, RandomGenerator random) {
  private static final int FILLER = 3;

  /** Keys that share the late maximum, so that its gradients are not zeros. */
  private static final int TIED = 4;

  /** What trained models meet, and normal inputs never show. */
  enum Hardship {
    LATE_MAXIMUM("scores that rise to a late maximum"),
    LARGE("large scores"),
    NEGATIVE("scores that are all very negative"),
    OUTLIERS("outliers");

    static final List<Hardship> BY_SEQUENCE = List.of(values());

    final String description;

    Hardship(String description) {
      this.description = description;
    }
  }

  /** If {@code hard}, the first sequences each have one {@link Hardship}, in their order. */
  List<double[][]> of(AttentionShape batch, boolean hard) {
    int rows = total(batch.queries()) + FILLER;
    int keyRows = total(batch.keys()) + FILLER;
    List<double[][]> inputs =
        List.of(
            normal(rows, batch.width()),
            normal(keyRows, batch.keyWidth()),
            normal(keyRows, batch.keyWidth()),
            normal(rows, batch.width()));
    int[] starts = offsets(batch.queries());
    for (int s = 0; hard && s < batch.queries().size(); s++) {
      harden(Hardship.BY_SEQUENCE.get(s), inputs, starts[s], starts[s + 1], batch.headSize());
    }
    inputs.forEach(values -> Staging.round(values, precision));
    return inputs;
  }

  double[][] normal(int rows, int columns) {
    return Staging.normal(random, rows, columns);
  }

  // Column 0 of each head steers the scores: queries hold 16 there, so a key adds what it likes.
  private void harden(Hardship hardship, List<double[][]> inputs, int start, int end, int size) {
    double toScore = Math.sqrt(size) / 16;
    for (int row = start; row < end; row++) {
      double[] q = inputs.get(0)[row];
      double[] k = inputs.get(1)[row];
      double[] v = inputs.get(2)[row];
      double rising = row >= end - TIED ? 120 : 60.0 * (row - start) / (end - start);
      for (int c = 0; c < q.length; c++) {
        boolean steers = c % size == 0;
        q[c] =
            switch (hardship) {
              case LARGE -> 16 * q[c];
              case OUTLIERS -> steers ? 8 * q[c] : q[c];
              case LATE_MAXIMUM, NEGATIVE -> steers ? 16 : q[c];
            };
      }
      for (int c = 0; c < k.length; c += size) {
        k[c] =
            switch (hardship) {
              case LARGE -> k[c];
              case OUTLIERS -> 8 * k[c];
              case LATE_MAXIMUM -> rising * toScore;
              case NEGATIVE -> -150 * toScore;
            };
        v[c + 1] *= hardship == Hardship.OUTLIERS ? 32 : 1;
      }
    }
  }
}
