package trellis.kernels.cpu.runtime;

import static jdk.incubator.vector.FloatVector.fromArray;
import static jdk.incubator.vector.VectorOperators.ADD;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.MAX;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.INTS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.Arrays;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/**
 * Rounds rows to small integers, in runs whose dot products fit 16 bits.
 *
 * <p>A dot product is at most the product of its vectors' norms. So a run of inputs is scaled to a
 * norm of 167 at most, and a run of weights to 196: then no sum can pass 32,732, whatever the
 * values. A group is two runs, side by side in the halves of ints.
 */
public final class Runs {
  public static final int LENGTH = 64;
  public static final int GROUP = 2 * LENGTH;

  /** Rounding moves each element by a half at most, and so a run by 4. */
  private static final float SLACK = 4.01f;

  private static final float INPUT_NORM = 167 - SLACK;
  private static final float WEIGHT_NORM = 196 - SLACK;

  /** Smaller values' squares could underflow, and so escape the norm. */
  private static final float SMALLEST_STEP = 1e-18f;

  /** Adding this rounds to an integer, and leaves that in the low bits. */
  private static final float ROUNDER = 0x1.8p23f;

  private Runs() {}

  static int groups(int elements) {
    return Math.ceilDiv(elements, GROUP);
  }

  /** Copies a row to the start of an array, and fills its last group up with zeros. */
  static float[] padded(float[] x, int at, int n, Scratch scratch) {
    float[] row = scratch.floats(3, groups(n) * GROUP);
    System.arraycopy(x, at, row, 0, n);
    Arrays.fill(row, n, groups(n) * GROUP, 0);
    return row;
  }

  /** What 1 stands for in a run of inputs. */
  public static float inputStep(float[] x, int at) {
    return Math.max(norm(x, at) / INPUT_NORM, SMALLEST_STEP);
  }

  /** What 1 stands for in a row of weights, which must also fit bytes. */
  public static float weightStep(float[] x, int at, int groups) {
    float step = Math.max(largest(x, at, groups * GROUP) / Byte.MAX_VALUE, SMALLEST_STEP);
    for (int run = 0; run < 2 * groups; run++) {
      step = Math.max(step, norm(x, at + run * LENGTH) / WEIGHT_NORM);
    }
    return step;
  }

  private static float norm(float[] x, int at) {
    return (float) Math.sqrt(Spans.dot(x, at, x, at, LENGTH));
  }

  private static float largest(float[] x, int at, int n) {
    IntVector bits = IntVector.zero(INTS); // Magnitudes are in the order of their bits.
    for (int i = 0; i < n; i += LANES) {
      bits = bits.max(fromArray(FLOATS, x, at + i).reinterpretAsInts().and(Integer.MAX_VALUE));
    }
    return Float.intBitsToFloat(bits.reduceLanes(MAX));
  }

  /**
   * Rounds a group to {@link #LENGTH} pairs of shorts, its first run in their low halves.
   *
   * @return the sum of the pairs, as a pair
   */
  static int round(float[] x, int at, float lowStep, float highStep, int[] pairs, int pairsAt) {
    FloatVector lowFactor = FloatVector.broadcast(FLOATS, 1 / lowStep);
    FloatVector highFactor = FloatVector.broadcast(FLOATS, 1 / highStep);
    FloatVector rounder = FloatVector.broadcast(FLOATS, ROUNDER);
    IntVector lows = IntVector.zero(INTS);
    IntVector highs = lows;
    for (int i = 0; i < LENGTH; i += LANES) {
      IntVector low = fromArray(FLOATS, x, at + i).fma(lowFactor, rounder).reinterpretAsInts();
      IntVector high =
          fromArray(FLOATS, x, at + LENGTH + i)
              .fma(highFactor, rounder)
              .reinterpretAsInts()
              .lanewise(LSHL, Short.SIZE);
      low.and(0xffff).or(high).intoArray(pairs, pairsAt + i);
      lows = lows.add(low);
      highs = highs.add(high);
    }
    return (lows.reduceLanes(ADD) & 0xffff) | highs.reduceLanes(ADD);
  }
}
