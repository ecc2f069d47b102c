package trellis.bench.attention;

import java.util.Arrays;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Transfers;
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
  private static final KernelSource SOURCE = KernelSource.beside(HookProbe.class, "probe.cu");
  private static final int THREADS = 256;
  private static final int NO_FAULT = Integer.MAX_VALUE;

  @Override
  public boolean normalizes() {
    return !hooks.has(Hook.WEIGHT);
  }

  @Override
  public double[][] changed(boolean areKeys, Rows rows) {
    if (!hooks.has(areKeys ? Hook.KEY : Hook.QUERY)) {
      return rows.values();
    }
    String hook = areKeys ? "key()" : "query()";
    try (Transfers transfers = new Transfers(device)) {
      Matrix changed = transfers.put(DataType.F32, rows.values());
      Matrix faults = transfers.ints(NO_FAULT);
      launchOnRows("probe_rows", changed.size(), areKeys, rows, transfers, changed, faults);
      double[][] values = transfers.read(changed);
      if (!Arrays.stream(values).flatMapToDouble(Arrays::stream).allMatch(Double::isFinite)) {
        throw new Rejection(hook + " is not finite, or reads a column outside the head");
      }
      int fault = device.readInts(faults)[0];
      if (fault != NO_FAULT) {
        throw wrongSlope(
            "the slope of %s at position %s, column %s"
                .formatted(hook, rows.positions()[fault / headSize], fault % headSize));
      }
      return values;
    }
  }

  @Override
  public double[][] pulledBack(boolean areKeys, Rows rows, double[][] gradient) {
    if (!hooks.has(areKeys ? Hook.KEY : Hook.QUERY)) {
      return gradient;
    }
    try (Transfers transfers = new Transfers(device)) {
      Matrix given = transfers.put(DataType.F32, gradient);
      Matrix sums = transfers.put(DataType.F32, new double[gradient.length][headSize]);
      launchOnRows("probe_row_gradients", gradient.length, areKeys, rows, transfers, given, sums);
      return transfers.read(sums);
    }
  }

  private void launchOnRows(
      String function,
      long threads,
      boolean areKeys,
      Rows rows,
      Transfers transfers,
      Matrix first,
      Matrix second) {
    Matrix positions = transfers.ints(rows.positions());
    Matrix x = transfers.put(device.precision(), rows.values());
    launch(function, threads, areKeys, rows.head(), rows.heads(), positions, x, first, second);
  }

  @Override
  public Scores scores(Rows queries, int[] seen, double[][] dots) {
    int[] positions = queries.positions();
    int[] places =
        IntStream.range(0, seen.length)
            .flatMap(i -> IntStream.of(positions[i], seen[i], queries.first() + positions[i]))
            .toArray();
    int columns = dots[0].length;
    IntFunction<String> pair =
        n ->
            "query %s and %s"
                .formatted(
                    positions[n / columns],
                    n % columns == columns - 1 ? "the sink" : "key " + n % columns);
    try (Transfers transfers = new Transfers(device)) {
      Matrix values = transfers.put(DataType.F32, dots);
      Matrix slopes = transfers.like(values);
      Matrix kept = transfers.like(values);
      Matrix faults = transfers.ints(NO_FAULT, NO_FAULT);
      launch(
          "probe_scores",
          values.size(),
          queries.head(),
          queries.heads(),
          extras,
          transfers.ints(places).reshape(seen.length, 3),
          values,
          slopes,
          kept,
          faults);
      Scores scores =
          new Scores(transfers.read(values), transfers.read(slopes), transfers.read(kept));
      requireFinite(scores, pair);
      int[] found = device.readInts(faults);
      if (found[0] != NO_FAULT) {
        throw wrongSlope("a hook's slope for " + pair.apply(found[0]));
      }
      if (found[1] != NO_FAULT) {
        throw wrongSlope("a hook's slope by a parameter or a datum for " + pair.apply(found[1]));
      }
      return scores;
    }
  }

  private static Rejection wrongSlope(String which) {
    return new Rejection(
        which + " is not its derivative: compute with each Score, not with its value");
  }

  private static void requireFinite(Scores scores, IntFunction<String> pair) {
    int columns = scores.values()[0].length;
    for (int i = 0; i < scores.values().length; i++) {
      for (int j = 0; j < columns; j++) {
        double value = scores.values()[i][j];
        double slope = scores.slopes()[i][j];
        if (value != Double.NEGATIVE_INFINITY
            && !Double.isFinite(value + slope + scores.kept()[i][j])) {
          throw new Rejection(
              "its hooks give %s with the slope %s for %s"
                  .formatted(value, slope, pair.apply(i * columns + j)));
        }
      }
    }
  }

  /** How much of a sentence's arithmetic {@code visible} leaves. */
  double visibleShare(Shape shape) {
    if (!hooks.has(Hook.VISIBLE)) {
      return 1;
    }
    try (Transfers transfers = new Transfers(device)) {
      int length = shape.features().decodes() ? shape.features().queries() : shape.length();
      Matrix counts = transfers.ints(new int[2 * length]).reshape(2, length);
      int heads = shape.heads().count();
      launch("probe_visible", length, shape.length(), heads, shape.causal(), extras, counts);
      int[] found = device.readInts(counts);
      return Math.max(1, Arrays.stream(found, length, 2 * length).asDoubleStream().sum())
          / Arrays.stream(found, 0, length).asDoubleStream().sum();
    }
  }

  private void launch(String function, long threads, @Nullable Object... arguments) {
    device
        .kernel(hooks.applyTo(SOURCE.define("HEAD_SIZE", headSize)), function)
        .launch(Grid.covering(threads, THREADS, THREADS), arguments);
  }
}
