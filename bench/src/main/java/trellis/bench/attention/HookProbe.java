package trellis.bench.attention;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Staging;
import trellis.kernels.Attention.Extras;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.attention.AttentionCode.Hook;
import trellis.kernels.cuda.attention.AttentionHooks;

/** Runs a variant's hooks, and none of the kernels around them, on the oracle's numbers. */
record HookProbe(CudaDevice device, AttentionHooks hooks, int headSize, @Nullable Extras extras)
    implements Definition {
  private static final int THREADS = 256;

  /** Differences are wrong beside a kink, as of {@code max}, so a few may disagree. */
  private static final double KINKS = 0.1;

  @Override
  public boolean normalizes() {
    return !hooks.has(Hook.WEIGHT);
  }

  @Override
  public double[][] changed(boolean areKeys, Rows rows) {
    return throughRowHook(areKeys, rows, rows.values(), false);
  }

  @Override
  public double[][] pulledBack(boolean areKeys, Rows rows, double[][] gradient) {
    return throughRowHook(areKeys, rows, gradient, true);
  }

  private double[][] throughRowHook(boolean areKeys, Rows rows, double[][] given, boolean back) {
    if (!hooks.has(areKeys ? Hook.KEY : Hook.QUERY)) {
      return given;
    }
    try (Staging staging = new Staging(device)) {
      Matrix result = staging.put(DataType.F32, given);
      launch(
          "attention_probe_rows",
          given.length,
          areKeys,
          back,
          rows.head(),
          rows.heads(),
          staging.ints(rows.positions()),
          staging.put(device.precision(), rows.values()),
          result);
      double[][] values = staging.read(result);
      if (!Arrays.stream(values).flatMapToDouble(Arrays::stream).allMatch(Double::isFinite)) {
        throw new Rejection(
            (areKeys ? "key" : "query") + "() is not finite, or reads a column outside the head");
      }
      return values;
    }
  }

  @Override
  public Scores scores(Rows queries, int[] seen, double[][] dots) {
    int[] positions = queries.positions();
    int[] places =
        IntStream.range(0, seen.length)
            .flatMap(i -> IntStream.of(positions[i], seen[i], queries.first() + positions[i]))
            .toArray();
    try (Staging staging = new Staging(device)) {
      Matrix values = staging.put(DataType.F32, dots);
      Matrix slopes = staging.like(values);
      Matrix differences = staging.like(values);
      Matrix kept = staging.like(values);
      launch(
          "attention_probe",
          values.size(),
          queries.head(),
          queries.heads(),
          extras,
          staging.ints(places).reshape(seen.length, 3),
          values,
          slopes,
          differences,
          kept);
      Scores scores = new Scores(staging.read(values), staging.read(slopes), staging.read(kept));
      requireDerivatives(positions, scores, staging.read(differences));
      return scores;
    }
  }

  private static void requireDerivatives(int[] positions, Scores scores, double[][] differences) {
    int visible = 0;
    int disagreeing = 0;
    for (int i = 0; i < positions.length; i++) {
      for (int j = 0; j < differences[i].length; j++) {
        double value = scores.values()[i][j];
        double slope = scores.slopes()[i][j];
        if (value == Double.NEGATIVE_INFINITY) {
          continue;
        }
        if (!Double.isFinite(value + slope + scores.kept()[i][j])) {
          throw new Rejection(
              "its hooks give %s with the slope %s for query %s and %s"
                  .formatted(
                      value,
                      slope,
                      positions[i],
                      j + 1 == differences[i].length ? "the sink" : "key " + j));
        }
        double allowed = 0.01 * (1 + Math.abs(slope)) + 1e-5 * Math.abs(value);
        visible++;
        disagreeing += Math.abs(slope - differences[i][j]) <= allowed ? 0 : 1;
      }
    }
    if (disagreeing > 4 + KINKS * visible) {
      throw new Rejection(
          "a hook's slope is not its derivative: compute with the Score, not with its value");
    }
  }

  /** How much of a sentence's arithmetic {@code visible} leaves. */
  double visibleShare(int length, int heads, boolean causal) {
    if (!hooks.has(Hook.VISIBLE)) {
      return 1;
    }
    try (Staging staging = new Staging(device)) {
      Matrix counts = staging.ints(new int[2 * length]).reshape(2, length);
      launch("attention_probe_visible", length, heads, causal, extras, counts);
      int[] found = device.readInts(counts);
      return Math.max(1, Arrays.stream(found, length, 2 * length).asDoubleStream().sum())
          / Arrays.stream(found, 0, length).asDoubleStream().sum();
    }
  }

  private void launch(String function, long threads, @Nullable Object... arguments) {
    KernelSource source = KernelSource.builtIn("attention_probe.cu").define("HEAD_SIZE", headSize);
    device
        .kernel(hooks.applyTo(source), function)
        .launch(Grid.covering(threads, THREADS, THREADS), arguments);
  }
}
