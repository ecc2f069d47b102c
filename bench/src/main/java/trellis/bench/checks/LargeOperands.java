package trellis.bench.checks;

import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;

/** Fills and compares timed operands, which are too large to pass through the host. */
public record LargeOperands(CudaDevice device, RandomGenerator random) {
  private static final KernelSource SOURCE =
      KernelSource.beside(LargeOperands.class, "large_operands.cu");
  private static final int THREADS = 256;
  private static final int PATCH_ROWS = 16;

  /** Gives a matrix of the working type new values, which are roughly normal. */
  public void renew(Matrix x) {
    fill(x, random.nextInt() | 1);
  }

  /** Fills it with NaN. */
  public void poison(Matrix x) {
    fill(x, 0);
  }

  private void fill(Matrix x, int seed) {
    device.kernel(SOURCE, "fill").launch(Grid.covering(x.size(), THREADS, THREADS), x, seed);
  }

  /** Rejects a result unless every patch, {@code width} columns wide, is near the reference's. */
  public void compare(String name, Matrix actual, Matrix reference, int width, double allowed) {
    int across = actual.columns() / width;
    int patches = Math.ceilDiv(actual.rows(), PATCH_ROWS) * across;
    float[] sums;
    try (Staging staging = new Staging(device)) {
      Matrix found = staging.allocate(DataType.F32, patches, 2);
      device
          .kernel(SOURCE, "compare")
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
            "at the timed size, %s is %s in rows %s to %s of %s, from column %s"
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
}
