package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.tuning.Tuning;
import trellis.kernels.testing.FusedProducts;

/** Captured inference on a few rows, which a GPU fuses. */
class FewRowsTest extends KernelCases {
  /** Runs captured work, and checks how many kernels a GPU in BF16 needs for it. */
  private void infer(int kernels, Runnable work) {
    long before = 0;
    if (device instanceof CudaDevice gpu) {
      FusedProducts.chooseFor(gpu, () -> gpu.captureInference(work).close());
      before = gpu.activity().capturedLaunches();
    }
    try (Device.Replay replay = device.captureInference(work)) {
      replay.run();
    }
    if (device instanceof CudaDevice gpu && working == DataType.BF16) {
      assertEquals(kernels, gpu.activity().capturedLaunches() - before);
    }
  }

  @Test
  void weightsThatTheWorkComputesAreNotFetchedEarly() {
    assumeTrue(device instanceof CudaDevice && working == DataType.BF16);
    CudaDevice gpu = (CudaDevice) device;
    Matrix x = put(normal(8, 32));
    Matrix weights = put(normal(32, 32));
    Matrix computed = poisoned(8, 32);
    Matrix y = poisoned(8, 8);
    gpu.tuning().sweep();
    gpu.captureInference(
            () -> {
              gpu.run(new Matmul.Forward(x, weights, null, false, computed, false));
              gpu.run(new Matmul.Forward(x, computed, null, false, y, false));
            })
        .close();
    assertEquals(
        List.of("few rows: BF16[8, 32] times BF16[32, 32] into BF16"),
        gpu.tuning().outcomes().stream()
            .map(Tuning.Outcome::problem)
            .filter(problem -> problem.startsWith("few rows"))
            .distinct()
            .toList());
  }

  private static double[][] product(double[][] x, double[][] weights) {
    return Grid.of(
        x.length,
        weights.length,
        (r, c) -> Grid.dot(new double[][] {x[r]}, new double[][] {weights[c]}));
  }

  @ParameterizedTest
  @CsvSource({
    "1, 32, 8",
    "5, 512, 72",
    "8, 96, 520",
    "9, 1024, 16",
    "16, 2048, 24",
    "29, 160, 264"
  })
  void aProductHasEveryEpilogue(int rows, int depth, int outputs) {
    sliced = true;
    double[][] x = normal(rows, depth);
    double[][] weights = normal(outputs, depth);
    double[][] bias = normal(1, outputs, 9);
    double[][] old = normal(rows, outputs, 9);
    double[][] plain = product(x, weights);
    Matrix y = poisoned(rows, outputs);
    Matrix logits = putF32(old);
    var first = new Matmul.Forward(put(x), put(weights), put(bias), true, y, false);
    var second = new Matmul.Forward(first.x(), first.weights(), null, false, logits, true);
    infer(
        2,
        () -> {
          device.run(first);
          device.run(second);
        });
    assertClose("y", Grid.of(rows, outputs, (r, c) -> Math.max(0, plain[r][c] + bias[0][c])), y);
    assertClose("the logits", Grid.combine(1, plain, 1, old), logits);
  }

  @ParameterizedTest
  @CsvSource({"1, 32, false", "5, 512, true", "13, 1024, true", "20, 96, false"})
  void aNormBecomesThePrologueOfTheNextProduct(int rows, int width, boolean branches) {
    sliced = true;
    double[][] residual =
        Grid.of(rows, width, (r, c) -> representable(r + c / 99.0 + random.nextGaussian()));
    double[][] added = normal(rows, width, branches ? 1 : 0);
    double[][] bias = normal(1, width, branches ? 1 : 0);
    double[][] gain = normal(1, width);
    double[][] shift = normal(1, width);
    double[][] weights = normal(48, width);
    var norm =
        new Normalization.Forward(
            put(residual),
            branches ? new Normalization.Branch(put(added), putF32(bias), null) : null,
            putF32(gain),
            putF32(shift),
            poisoned(rows, width),
            poisoned(rows, width),
            poisonedF32(rows, 2));
    var product =
        new Matmul.Forward(norm.out(), put(weights), null, false, poisoned(rows, 48), false);
    infer(
        1,
        () -> {
          device.run(norm);
          device.run(product);
        });
    assertClose(
        "the sum",
        Grid.of(rows, width, (r, c) -> residual[r][c] + added[r][c] + bias[0][c]),
        norm.sum());
    double[][] sum = get(norm.sum());
    double[][] statistics = new double[rows][];
    for (int r = 0; r < rows; r++) {
      double mean = Arrays.stream(sum[r]).sum() / width;
      double variance = Arrays.stream(sum[r]).map(v -> (v - mean) * (v - mean)).sum() / width;
      statistics[r] = new double[] {mean, 1 / Math.sqrt(variance + Normalization.EPSILON)};
    }
    assertClose("the statistics", statistics, norm.statistics());
    assertClose(
        "the norm",
        Grid.of(
            rows,
            width,
            (r, c) -> (sum[r][c] - statistics[r][0]) * statistics[r][1] * gain[0][c] + shift[0][c]),
        norm.out());
    assertClose("y", product(get(norm.out()), weights), product.y());
  }

  @Test
  void aNormRunsAloneIfItsInputIsOverwrittenOrNoProductFollows() {
    Matrix x = put(normal(3, 64));
    Matrix normalized = poisoned(3, 64);
    Matrix copy = poisoned(3, 64);
    double[][] weights = normal(64, 64);
    var norm =
        new Normalization.Forward(
            x,
            null,
            putF32(normal(1, 64)),
            putF32(normal(1, 64)),
            null,
            normalized,
            poisonedF32(3, 2));
    var product = new Matmul.Forward(normalized, put(weights), null, false, x, false);
    infer(
        5,
        () -> {
          device.run(norm);
          device.run(new Elementwise.Copy(normalized, copy));
          device.run(norm);
          device.run(product);
          device.run(norm);
        });
    assertClose("the product", product(get(copy), weights), x);
    double[][] last = get(normalized);
    device.run(norm);
    assertExactly("the last norm", last, normalized);
  }
}
