package trellis.kernels.cpu;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static trellis.kernels.DataType.F32;
import static trellis.kernels.cpu.onednn.Problem.Order.BY_ROWS;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Test;
import trellis.kernels.Device;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.matmul.Arithmetic;
import trellis.kernels.cpu.matmul.Bf16;
import trellis.kernels.cpu.onednn.Multiplier;
import trellis.kernels.cpu.onednn.Problem;
import trellis.kernels.cpu.vector.Scratch;

/** Whole numbers up to 8 are exact in BF16, and so are their sums in F32, in any order. */
class Bf16ProductTest {
  @Test
  void tilesAreCutAndFinishedRightly() {
    requireF32sResults(new Arithmetic(_ -> Optional.empty(), Bf16ProductTest::multiplyInLoops));
  }

  @Test
  void oneDnnGivesTheSame() {
    Arithmetic fastest = Arithmetic.fastest(WeightType.BF16);
    assumeTrue(fastest.training() != null, "this processor has no BF16 products");
    requireF32sResults(fastest);
  }

  @Test
  void roundingIsToNearestEven() {
    float[] kinds = {1 + 0x1p-8f, 1 + 0x3p-8f, -1 - 0x1.1p-8f, Float.MAX_VALUE, 0, Float.NaN};
    float[] expected = {1, 1 + 0x1p-6f, -1 - 0x1p-7f, Float.POSITIVE_INFINITY, 0, Float.NaN};
    kinds[5] = Float.intBitsToFloat(0x7fffffff); // A carry would turn this NaN into zero.
    float[] values = new float[7 * kinds.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = kinds[i % kinds.length];
    }
    MemorySegment to = Multiplier.allocate(128).fill((byte) 1);
    Bf16.write(values, 0, values.length, 64, to, 0, new Scratch());
    for (int i = 0; i < 64; i++) {
      assertEquals(i < values.length ? expected[i % kinds.length] : 0, element(to, i));
    }
  }

  private static void requireF32sResults(Arithmetic arithmetic) {
    try (Device plain = new CpuDevice(1);
        Device narrow = new CpuDevice(2, WeightType.BF16, arithmetic)) {
      // The large one comes first, and leaves its values in the padding of the others.
      for (int[] shape : new int[][] {{270, 70, 300}, {33, 260, 5}, {47, 1, 31}}) {
        List<float[]> expected = products(plain, shape[0], shape[1], shape[2]);
        List<float[]> found = products(narrow, shape[0], shape[1], shape[2]);
        for (int i = 0; i < expected.size(); i++) {
          assertArrayEquals(expected.get(i), found.get(i), 0, "result " + i);
        }
      }
      Matrix x = narrow.allocate(F32, 32, 1);
      Matrix weight = narrow.allocate(F32, 1, 1);
      Matrix y = narrow.allocate(F32, 32, 1);
      narrow.write(x.rows(0, 1), new float[] {1.001f});
      narrow.write(weight, new float[] {1.001f});
      narrow.run(new Matmul.Forward(x, weight, null, false, y, false));
      assertTrue(narrow.readFloats(y)[0] == 1, "the factors were not rounded");
    }
  }

  private static List<float[]> products(Device device, int rows, int inputs, int outputs) {
    var random = new SplittableRandom(rows);
    Matrix x = view(device, rows, inputs, random);
    Matrix weights = view(device, outputs, inputs, random);
    Matrix bias = view(device, 1, outputs, random);
    Matrix dy = view(device, rows, outputs, random);
    List<Matrix> results = new ArrayList<>();
    for (boolean flag : new boolean[] {false, true}) {
      Matrix y = view(device, rows, outputs, random);
      Matrix dx = view(device, rows, inputs, random);
      Matrix dWeights = view(device, outputs, inputs, random);
      Matrix dBias = view(device, 1, outputs, random);
      device.run(new Matmul.Forward(x, weights, flag ? bias : null, flag, y, flag));
      device.run(
          flag
              ? new Matmul.InputGradient(dy, weights, dx, true)
              : new Matmul.InputGradientThroughRelu(dy, weights, x, dx));
      device.run(new Matmul.WeightGradient(dy, x, dWeights, dBias, flag));
      results.addAll(List.of(y, dx, dWeights, dBias));
    }
    return results.stream().map(device::readFloats).toList();
  }

  /** Of a wider matrix, so that its rows have gaps. */
  private static Matrix view(Device device, int rows, int columns, SplittableRandom random) {
    Matrix whole = device.allocate(F32, rows, columns + 3);
    float[] values = new float[(int) whole.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = random.nextInt(-8, 9);
    }
    device.write(whole, values);
    return whole.columns(2, columns);
  }

  private static void multiplyInLoops(
      Problem tile, MemorySegment a, MemorySegment b, MemorySegment c, Scratch unused) {
    for (int i = 0; i < tile.rows() * tile.columns(); i++) {
      c.setAtIndex(JAVA_FLOAT, i, (float) dot(tile, i, j -> element(a, j), j -> element(b, j)));
    }
  }

  /** An element of a problem's result, from its factors' elements as they are stored. */
  static double dot(Problem of, int index, IntToDoubleFunction a, IntToDoubleFunction b) {
    int row = index / of.columns();
    int column = index % of.columns();
    double sum = 0;
    for (int k = 0; k < of.depth(); k++) {
      int left = of.left() == BY_ROWS ? row * of.depth() + k : k * of.rows() + row;
      int right = of.right() == BY_ROWS ? k * of.columns() + column : column * of.depth() + k;
      sum += a.applyAsDouble(left) * b.applyAsDouble(right);
    }
    return sum;
  }

  private static float element(MemorySegment values, int index) {
    return Float.intBitsToFloat(values.getAtIndex(JAVA_SHORT, index) << 16);
  }
}
