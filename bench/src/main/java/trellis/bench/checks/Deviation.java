package trellis.bench.checks;

/**
 * How far a result lies from the exact one.
 *
 * @param norm the relative error over all elements
 * @param largest the error of the worst element, which is at {@code row} and {@code column}
 * @param peak the largest exact magnitude
 */
public record Deviation(double norm, double largest, int row, int column, double peak) {
  /** Errors are measured against at least {@code floor} an element, and NaN is infinitely wrong. */
  public static Deviation of(double[][] actual, double[][] exact, double floor) {
    double errors = 0;
    double squares = 0;
    double largest = 0;
    double peak = 0;
    int worstRow = 0;
    int worstColumn = 0;
    long count = 0;
    for (int r = 0; r < exact.length; r++) {
      for (int c = 0; c < exact[r].length; c++, count++) {
        double miss = Math.abs(actual[r][c] - exact[r][c]);
        miss = Double.isNaN(miss) ? Double.POSITIVE_INFINITY : miss;
        errors += miss * miss;
        squares += exact[r][c] * exact[r][c];
        peak = Math.max(peak, Math.abs(exact[r][c]));
        if (miss > largest) {
          largest = miss;
          worstRow = r;
          worstColumn = c;
        }
      }
    }
    squares = Math.max(squares, floor * floor * count);
    // With one key the gradients of Q and K are zeros, and the error is then taken as absolute.
    double norm = Math.sqrt(errors / (squares > 1e-20 ? squares : Math.max(1, count)));
    return new Deviation(norm, largest, worstRow, worstColumn, peak);
  }
}
