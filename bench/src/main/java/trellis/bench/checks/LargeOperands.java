package trellis.bench.checks;

import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;

/** Fills, reads and compares operands that are too large to pass through the host. */
public record LargeOperands(CudaDevice device, RandomGenerator random) {
  private static final KernelSource SOURCE =
      KernelSource.beside(LargeOperands.class, "large_operands.cu");
  private static final int THREADS = 256;
  private static final int PATCH_ROWS = 16;

  /** Gives a matrix new values, which are roughly normal. */
  void renew(Matrix x) {
    kernel("fill", x).launch(over(x.size()), x, random.nextInt() | 1);
  }

  /** Fills it with NaN. */
  void poison(Matrix x) {
    kernel("fill", x).launch(over(x.size()), x, 0);
  }

  /** Some of its rows. */
  public double[][] read(Matrix x, int... rows) {
    try (Transfers transfers = new Transfers(device)) {
      Matrix out = transfers.allocate(DataType.F32, rows.length, x.columns());
      kernel("gather", x).launch(over(out.size()), x, transfers.ints(rows), out);
      return transfers.read(out);
    }
  }

  /** Multiplies some distinct rows. */
  public void amplify(Matrix x, int[] rows, float factor, Transfers transfers) {
    Grid grid = over((long) rows.length * x.columns());
    kernel("amplify", x).launch(grid, x, transfers.ints(rows), factor);
  }

  /** Rejects a result unless every patch, {@code width} columns wide, is near the reference's. */
  void compare(String name, Matrix actual, Matrix reference, int width, double allowed) {
    int across = actual.columns() / width;
    int patches = Math.ceilDiv(actual.rows(), PATCH_ROWS) * across;
    float[] sums;
    try (Transfers transfers = new Transfers(device)) {
      Matrix found = transfers.allocate(DataType.F32, patches, 2);
      kernel("compare", actual)
          .launch(Grid.of(patches, 32), actual, reference, PATCH_ROWS, width, found);
      sums = device.readFloats(found);
    }
    // A patch of nearly zeros has no relative error to speak of.
    double mean = IntStream.range(0, patches).mapToDouble(n -> sums[2 * n + 1]).sum() / patches;
    double floor = mean > 1e-8 ? mean : PATCH_ROWS * width;
    for (int n = 0; n < patches; n++) {
      double error = Math.sqrt(sums[2 * n] / Math.max(sums[2 * n + 1], floor));
      if (!(error <= allowed)) {
        throw new Rejection(
            "%s is %s in rows %s to %s of %s, from column %s"
                .formatted(
                    name,
                    Double.isNaN(error)
                        ? "NaN, or was never written,"
                        : "wrong by " + (float) error,
                    n / across * PATCH_ROWS,
                    Math.min(actual.rows(), (n / across + 1) * PATCH_ROWS) - 1,
                    actual.rows(),
                    n % across * width));
      }
    }
  }

  private static Grid over(long elements) {
    return Grid.covering(elements, THREADS, THREADS);
  }

  private Kernel kernel(String function, Matrix x) {
    String element = x.type() == DataType.FP8 ? "checked_fp8" : "real";
    return device.kernel(SOURCE.define("ELEMENT", element), function);
  }
}
