package trellis.kernels.cpu;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.kernels.DataType.F32;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.onednn.Multiplier;
import trellis.kernels.cpu.onednn.OneDnn;
import trellis.kernels.cpu.onednn.Problem;
import trellis.kernels.cpu.onednn.Problem.Order;
import trellis.kernels.cpu.runtime.Arithmetic;
import trellis.kernels.cpu.runtime.Runs;

class NarrowWeightsTest {
  /** Where oneDNN does not suit the host, both kinds are Java's. */
  enum Kind {
    INT8_IN_JAVA(Arithmetic.inJava(DataType.INT8), 0.024),
    INT8_FASTEST(Arithmetic.fastest(DataType.INT8), 0.024),
    BF16_IN_JAVA(Arithmetic.inJava(DataType.BF16), 0.003),
    BF16_FASTEST(Arithmetic.fastest(DataType.BF16), 0.003);

    @SuppressWarnings("ImmutableEnumChecker")
    final Arithmetic arithmetic;

    final double error;

    Kind(Arithmetic arithmetic, double error) {
      this.arithmetic = arithmetic;
      this.error = error;
    }

    Device open(int threads) {
      return new CpuDevice(threads, arithmetic);
    }
  }

  private final SplittableRandom random = new SplittableRandom(1);

  /** Each row of inputs is parallel or opposite to a row of weights, where sums are largest. */
  @Test
  void sumsEqualIntegerLoopsAtTheLimits() {
    int outputs = 42;
    int inputs = 3 * Runs.GROUP;
    float[] weights = new float[outputs * inputs];
    for (int i = 0; i < weights.length; i++) {
      int row = i / inputs;
      weights[i] =
          switch (row % 6) {
            case 0 -> 1 + (i % Runs.LENGTH == 0 ? row / 6f : 0);
            case 1 -> -3;
            case 2 -> random.nextBoolean() ? 1 : -1;
            case 3 -> i % Runs.LENGTH <= row / 6 ? 1 : 0.0045f;
            case 4 -> (float) random.nextGaussian() * 1e-24f;
            default -> (float) random.nextGaussian() * 1e6f;
          };
    }
    float[] x = new float[2 * weights.length];
    for (int i = 0; i < x.length; i++) {
      x[i] = i < weights.length ? weights[i] : -weights[i - weights.length];
    }
    try (Device device = Kind.INT8_IN_JAVA.open(1)) {
      float[] y = multiply(device, x, load(device, weights, outputs, weights.length));
      long largest = 0;
      for (int i = 0; i < y.length; i++) {
        int output = i % outputs * inputs;
        int row = i / outputs * inputs;
        float weightStep = Runs.weightStep(weights, output, inputs / Runs.GROUP);
        float total = 0;
        for (int run = 0; run < inputs; run += Runs.LENGTH) {
          float step = Runs.inputStep(x, row + run);
          long sum = 0;
          for (int k = run; k < run + Runs.LENGTH; k++) {
            sum += steps(x[row + k], step) * steps(weights[output + k], weightStep);
          }
          largest = Math.max(largest, Math.abs(sum));
          total = Math.fma((float) sum, step, total);
        }
        assertEquals(total * weightStep, y[i], 0);
      }
      assertTrue(largest > 31_000, "the largest sum was only " + largest);
    }
  }

