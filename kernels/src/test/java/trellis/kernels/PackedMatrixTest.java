package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.kernels.testing.Refusal.refused;

import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.cpu.CpuDevice;
import trellis.kernels.testing.ArraySource;
import trellis.kernels.testing.Backend;

/** Each type of weights, on each back end, against f64 loops over the unrounded values. */
class PackedMatrixTest {
  private final SplittableRandom random = new SplittableRandom(1);

  /** The root mean square error that rounding may cost, as a share of the result's. */
  private static double allowance(WeightType type, Device device) {
    return switch (type) {
      case F32 -> device.precision() == DataType.F32 ? 1e-6 : 0.005;
      case BF16, FP8 -> 0.005;
      case INT8 -> 0.018;
      case INT4 -> 0.1;
    };
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void productsGradientsAndEmbeddingsMatchLoops(Backend backend) {
    try (Device device = backend.open()) {
      for (WeightType type : WeightType.values()) {
        for (int[] shape : new int[][] {{1, 192, 72}, {5, 40, 136}, {37, 72, 40}, {3, 35, 33}}) {
          if (type != WeightType.FP8) {
            check(device, type, shape[0], shape[1], shape[2]);
          }
        }
      }
    }
  }

  @Test
  void anInputGradientUnpacksLargeWeightsInParts() {
    try (Device device = new CpuDevice(2)) {
      check(device, WeightType.INT8, 2, 520, 2100);
    }
  }

  private void check(Device device, WeightType type, int rows, int inputs, int outputs) {
    float[] w = normal(outputs * inputs);
    float[] x = normal(rows * inputs);
    float[] dy = normal(rows * outputs);
    float[] bias = normal(outputs);
    WeightMatrix weights = device.pack(new ArraySource(outputs, w), type);
    double allowed = allowance(type, device);
    String name = weights + " as " + type + " on " + rows + " rows";

    Matrix y = matrix(device, dy, rows);
    device.run(
        new Matmul.Forward(
            matrix(device, x, rows), weights, matrix(device, bias, 1), true, y, true));
    IntToDoubleFunction product =
        i -> sum(inputs, k -> (double) x[i / outputs * inputs + k] * w[i % outputs * inputs + k]);
    assertNear(
        name,
        i -> Math.max(0, dy[i] + bias[i % outputs] + product.applyAsDouble(i)),
        device.readFloats(y),
        1.5 * allowed);

    IntToDoubleFunction gradient =
        i -> sum(outputs, o -> (double) dy[i / inputs * outputs + o] * w[o * inputs + i % inputs]);
    Matrix dx = matrix(device, x, rows);
    device.run(new Matmul.InputGradient(matrix(device, dy, rows), weights, dx, true));
    assertNear(name, i -> x[i] + gradient.applyAsDouble(i), device.readFloats(dx), allowed);
    device.run(
        new Matmul.InputGradientThroughRelu(
            matrix(device, dy, rows), weights, matrix(device, x, rows), dx));
    assertNear(
        name, i -> x[i] > 0 ? gradient.applyAsDouble(i) : 0, device.readFloats(dx), 1.5 * allowed);

    int[] chosen = {outputs - 2, -1, 0, 17};
    Matrix ids = device.allocate(DataType.I32, 1, chosen.length);
    device.write(ids, chosen);
    Matrix out = device.allocate(device.precision(), chosen.length, inputs);
    device.run(new Embedding.Forward(weights.firstRows(outputs - 1), ids, 2, null, ids, null, out));
    assertNear(
        name,
        i -> chosen[i / inputs] < 0 ? 0 : 2 * w[chosen[i / inputs] * inputs + i % inputs],
        device.readFloats(out),
        allowed);
    refused(
        "id",
        () ->
            device.run(
                new Embedding.Forward(
                    weights.firstRows(outputs - 2), ids, 1, null, ids, null, out)));
  }

  @Test
  void f32KeepsTwoBytesOnlyIfEveryValueIsBf16() {
    float[] w = new float[512 * 64];
    for (int i = 0; i < w.length; i++) {
      w[i] = random.nextInt(-100, 100) / 64f;
    }
    for (int bytes : new int[] {2, 4}) {
      w[w.length - 1] = bytes == 2 ? 1 : 1.001f;
      try (Device device = new CpuDevice(2)) {
        WeightMatrix weights = device.pack(new ArraySource(512, w), WeightType.F32);
        assertEquals((long) bytes * w.length, device.memory().used());
        float[] last = new float[64];
        last[63] = 1.003f;
        Matrix y = device.allocate(DataType.F32, 1, 512);
        device.run(new Matmul.Forward(matrix(device, last, 1), weights, null, false, y, false));
        float[] expected = new float[512];
        for (int i = 0; i < expected.length; i++) {
          expected[i] = last[63] * w[64 * i + 63];
        }
        assertArrayEquals(expected, device.readFloats(y), 0);
      }
    }
  }

  @Test
  void closedAndForeignWeightsAreRefused() {
    try (Device device = new CpuDevice(1);
        Device other = new CpuDevice(1)) {
      var weights =
          (PackedMatrix) device.pack(new ArraySource(32, normal(32 * 32)), WeightType.BF16);
      refused("another device", () -> multiplyBy(weights, other));
      weights.storage().close();
      weights.storage().close();
      refused("closed", () -> multiplyBy(weights, device));
    }
  }

  private void multiplyBy(WeightMatrix weights, Device device) {
    Matrix y = device.allocate(DataType.F32, 1, weights.rows());
    device.run(
        new Matmul.Forward(
            matrix(device, normal(weights.columns()), 1), weights, null, false, y, false));
  }

  private static double sum(int terms, IntToDoubleFunction term) {
    return IntStream.range(0, terms).mapToDouble(term).sum();
  }

  private static void assertNear(
      String name, IntToDoubleFunction exact, float[] found, double allowed) {
    double[] expected = IntStream.range(0, found.length).mapToDouble(exact).toArray();
    double error =
        Math.sqrt(
            sum(found.length, i -> Math.pow(found[i] - expected[i], 2))
                / sum(found.length, i -> Math.pow(expected[i], 2)));
    assertTrue(error < allowed, name + " is off by " + error);
  }

  private float[] normal(int count) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (float) random.nextGaussian();
    }
    return values;
  }

  private static Matrix matrix(Device device, float[] values, int rows) {
    Matrix matrix = device.allocate(device.precision(), rows, values.length / rows);
    device.write(matrix, values);
    return matrix;
  }
}
