package trellis.kernels.cpu.matmul;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static jdk.incubator.vector.FloatVector.fromArray;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.SplittableRandom;
import jdk.incubator.vector.FloatVector;
import trellis.kernels.TensorSource;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Simd;
import trellis.kernels.cpu.vector.Spans;
import trellis.kernels.packing.ColumnScales;

/**
 * Changes rows of inputs and of weights so that they round well, and keeps their dot products. It
 * applies {@link ColumnScales} with random signs, and then a Hadamard transform, which spreads each
 * value over 16 vectors' worth. A language model has a few inputs that are hundreds of times the
 * rest, which would otherwise round to nothing.
 */
final class Conditioner {
  /** Rows are padded to a multiple of this. */
  static final int UNIT = 64;

  /** The transform multiplies dot products by this. */
  private static final int GAIN = 16 * LANES;

  private static final FloatVector SIGNS_1 = signs(1),
      SIGNS_2 = signs(2),
      SIGNS_4 = signs(4),
      SIGNS_8 = signs(8);

  private final int columns;
  private final float[] ofInputs;
  private final float[] ofWeights;

  /** Reads what {@link #store} wrote. */
  Conditioner(MemorySegment stored, int columns) {
    this.columns = columns;
    ofInputs = stored.asSlice(0, bytes(columns)).toArray(JAVA_FLOAT);
    ofWeights = new float[ofInputs.length];
    for (int i = 0; i < columns; i++) {
      ofWeights[i] = 1 / (GAIN * ofInputs[i]);
    }
  }

  static int depth(int columns) {
    return Math.ceilDiv(columns, UNIT) * UNIT;
  }

  static long bytes(int columns) {
    return (long) depth(columns) * Float.BYTES;
  }

  /** Chooses the scales for a matrix, and writes them to the start of a segment. */
  static Conditioner store(TensorSource from, double power, MemorySegment to) {
    float[] scales = ColumnScales.of(from, power);
    // Without signs, inputs that are all alike, as after a ReLU, would gather in one place.
    var random = new SplittableRandom(1);
    for (int i = 0; i < scales.length; i++) {
      to.setAtIndex(JAVA_FLOAT, i, random.nextBoolean() ? scales[i] : -scales[i]);
    }
    return new Conditioner(to, from.columns());
  }

  /** Returns scratch array 3, which starts with the padded row. */
  float[] inputs(float[] x, int at, Scratch scratch) {
    return apply(x, at, ofInputs, scratch);
  }

  /** The same for a row of weights. */
  float[] weights(float[] x, int at, Scratch scratch) {
    return apply(x, at, ofWeights, scratch);
  }

  private float[] apply(float[] x, int at, float[] factors, Scratch scratch) {
    int depth = factors.length;
    float[] row = scratch.floats(3, depth);
    Spans.multiply(x, at, factors, 0, row, 0, columns);
    Arrays.fill(row, columns, depth, 0);
    mixLanes(row, depth);
    mixFours(row, depth, 4 * LANES, LANES);
    mixFours(row, depth / 4, LANES, depth / 4);
    return row;
  }

  /** Undoes {@link #weights}, and overwrites the row. */
  void restore(float[] row, float[] to, int at) {
    int depth = ofInputs.length;
    mixFours(row, depth / 4, LANES, depth / 4);
    mixFours(row, depth, 4 * LANES, LANES);
    mixLanes(row, depth);
    Spans.multiply(row, 0, ofInputs, 0, to, at, columns);
  }

  private static FloatVector signs(int distance) {
    float[] signs = new float[LANES];
    for (int lane = 0; lane < LANES; lane++) {
      signs[lane] = (lane & distance) == 0 ? 1 : -1;
    }
    return fromArray(FLOATS, signs, 0);
  }

  private static void mixLanes(float[] x, int n) {
    for (int i = 0; i < n; i += LANES) {
      FloatVector v = fromArray(FLOATS, x, i);
      v = v.fma(SIGNS_1, v.rearrange(Simd.SWAP_1));
      v = LANES > 2 ? v.fma(SIGNS_2, v.rearrange(Simd.SWAP_2)) : v;
      v = LANES > 4 ? v.fma(SIGNS_4, v.rearrange(Simd.SWAP_4)) : v;
      v = LANES > 8 ? v.fma(SIGNS_8, v.rearrange(Simd.SWAP_8)) : v;
      v.intoArray(x, i);
    }
  }

  /** Mixes each four vectors that lie a distance apart, and start at a multiple of a step. */
  private static void mixFours(float[] x, int end, int step, int distance) {
    for (int i = 0; i < end; i += step) {
      FloatVector a = fromArray(FLOATS, x, i);
      FloatVector b = fromArray(FLOATS, x, i + distance);
      FloatVector c = fromArray(FLOATS, x, i + 2 * distance);
      FloatVector d = fromArray(FLOATS, x, i + 3 * distance);
      a.add(b).add(c.add(d)).intoArray(x, i);
      a.sub(b).add(c.sub(d)).intoArray(x, i + distance);
      a.add(b).sub(c.add(d)).intoArray(x, i + 2 * distance);
      a.sub(b).sub(c.sub(d)).intoArray(x, i + 3 * distance);
    }
  }
}