  /** Without VNNI, the processor adds pairs of products in 16 bits, which these would overflow. */
  @ParameterizedTest
  @EnumSource
  void theLargestSumsDoNotSaturate(Kind kind) {
    int side = 256;
    float[] signs = new float[side * side];
    for (int i = 0; i < signs.length; i++) {
      signs[i] = i < side ? 1 : i < 2 * side ? -1 : random.nextBoolean() ? 1 : -1;
    }
    try (Device device = kind.open(1)) {
      float[] y = multiply(device, signs, load(device, signs, side, signs.length));
      double[] exact = exact(signs, signs, side);
      for (int i = 0; i < y.length; i++) {
        assertEquals(exact[i], y[i], 0.03 * Math.abs(exact[i]) + 0.01);
      }
    }
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void oneDnnServesInt8() {
    try (Device device = new CpuDevice(1, DataType.INT8)) {
      assertEquals("cpu (1 thread, oneDNN)", device.name());
    }
  }

  /** Plain AVX2 has no packed matmul, so this is the one test of its descriptors there. */
  @Test
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void oneDnnMultipliesFactorsInEitherOrder() {
    int rows = 3;
    int depth = 8;
    int columns = 5;
    MemorySegment a = Multiplier.allocate((long) rows * depth);
    MemorySegment b = Multiplier.allocate((long) depth * columns);
    MemorySegment c = Multiplier.allocate((long) rows * columns * Integer.BYTES);
    for (MemorySegment factor : List.of(a, b)) {
      for (int i = 0; i < factor.byteSize(); i++) {
        factor.set(JAVA_BYTE, i, (byte) random.nextInt(60));
      }
    }
    try (var multiplier = new Multiplier(OneDnn.get().orElseThrow())) {
      for (Order left : List.of(Order.BY_ROWS, Order.BY_COLUMNS)) {
        for (Order right : List.of(Order.BY_ROWS, Order.BY_COLUMNS)) {
          var problem = new Problem(Method.INT8_MATMUL, rows, depth, columns, left, right);
          multiplier.multiply(problem, a, b, c);
          for (int i = 0; i < rows * columns; i++) {
            double sum =
                Bf16ProductTest.dot(problem, i, j -> a.get(JAVA_BYTE, j), j -> b.get(JAVA_BYTE, j));
            assertEquals(sum, c.getAtIndex(JAVA_INT, i));
          }
        }
      }
    }
  }

  private static long steps(float value, float step) {
    return (long) Math.rint((double) value * (1 / step));
  }

  @ParameterizedTest
  @EnumSource
  void productsAreCloseToPlainLoops(Kind kind) {
    for (int trial = 0; trial < 12; trial++) {
      int rows = random.nextInt(1, trial < 10 ? 20 : 150);
      int inputs = random.nextInt(32, 300);
      int outputs = random.nextInt(32, trial < 8 ? 300 : 2500);
      boolean relu = trial % 2 == 0;
      boolean accumulate = trial % 3 == 0;
      float[] x = normal(rows * inputs);
      float[] weights = normal(outputs * inputs);
      float[] bias = normal(outputs);
      float[] old = normal(rows * outputs);
      try (Device device = kind.open(2)) {
        Matrix held = load(device, weights, outputs, random.nextInt(1, weights.length));
        Matrix y = matrix(device, old, outputs);
        device.run(
            new Matmul.Forward(
                matrix(device, x, inputs),
                held,
                matrix(device, bias, outputs),
                relu,
                y,
                accumulate));
        float[] found = device.readFloats(y);
        double[] exact = exact(x, weights, inputs);
        double squares = 0;
        for (int i = 0; i < found.length; i++) {
          double sum = exact[i] + bias[i % outputs] + (accumulate ? old[i] : 0);
          squares += Math.pow(found[i] - (relu ? Math.max(0, sum) : sum), 2);
        }
        double relative = Math.sqrt(squares / found.length / inputs);
        assertTrue(relative < kind.error, "off by " + relative);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = "BF16_FASTEST", mode = EnumSource.Mode.EXCLUDE)
  void neitherThreadsNorNeighboursChangeABit(Kind kind) {
    int rows = 200;
    int inputs = 72;
    int outputs = 290;
    float[] weights = normal(outputs * inputs);
    float[] x = normal(rows * inputs);
    Arrays.fill(x, 7 * inputs, 8 * inputs, 0);
    x[9 * inputs + 5] = Float.NaN;
    try (Device one = kind.open(1);
        Device three = kind.open(3)) {
      float[] together = multiply(three, x, load(three, weights, outputs, weights.length));
      Matrix held = load(one, weights, outputs, 1000);
      for (int row = 0; row < rows; row++) {
        assertArrayEquals(
            multiply(one, Arrays.copyOfRange(x, row * inputs, (row + 1) * inputs), held),
            Arrays.copyOfRange(together, row * outputs, (row + 1) * outputs));
      }
      assertEquals(0, together[7 * outputs], 0);
      assertTrue(Float.isNaN(together[9 * outputs]));
    }
  }

  @ParameterizedTest
  @EnumSource
  void idleRowsAreLeftOut(Kind kind) {
    try (Device device = kind.open(1)) {
      Matrix held = load(device, normal(40 * 40), 40, 1600);
      float[] x = normal(7 * 40);
      float[] expected = multiply(device, x, held);
      Arrays.fill(expected, 0, 40, 0);
      Arrays.fill(expected, 4 * 40, 5 * 40, 0);
      Matrix ids = device.allocate(DataType.I32, 1, 7);
      device.write(ids, new int[] {-1, 0, 3, 3, -1, 1, 2});
      float reordering = kind == Kind.BF16_FASTEST ? 1e-4f : 0;
      device.sparingIdleRows(
          ids, () -> assertArrayEquals(expected, multiply(device, x, held), reordering));
    }
  }

  @ParameterizedTest
  @EnumSource
  void weightsTakeFewBytesAndCanStillBeReadAndWritten(Kind kind) {
    try (Device device = kind.open(1)) {
      float[] weights = normal(128 * 256);
      Matrix held = load(device, weights, 128, 5000);
      assertTrue(device.memory().peak() < 1.1 * weights.length * device.productPrecision().bytes());
      float[] x = normal(256);
      float[] before = multiply(device, x, held);
      assertArrayEquals(weights, device.readFloats(held), 0.06f);
      assertArrayEquals(before, multiply(device, x, held));

      device.write(held.rows(5, 1), new float[256]);
      assertEquals(0, multiply(device, x, held)[5]);
      held.buffer().close();
      assertEquals(0, device.memory().used());
    }
  }

  private float[] normal(int count) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (float) random.nextGaussian();
    }
    return values;
  }

  private static Matrix load(Device device, float[] values, int rows, int chunk) {
    Matrix weights = device.allocateWeights(rows, values.length / rows);
    for (int first = 0; first < values.length; first += chunk) {
      int end = Math.min(values.length, first + chunk);
      device.write(
          weights.reshape(1, values.length).columns(first, end - first),
          Arrays.copyOfRange(values, first, end));
    }
    return weights;
  }

  private static Matrix matrix(Device device, float[] values, int columns) {
    Matrix matrix = device.allocate(F32, values.length / columns, columns);
    device.write(matrix, values);
    return matrix;
  }

  private static float[] multiply(Device device, float[] x, Matrix weights) {
    Matrix input = matrix(device, x, weights.columns());
    Matrix y = device.allocate(F32, input.rows(), weights.rows());
    device.run(new Matmul.Forward(input, weights, null, false, y, false));
    float[] values = device.readFloats(y);
    input.buffer().close();
    y.buffer().close();
    return values;
  }

  private static double[] exact(float[] x, float[] weights, int inputs) {
    int outputs = weights.length / inputs;
    double[] y = new double[x.length / inputs * outputs];
    for (int i = 0; i < y.length; i++) {
      for (int k = 0; k < inputs; k++) {
        y[i] += (double) x[i / outputs * inputs + k] * weights[i % outputs * inputs + k];
      }
    }
    return y;
  }
}
