package trellis.kernels.cpu.matmul;

import static jdk.incubator.vector.FloatVector.broadcast;
import static jdk.incubator.vector.FloatVector.fromArray;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;
import static trellis.kernels.cpu.vector.Simd.WIDE;

import jdk.incubator.vector.FloatVector;

/**
 * The innermost kernel of matrix products: a tile of the result stays in registers while a strip of
 * A and a panel of B stream past.
 *
 * <p>It is six rows by four vectors where there are 32 vector registers (AVX-512, NEON), and by two
 * where there are 16 (AVX2). The JIT drops the unused half. Nothing is factored into helpers, since
 * a vector that crosses a call is allocated.
 */
public final class Tile {
  public static final int ROWS = 6;
  public static final int COLUMNS = (WIDE ? 4 : 2) * LANES;

  /**
   * Whether a row of A may have gaps. The JIT must then check each index, which the twelve products
   * of a narrow tile cannot hide: they run a quarter faster without.
   */
  static final boolean TAKES_ANY_STEP = WIDE;

  private Tile() {}

  /**
   * {@code c = start + a b}, adding in order of depth. Fewer rows than a whole tile's are computed
   * by repeating the last.
   *
   * @param b a panel [depth, COLUMNS]
   */
  public static void multiply(
      int rows,
      int depth,
      float[] a,
      int aAt,
      int aStride,
      int aStep,
      float[] b,
      int bAt,
      float[] start,
      int startAt,
      int startStride,
      float[] c,
      int cAt,
      int cStride) {
    int row1 = Math.min(1, rows - 1);
    int row2 = Math.min(2, rows - 1);
    int row3 = Math.min(3, rows - 1);
    int row4 = Math.min(4, rows - 1);
    int row5 = Math.min(5, rows - 1);
    int at = startAt;
    FloatVector c00 = fromArray(FLOATS, start, at);
    FloatVector c01 = fromArray(FLOATS, start, at + LANES);
    FloatVector c02 = WIDE ? fromArray(FLOATS, start, at + 2 * LANES) : c00;
    FloatVector c03 = WIDE ? fromArray(FLOATS, start, at + 3 * LANES) : c00;
    at = startAt + row1 * startStride;
    FloatVector c10 = fromArray(FLOATS, start, at);
    FloatVector c11 = fromArray(FLOATS, start, at + LANES);
    FloatVector c12 = WIDE ? fromArray(FLOATS, start, at + 2 * LANES) : c10;
    FloatVector c13 = WIDE ? fromArray(FLOATS, start, at + 3 * LANES) : c10;
    at = startAt + row2 * startStride;
    FloatVector c20 = fromArray(FLOATS, start, at);
    FloatVector c21 = fromArray(FLOATS, start, at + LANES);
    FloatVector c22 = WIDE ? fromArray(FLOATS, start, at + 2 * LANES) : c20;
    FloatVector c23 = WIDE ? fromArray(FLOATS, start, at + 3 * LANES) : c20;
    at = startAt + row3 * startStride;
    FloatVector c30 = fromArray(FLOATS, start, at);
    FloatVector c31 = fromArray(FLOATS, start, at + LANES);
    FloatVector c32 = WIDE ? fromArray(FLOATS, start, at + 2 * LANES) : c30;
    FloatVector c33 = WIDE ? fromArray(FLOATS, start, at + 3 * LANES) : c30;
    at = startAt + row4 * startStride;
    FloatVector c40 = fromArray(FLOATS, start, at);
    FloatVector c41 = fromArray(FLOATS, start, at + LANES);
    FloatVector c42 = WIDE ? fromArray(FLOATS, start, at + 2 * LANES) : c40;
    FloatVector c43 = WIDE ? fromArray(FLOATS, start, at + 3 * LANES) : c40;
    at = startAt + row5 * startStride;
    FloatVector c50 = fromArray(FLOATS, start, at);
    FloatVector c51 = fromArray(FLOATS, start, at + LANES);
    FloatVector c52 = WIDE ? fromArray(FLOATS, start, at + 2 * LANES) : c50;
    FloatVector c53 = WIDE ? fromArray(FLOATS, start, at + 3 * LANES) : c50;
    int a1 = row1 * aStride;
    int a2 = row2 * aStride;
    int a3 = row3 * aStride;
    int a4 = row4 * aStride;
    int a5 = row5 * aStride;
    for (int k = 0; k < depth; k++) {
      int column = aAt + (TAKES_ANY_STEP ? k * aStep : k);
      FloatVector b0 = fromArray(FLOATS, b, bAt + k * COLUMNS);
      FloatVector b1 = fromArray(FLOATS, b, bAt + k * COLUMNS + LANES);
      FloatVector b2 = WIDE ? fromArray(FLOATS, b, bAt + k * COLUMNS + 2 * LANES) : b0;
      FloatVector b3 = WIDE ? fromArray(FLOATS, b, bAt + k * COLUMNS + 3 * LANES) : b0;
      FloatVector x = broadcast(FLOATS, a[column]);
      c00 = x.fma(b0, c00);
      c01 = x.fma(b1, c01);
      c02 = WIDE ? x.fma(b2, c02) : c02;
      c03 = WIDE ? x.fma(b3, c03) : c03;
      x = broadcast(FLOATS, a[column + a1]);
      c10 = x.fma(b0, c10);
      c11 = x.fma(b1, c11);
      c12 = WIDE ? x.fma(b2, c12) : c12;
      c13 = WIDE ? x.fma(b3, c13) : c13;
      x = broadcast(FLOATS, a[column + a2]);
      c20 = x.fma(b0, c20);
      c21 = x.fma(b1, c21);
      c22 = WIDE ? x.fma(b2, c22) : c22;
      c23 = WIDE ? x.fma(b3, c23) : c23;
      x = broadcast(FLOATS, a[column + a3]);
      c30 = x.fma(b0, c30);
      c31 = x.fma(b1, c31);
      c32 = WIDE ? x.fma(b2, c32) : c32;
      c33 = WIDE ? x.fma(b3, c33) : c33;
      x = broadcast(FLOATS, a[column + a4]);
      c40 = x.fma(b0, c40);
      c41 = x.fma(b1, c41);
      c42 = WIDE ? x.fma(b2, c42) : c42;
      c43 = WIDE ? x.fma(b3, c43) : c43;
      x = broadcast(FLOATS, a[column + a5]);
      c50 = x.fma(b0, c50);
      c51 = x.fma(b1, c51);
      c52 = WIDE ? x.fma(b2, c52) : c52;
      c53 = WIDE ? x.fma(b3, c53) : c53;
    }
    at = cAt;
    c00.intoArray(c, at);
    c01.intoArray(c, at + LANES);
    if (WIDE) {
      c02.intoArray(c, at + 2 * LANES);
      c03.intoArray(c, at + 3 * LANES);
    }
    at = cAt + row1 * cStride;
    c10.intoArray(c, at);
    c11.intoArray(c, at + LANES);
    if (WIDE) {
      c12.intoArray(c, at + 2 * LANES);
      c13.intoArray(c, at + 3 * LANES);
    }
    at = cAt + row2 * cStride;
    c20.intoArray(c, at);
    c21.intoArray(c, at + LANES);
    if (WIDE) {
      c22.intoArray(c, at + 2 * LANES);
      c23.intoArray(c, at + 3 * LANES);
    }
    at = cAt + row3 * cStride;
    c30.intoArray(c, at);
    c31.intoArray(c, at + LANES);
    if (WIDE) {
      c32.intoArray(c, at + 2 * LANES);
      c33.intoArray(c, at + 3 * LANES);
    }
    at = cAt + row4 * cStride;
    c40.intoArray(c, at);
    c41.intoArray(c, at + LANES);
    if (WIDE) {
      c42.intoArray(c, at + 2 * LANES);
      c43.intoArray(c, at + 3 * LANES);
    }
    at = cAt + row5 * cStride;
    c50.intoArray(c, at);
    c51.intoArray(c, at + LANES);
    if (WIDE) {
      c52.intoArray(c, at + 2 * LANES);
      c53.intoArray(c, at + 3 * LANES);
    }
  }
}
