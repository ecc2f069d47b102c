package trellis.kernels.cpu.runtime;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.I2F;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.INTS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;

/**
 * The innermost kernels of int8 products. They multiply in 16-bit lanes, twice as many as floats
 * have, and the limits of {@link Runs} keep their sums exact.
 *
 * <p>A short of a panel is {@code 256 right + left + 128}, for the weights of two outputs. A shift
 * gives the right one. The left one is never unpacked: sums wrap around, so the right one's share
 * and the 128's can be taken out of a run's sum afterwards.
 */
final class Int8Tile {
  /** With more, the JIT spills sums from AVX2's registers. */
  static final int ROWS = 4;

  static final int COLUMNS = 2 * LANES;

  /** The ints of a panel in one group. */
  static final int PANEL_GROUP = Runs.LENGTH * LANES;

  private Int8Tile() {}

  /** Where a run's sum starts so that the 128's cancel, for a pair of sums of inputs. */
  static int start(int inputSums) {
    return (-128 * inputSums & 0xffff) | -128 * (inputSums & 0xffff0000);
  }

  /**
   * Multiplies a strip by a panel.
   *
   * @param starts [groups, ROWS] of {@link #start}, from {@code strip} on
   * @param pairs [groups, ROWS, run's length], from as many runs on
   * @param sums receives [groups, ROWS, COLUMNS] pairs, with its rows {@code stride} apart
   */
  static void multiply(
      int groups,
      int[] starts,
      int[] pairs,
      int strip,
      int[] panel,
      int panelAt,
      int[] sums,
      int sumsAt,
      int stride) {
    for (int group = 0; group < groups; group++) {
      int first = strip + group * ROWS;
      ShortVector left0 = IntVector.broadcast(INTS, starts[first]).reinterpretAsShorts();
      ShortVector left1 = IntVector.broadcast(INTS, starts[first + 1]).reinterpretAsShorts();
      ShortVector left2 = IntVector.broadcast(INTS, starts[first + 2]).reinterpretAsShorts();
      ShortVector left3 = IntVector.broadcast(INTS, starts[first + 3]).reinterpretAsShorts();
      ShortVector right0 = IntVector.zero(INTS).reinterpretAsShorts();
      ShortVector right1 = right0;
      ShortVector right2 = right0;
      ShortVector right3 = right0;
      int inputs = first * Runs.LENGTH;
      int weights = panelAt + group * PANEL_GROUP;
      for (int k = 0; k < Runs.LENGTH; k++) {
        ShortVector both =
            IntVector.fromArray(INTS, panel, weights + k * LANES).reinterpretAsShorts();
        ShortVector right = both.lanewise(ASHR, 8);
        ShortVector x = IntVector.broadcast(INTS, pairs[inputs + k]).reinterpretAsShorts();
        left0 = left0.add(x.mul(both));
        right0 = right0.add(x.mul(right));
        x = IntVector.broadcast(INTS, pairs[inputs + k + Runs.LENGTH]).reinterpretAsShorts();
        left1 = left1.add(x.mul(both));
        right1 = right1.add(x.mul(right));
        x = IntVector.broadcast(INTS, pairs[inputs + k + 2 * Runs.LENGTH]).reinterpretAsShorts();
        left2 = left2.add(x.mul(both));
        right2 = right2.add(x.mul(right));
        x = IntVector.broadcast(INTS, pairs[inputs + k + 3 * Runs.LENGTH]).reinterpretAsShorts();
        left3 = left3.add(x.mul(both));
        right3 = right3.add(x.mul(right));
      }
      int at = sumsAt + group * ROWS * stride;
      left0.sub(right0.lanewise(LSHL, 8)).reinterpretAsInts().intoArray(sums, at);
      right0.reinterpretAsInts().intoArray(sums, at + LANES);
      at += stride;
      left1.sub(right1.lanewise(LSHL, 8)).reinterpretAsInts().intoArray(sums, at);
      right1.reinterpretAsInts().intoArray(sums, at + LANES);
      at += stride;
      left2.sub(right2.lanewise(LSHL, 8)).reinterpretAsInts().intoArray(sums, at);
      right2.reinterpretAsInts().intoArray(sums, at + LANES);
      at += stride;
      left3.sub(right3.lanewise(LSHL, 8)).reinterpretAsInts().intoArray(sums, at);
      right3.reinterpretAsInts().intoArray(sums, at + LANES);
    }
  }

  /** The same for one row of a strip, to which {@code row} and {@code sumsAt} point. */
  static void multiplyRow(
      int groups,
      int[] starts,
      int[] pairs,
      int row,
      int[] panel,
      int panelAt,
      int[] sums,
      int sumsAt,
      int stride) {
    for (int group = 0; group < groups; group++) {
      int first = row + group * ROWS;
      ShortVector lefts = IntVector.broadcast(INTS, starts[first]).reinterpretAsShorts();
      ShortVector rights = IntVector.zero(INTS).reinterpretAsShorts();
      int inputs = first * Runs.LENGTH;
      int weights = panelAt + group * PANEL_GROUP;
      for (int k = 0; k < Runs.LENGTH; k++) {
        ShortVector both =
            IntVector.fromArray(INTS, panel, weights + k * LANES).reinterpretAsShorts();
        ShortVector x = IntVector.broadcast(INTS, pairs[inputs + k]).reinterpretAsShorts();
        lefts = lefts.add(x.mul(both));
        rights = rights.add(x.mul(both.lanewise(ASHR, 8)));
      }
      int at = sumsAt + group * ROWS * stride;
      lefts.sub(rights.lanewise(LSHL, 8)).reinterpretAsInts().intoArray(sums, at);
      rights.reinterpretAsInts().intoArray(sums, at + LANES);
    }
  }

  /** {@code to = from} plus each of n pairs of sums times their runs' steps; n is whole vectors. */
  static void addSums(
      int[] sums, int at, float lowStep, float highStep, float[] from, float[] to, int n) {
    FloatVector lowFactor = FloatVector.broadcast(FLOATS, lowStep * 0x1p-16f);
    FloatVector highFactor = FloatVector.broadcast(FLOATS, highStep);
    for (int i = 0; i < n; i += LANES) {
      IntVector pair = IntVector.fromArray(INTS, sums, at + i);
      var low = (FloatVector) pair.lanewise(LSHL, Short.SIZE).convert(I2F, 0);
      var high = (FloatVector) pair.lanewise(ASHR, Short.SIZE).convert(I2F, 0);
      high.fma(highFactor, low.fma(lowFactor, FloatVector.fromArray(FLOATS, from, i)))
          .intoArray(to, i);
    }
  }
}
