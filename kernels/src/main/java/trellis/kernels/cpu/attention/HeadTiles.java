package trellis.kernels.cpu.attention;

import static jdk.incubator.vector.FloatVector.broadcast;
import static jdk.incubator.vector.FloatVector.fromArray;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;
import static trellis.kernels.cpu.vector.Simd.WIDE;

import jdk.incubator.vector.FloatVector;

/**
 * The products of one attention head, which are too small to repay packing. Each call keeps some
 * rows of its result in registers, and rows after {@code last} repeat that one.
 */
final class HeadTiles {
  static final int ROWS = 8;

  /** The most rows and columns that {@link #weightedSums} takes at once. */
  static final int SUMMED_ROWS = WIDE ? 8 : 4;

  static final int COLUMNS = 2 * LANES;

  private HeadTiles() {}

  /** {@code c = a b}, where b is dense [depth, LANES] and c is dense [ROWS, LANES]. */
  static void dots(
      int last, int depth, float[] a, int aAt, int aStride, float[] b, float[] c, int cAt) {
    int a1 = aAt + Math.min(1, last) * aStride;
    int a2 = aAt + Math.min(2, last) * aStride;
    int a3 = aAt + Math.min(3, last) * aStride;
    int a4 = aAt + Math.min(4, last) * aStride;
    int a5 = aAt + Math.min(5, last) * aStride;
    int a6 = aAt + Math.min(6, last) * aStride;
    int a7 = aAt + Math.min(7, last) * aStride;
    FloatVector c0 = FloatVector.zero(FLOATS);
    FloatVector c1 = c0;
    FloatVector c2 = c0;
    FloatVector c3 = c0;
    FloatVector c4 = c0;
    FloatVector c5 = c0;
    FloatVector c6 = c0;
    FloatVector c7 = c0;
    for (int k = 0; k < depth; k++) {
      FloatVector x = fromArray(FLOATS, b, k * LANES);
      c0 = broadcast(FLOATS, a[aAt + k]).fma(x, c0);
      c1 = broadcast(FLOATS, a[a1 + k]).fma(x, c1);
      c2 = broadcast(FLOATS, a[a2 + k]).fma(x, c2);
      c3 = broadcast(FLOATS, a[a3 + k]).fma(x, c3);
      c4 = broadcast(FLOATS, a[a4 + k]).fma(x, c4);
      c5 = broadcast(FLOATS, a[a5 + k]).fma(x, c5);
      c6 = broadcast(FLOATS, a[a6 + k]).fma(x, c6);
      c7 = broadcast(FLOATS, a[a7 + k]).fma(x, c7);
    }
    c0.intoArray(c, cAt);
    c1.intoArray(c, cAt + LANES);
    c2.intoArray(c, cAt + 2 * LANES);
    c3.intoArray(c, cAt + 3 * LANES);
    c4.intoArray(c, cAt + 4 * LANES);
    c5.intoArray(c, cAt + 5 * LANES);
    c6.intoArray(c, cAt + 6 * LANES);
    c7.intoArray(c, cAt + 7 * LANES);
  }

