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
import org.junit.jupiter.params.provider.ValueSource;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.PackedMatrix;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.matmul.Arithmetic;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.onednn.Multiplier;
import trellis.kernels.cpu.onednn.OneDnn;
import trellis.kernels.cpu.onednn.Problem;
import trellis.kernels.cpu.onednn.Problem.Order;
import trellis.kernels.testing.ArraySource;

class NarrowWeightsTest {
  /** Where oneDNN does not suit the host, both kinds are Java's. */
  enum Kind {
    INT4_IN_JAVA(WeightType.INT4, false, 0.1),
    INT4_FASTEST(WeightType.INT4, true, 0.1),
    INT8_IN_JAVA(WeightType.INT8, false, 0.024),
    INT8_FASTEST(WeightType.INT8, true, 0.024),
    BF16_IN_JAVA(WeightType.BF16, false, 0.003),
    BF16_FASTEST(WeightType.BF16, true, 0.003);

    final WeightType type;
    final boolean fastest;
    final double error;

    Kind(WeightType type, boolean fastest, double error) {
      this.type = type;
      this.fastest = fastest;
      this.error = error;
    }

    Device open(int threads) {
      return new CpuDevice(threads, type, fastest ? Arithmetic.fastest(type) : Arithmetic.IN_JAVA);
    }
  }

  private final SplittableRandom random = new SplittableRandom(1);

  /**
   * Without VNNI, the processor adds pairs of products in 16 bits. Rows that the conditioner turns
   * into all the largest values would overflow those: a single value is spread so.
   */
  @ParameterizedTest
  @EnumSource
  void theLargestSumsDoNotSaturate(Kind kind) {
    int side = 64;
    float[] weights = new float[side * side];
    float[] x = new float[2 * side * side];
    for (int i = 0; i < side; i++) {
      weights[i * side + i] = 1;
      x[i * side + i] = 1;
      x[(side + i) * side + i] = -1;
    }
    try (Device device = kind.open(1)) {
      float[] y = multiply(device, x, load(device, weights, side));
      double[] exact = exact(x, weights, side);
      for (int i = 0; i < y.length; i++) {
        assertEquals(
            exact[i], y[i], kind.type == WeightType.INT4 ? 0.12 : 0.03 * Math.abs(exact[i]) + 0.01);
      }
    }
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void oneDnnServesInt8() {
    try (Device device = new CpuDevice(1, WeightType.INT8)) {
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
        PackedMatrix held = load(device, weights, outputs);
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
      float[] together = multiply(three, x, load(three, weights, outputs));
      PackedMatrix held = load(one, weights, outputs);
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
      PackedMatrix held = load(device, normal(40 * 40), 40);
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
  void weightsTakeFewBytes(Kind kind) {
    try (Device device = kind.open(1)) {
      float[] weights = normal(128 * 256);
      PackedMatrix held = load(device, weights, 128);
      assertTrue(device.memory().peak() < weights.length * (kind.type.bits() + 1.3) / Byte.SIZE);
      held.storage().close();
      assertEquals(0, device.memory().used());
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {40, 200})
  void rowsOfMostlyZerosAreCloseToPlainLoopsWhateverTheirNeighbours(int outputs) {
    int inputs = 1030;
    int[] nonZeros = {0, 1, 17, inputs, 128, 129, 50};
    float[] x = new float[nonZeros.length * inputs];
    for (int row = 0; row < nonZeros.length; row++) {
      for (int i = 0; i < nonZeros[row]; i++) {
        x[row * inputs + inputs - 1 - i * 7 % inputs] = (float) random.nextGaussian();
      }
    }
    float[] weights = normal(outputs * inputs);
    double[] exact = exact(x, weights, inputs);
    try (Device device = Kind.INT8_FASTEST.open(2)) {
      PackedMatrix held = load(device, weights, outputs);
      float[] together = multiply(device, x, held);
      for (int row = 0; row < nonZeros.length; row++) {
        float[] alone =
            multiply(device, Arrays.copyOfRange(x, row * inputs, (row + 1) * inputs), held);
        assertArrayEquals(Arrays.copyOfRange(together, row * outputs, (row + 1) * outputs), alone);
        double errors = 0;
        double squares = 0;
        for (int i = 0; i < outputs; i++) {
          errors += Math.pow(alone[i] - exact[row * outputs + i], 2);
          squares += Math.pow(exact[row * outputs + i], 2);
        }
        assertTrue(Math.sqrt(errors) <= Kind.INT8_FASTEST.error * Math.sqrt(squares), "row " + row);
      }
    }
  }

  private float[] normal(int count) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (float) random.nextGaussian();
    }
    return values;
  }

  private static PackedMatrix load(Device device, float[] values, int rows) {
    return (PackedMatrix) device.pack(new ArraySource(rows, values), device.weightType());
  }

  private static Matrix matrix(Device device, float[] values, int columns) {
    Matrix matrix = device.allocate(F32, values.length / columns, columns);
    device.write(matrix, values);
    return matrix;
  }

  private static float[] multiply(Device device, float[] x, PackedMatrix weights) {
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
