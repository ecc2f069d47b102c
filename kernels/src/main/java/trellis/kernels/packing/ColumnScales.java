package trellis.kernels.packing;

import trellis.kernels.TensorSource;

/**
 * Evens out the columns of a matrix before it is rounded. A column is divided by its scale, and the
 * input that meets it is multiplied by the same, so the product stays. Otherwise one large column
 * would set the step for all its neighbours.
 */
public final class ColumnScales {
  private static final int STRETCHES = 16, STRETCH_ROWS = 64;
  private static final double SMALLEST = 1.0 / 64;

  private ColumnScales() {}

  /**
   * Each column's root mean square, to some power, in a sample of rows that count equally. The
   * scales are exact in BF16.
   */
  public static float[] of(TensorSource from, double power) {
    int n = from.columns();
    float[] squares = new float[n];
    float[] values = new float[Math.min(STRETCH_ROWS, from.rows()) * n];
    int step = Math.max(STRETCH_ROWS, Math.ceilDiv(from.rows(), STRETCHES));
    int counted = 0;
    for (int first = 0; first < from.rows(); first += step) {
      int rows = Math.min(STRETCH_ROWS, from.rows() - first);
      from.read(first * n, rows * n, values);
      for (int row = 0; row < rows; row++) {
        counted += addSquares(values, row * n, squares) ? 1 : 0;
      }
    }
    float[] scales = new float[n];
    for (int i = 0; i < n; i++) {
      double size = counted == 0 ? 1 : Math.sqrt(squares[i] / counted);
      scales[i] = GroupRounding.toBf16((float) StrictMath.pow(Math.max(size, SMALLEST), power));
    }
    return scales;
  }

  /** Adds a row's squares over their mean, unless it has no finite size. */
  private static boolean addSquares(float[] values, int at, float[] squares) {
    float total = 0;
    for (int i = 0; i < squares.length; i++) {
      total += values[at + i] * values[at + i];
    }
    float factor = squares.length / total;
    if (!(factor > 0 && factor < Float.POSITIVE_INFINITY)) {
      return false;
    }
    for (int i = 0; i < squares.length; i++) {
      squares[i] += values[at + i] * values[at + i] * factor;
    }
    return true;
  }
}
