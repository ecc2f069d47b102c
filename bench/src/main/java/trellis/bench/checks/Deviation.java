package trellis.bench.checks;

/**
 * How far a result lies from the exact one. NaN is infinitely far.
 *
 * @param norm the root mean square of the elements' errors, each relative to its scale
 * @param largest the worst of those errors, which is at {@code row} and {@code column}
 * @param rows how many rows have a scale
 */
public record Deviation(double norm, double largest, int row, int column, int rows) {
  public static final Deviation NONE = new Deviation(0, 0, 0, 0, 0);

  public static Deviation of(double[][] actual, Exact exact) {
    double squares = 0;
    double largest = 0;
    int worstRow = 0;
    int worstColumn = 0;
    int rows = 0;
    long count = 0;
    for (int r = 0; r < actual.length; r++) {
      long before = count;
      for (int c = 0; c < actual[r].length; c++) {
        double right = exact.values()[r][c];
        double scale = Math.max(exact.scales()[r][c], Math.abs(right));
        double error = actual[r][c] == right ? 0 : Math.abs(actual[r][c] - right) / scale;
        error = Double.isNaN(error) ? Double.POSITIVE_INFINITY : error;
        squares += error * error;
        count += scale > 0 ? 1 : 0;
        if (error > largest) {
          largest = error;
          worstRow = r;
          worstColumn = c;
        }
      }
      rows += count > before ? 1 : 0;
    }
    return new Deviation(
        Math.sqrt(squares / Math.max(1, count)), largest, worstRow, worstColumn, rows);
  }

  /** The larger errors of two, at no place. */
  public Deviation worse(Deviation other) {
    return new Deviation(Math.max(norm, other.norm), Math.max(largest, other.largest), 0, 0, 0);
  }

  public Deviation times(double factor) {
    return new Deviation(factor * norm, factor * largest, row, column, rows);
  }
}
