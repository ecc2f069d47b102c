package trellis.bench.checks;

import java.util.Arrays;

/**
 * A result in f64, with the size against which each element's error is measured.
 *
 * <p>An element is a sum, and rounding spoils it in proportion to its terms, however much those
 * cancel. With their size as its scale, a small row counts as much as a large one.
 *
 * @param scales 0 where the result must be exactly right, as in rows of filler
 */
@SuppressWarnings("ArrayRecordComponent")
public record Exact(double[][] values, double[][] scales) {
  /** With each row's root mean square as its scale. */
  public static Exact byRows(double[][] values) {
    double[][] scales = new double[values.length][values[0].length];
    for (int row = 0; row < values.length; row++) {
      double squares = Arrays.stream(values[row]).map(x -> x * x).sum();
      Arrays.fill(scales[row], Math.sqrt(squares / values[row].length));
    }
    return new Exact(values, scales);
  }
}