  /**
   * {@code c = a b}, plus the old c if {@code accumulate}. Element (i, k) of a lies at {@code aAt +
   * i * aStride + k * aStep}.
   *
   * @param right the distance to the second vector of columns, or 0 to repeat the first
   */
  static void weightedSums(
      int last,
      int right,
      int depth,
      float[] a,
      int aAt,
      int aStride,
      int aStep,
      float[] b,
      int bAt,
      int bStride,
      float[] c,
      int cAt,
      int cStride,
      boolean accumulate) {
    int row1 = Math.min(1, last);
    int row2 = Math.min(2, last);
    int row3 = Math.min(3, last);
    int row4 = Math.min(4, last);
    int row5 = Math.min(5, last);
    int row6 = Math.min(6, last);
    int row7 = Math.min(7, last);
    FloatVector zero = FloatVector.zero(FLOATS);
    FloatVector c0 = zero,
        c1 = zero,
        c2 = zero,
        c3 = zero,
        c4 = zero,
        c5 = zero,
        c6 = zero,
        c7 = zero;
    FloatVector d0 = zero,
        d1 = zero,
        d2 = zero,
        d3 = zero,
        d4 = zero,
        d5 = zero,
        d6 = zero,
        d7 = zero;
    for (int k = 0; k < depth; k++) {
      int column = aAt + k * aStep;
      FloatVector x = fromArray(FLOATS, b, bAt + k * bStride);
      FloatVector y = fromArray(FLOATS, b, bAt + k * bStride + right);
      FloatVector weight = broadcast(FLOATS, a[column]);
      c0 = weight.fma(x, c0);
      d0 = weight.fma(y, d0);
      weight = broadcast(FLOATS, a[column + row1 * aStride]);
      c1 = weight.fma(x, c1);
      d1 = weight.fma(y, d1);
      weight = broadcast(FLOATS, a[column + row2 * aStride]);
      c2 = weight.fma(x, c2);
      d2 = weight.fma(y, d2);
      weight = broadcast(FLOATS, a[column + row3 * aStride]);
      c3 = weight.fma(x, c3);
      d3 = weight.fma(y, d3);
      if (WIDE) {
        weight = broadcast(FLOATS, a[column + row4 * aStride]);
        c4 = weight.fma(x, c4);
        d4 = weight.fma(y, d4);
        weight = broadcast(FLOATS, a[column + row5 * aStride]);
        c5 = weight.fma(x, c5);
        d5 = weight.fma(y, d5);
        weight = broadcast(FLOATS, a[column + row6 * aStride]);
        c6 = weight.fma(x, c6);
        d6 = weight.fma(y, d6);
        weight = broadcast(FLOATS, a[column + row7 * aStride]);
        c7 = weight.fma(x, c7);
        d7 = weight.fma(y, d7);
      }
    }
    if (accumulate) {
      c0 = c0.add(fromArray(FLOATS, c, cAt));
      d0 = d0.add(fromArray(FLOATS, c, cAt + right));
      c1 = c1.add(fromArray(FLOATS, c, cAt + row1 * cStride));
      d1 = d1.add(fromArray(FLOATS, c, cAt + row1 * cStride + right));
      c2 = c2.add(fromArray(FLOATS, c, cAt + row2 * cStride));
      d2 = d2.add(fromArray(FLOATS, c, cAt + row2 * cStride + right));
      c3 = c3.add(fromArray(FLOATS, c, cAt + row3 * cStride));
      d3 = d3.add(fromArray(FLOATS, c, cAt + row3 * cStride + right));
      if (WIDE) {
        c4 = c4.add(fromArray(FLOATS, c, cAt + row4 * cStride));
        d4 = d4.add(fromArray(FLOATS, c, cAt + row4 * cStride + right));
        c5 = c5.add(fromArray(FLOATS, c, cAt + row5 * cStride));
        d5 = d5.add(fromArray(FLOATS, c, cAt + row5 * cStride + right));
        c6 = c6.add(fromArray(FLOATS, c, cAt + row6 * cStride));
        d6 = d6.add(fromArray(FLOATS, c, cAt + row6 * cStride + right));
        c7 = c7.add(fromArray(FLOATS, c, cAt + row7 * cStride));
        d7 = d7.add(fromArray(FLOATS, c, cAt + row7 * cStride + right));
      }
    }
    c0.intoArray(c, cAt);
    d0.intoArray(c, cAt + right);
    c1.intoArray(c, cAt + row1 * cStride);
    d1.intoArray(c, cAt + row1 * cStride + right);
    c2.intoArray(c, cAt + row2 * cStride);
    d2.intoArray(c, cAt + row2 * cStride + right);
    c3.intoArray(c, cAt + row3 * cStride);
    d3.intoArray(c, cAt + row3 * cStride + right);
    if (WIDE) {
      c4.intoArray(c, cAt + row4 * cStride);
      d4.intoArray(c, cAt + row4 * cStride + right);
      c5.intoArray(c, cAt + row5 * cStride);
      d5.intoArray(c, cAt + row5 * cStride + right);
      c6.intoArray(c, cAt + row6 * cStride);
      d6.intoArray(c, cAt + row6 * cStride + right);
      c7.intoArray(c, cAt + row7 * cStride);
      d7.intoArray(c, cAt + row7 * cStride + right);
    }
  }
}
