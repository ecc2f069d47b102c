package trellis.kernels.cpu.matmul;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static jdk.incubator.vector.FloatVector.broadcast;
import static jdk.incubator.vector.FloatVector.fromArray;
import static jdk.incubator.vector.VectorOperators.I2F;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.MAX;
import static jdk.incubator.vector.VectorOperators.XOR;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.INTS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.lang.foreign.MemorySegment;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.onednn.Multiplier;
import trellis.kernels.cpu.onednn.OneDnn;
import trellis.kernels.cpu.onednn.Problem;
import trellis.kernels.cpu.onednn.Problem.Order;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Simd;

/**
 * Bytes with a step for each row. Inputs are unsigned, so 128 is added to each, and its share is
 * taken out of the sums. A dot product does not mind the order of its terms, so an int holds one
 * value from each quarter of a row, which needs no shuffle. Rows come padded, from a {@link
 * Conditioner}.
 *
 * @param saturates whether the processor adds each pair of products in 16 bits, as those without
 *     VNNI do. Two neighbouring weights then add up to 128 at most, so that any inputs fit
 */
record Int8Encoding(Method method, boolean saturates) implements DnnlEncoding {
  /** Adding this rounds to an integer, and leaves that plus 128 in the low byte. */
  private static final float ROUNDER = 0x1.8p23f + 128;

  private static final int ROUNDER_BITS = Float.floatToRawIntBits(0x1.8p23f);
  private static final int SIGNS = 0x80808080;

  /** Its inverse is still finite. */
  private static final float SMALLEST_STEP = 1e-30f;

  /** Tries the largest product, to see whether it saturates. */
  static Int8Encoding probe(OneDnn dnnl, Method method) {
    int side = 64;
    MemorySegment x = Multiplier.allocate(side).fill((byte) 255);
    MemorySegment weights =
        Multiplier.allocate(dnnl.packing(method, side, side).bytes()).fill(Byte.MAX_VALUE);
    MemorySegment sums = Multiplier.allocate((long) side * Integer.BYTES);
    try (var multiplier = new Multiplier(dnnl)) {
      multiplier.multiply(
          new Problem(method, 1, side, side, Order.BY_ROWS, Order.PACKED), x, weights, sums);
    }
    return new Int8Encoding(method, sums.get(JAVA_INT, 0) != side * 255 * Byte.MAX_VALUE);
  }

  @Override
  public float encode(
      float[] x,
      int at,
      int n,
      int depth,
      boolean weights,
      MemorySegment to,
      long offset,
      Scratch scratch) {
    int quarter = depth / 4;
    float largest = largest(x, at, quarter, weights && saturates ? 1 : 0);
    float step = Math.max(largest / Byte.MAX_VALUE, SMALLEST_STEP);
    int[] words = scratch.ints(0, quarter);
    round(x, at, quarter, 1 / step, weights ? SIGNS : 0, words);
    MemorySegment.copy(words, 0, to, JAVA_INT, offset, quarter);
    return step;
  }

  /** The step with which a padded row's largest value is so many steps. */
  static float stepOf(float[] row, int depth, int reach) {
    return Math.max(largest(row, 0, depth / 4, 0) / reach, SMALLEST_STEP);
  }

  /** The greatest magnitude of a value, or of one plus {@code paired} times its neighbour. */
  private static float largest(float[] x, int at, int quarter, float paired) {
    FloatVector share = broadcast(FLOATS, paired);
    IntVector bits = IntVector.zero(INTS); // Magnitudes are in the order of their bits.
    for (int half = at; half < at + 4 * quarter; half += 2 * quarter) {
      for (int i = 0; i < quarter; i += LANES) {
        FloatVector a = fromArray(FLOATS, x, half + i);
        FloatVector b = fromArray(FLOATS, x, half + quarter + i);
        IntVector single = a.abs().reinterpretAsInts().max(b.abs().reinterpretAsInts());
        bits = bits.max(single.max(b.fma(share, a).abs().reinterpretAsInts()));
      }
    }
    return Float.intBitsToFloat(bits.reduceLanes(MAX));
  }

  private static void round(float[] x, int at, int quarter, float scale, int flip, int[] words) {
    FloatVector factor = broadcast(FLOATS, scale);
    FloatVector rounder = broadcast(FLOATS, ROUNDER);
    // The shifts drop the rounder's own bits from all but the first two.
    int excess = ROUNDER_BITS + (ROUNDER_BITS << Byte.SIZE);
    for (int i = 0; i < quarter; i += LANES) {
      IntVector word = IntVector.zero(INTS);
      for (int part = 3; part >= 0; part--) {
        FloatVector values = fromArray(FLOATS, x, at + part * quarter + i);
        word = word.lanewise(LSHL, Byte.SIZE).add(values.fma(factor, rounder).reinterpretAsInts());
      }
      word.sub(excess).lanewise(XOR, flip).intoArray(words, i);
    }
  }

  @Override
  public int placeOf(int column, int depth) {
    int quarter = depth / 4;
    return column % quarter * 4 + column / quarter;
  }

  @Override
  public float decodeWeight(MemorySegment weights, long offset) {
    return weights.get(JAVA_BYTE, offset);
  }

  @Override
  public void finish(
      LiveRows product,
      int live,
      float step,
      BlockedWeights.Block block,
      MemorySegment sums,
      long offset,
      Scratch scratch) {
    int n = block.columnsIn(product);
    int[] row = scratch.ints(0, n);
    MemorySegment.copy(sums, JAVA_INT, offset, row, 0, n);
    finish(product, live, step, block, row, block.sumsOfZeros());
  }

  /** The same for sums in an array, and what they would be for an input of zeros. */
  static void finish(
      LiveRows product,
      int live,
      float step,
      BlockedWeights.Block block,
      int[] sums,
      int[] ofZeros) {
    int n = block.columnsIn(product);
    int column = block.first();
    float[] y = product.y().data();
    int startAt = product.startAt(live, column);
    int at = product.yAt(live, column);
    scale(sums, ofZeros, block.steps(), step, product.startData(), startAt, y, at, n);
    product.rectify(live, column, n);
  }

  private static void scale(
      int[] sums,
      int[] ofZeros,
      float[] steps,
      float step,
      float[] start,
      int startAt,
      float[] y,
      int at,
      int n) {
    FloatVector factor = broadcast(FLOATS, step);
    int i = 0;
    for (; i < Simd.whole(n); i += LANES) {
      IntVector sum = IntVector.fromArray(INTS, sums, i).sub(IntVector.fromArray(INTS, ofZeros, i));
      ((FloatVector) sum.convert(I2F, 0))
          .mul(fromArray(FLOATS, steps, i))
          .fma(factor, fromArray(FLOATS, start, startAt + i))
          .intoArray(y, at + i);
    }
    for (; i < n; i++) {
      y[at + i] = Math.fma((sums[i] - ofZeros[i]) * steps[i], step, start[startAt + i]);
    }
  }
}
