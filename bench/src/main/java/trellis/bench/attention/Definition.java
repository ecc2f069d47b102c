package trellis.bench.attention;

import java.util.Arrays;

/** What an attention computes, for the oracle. By default it is the standard one. */
interface Definition {
  Definition STANDARD = new Definition() {};

  /**
   * Some rows of one head of a sequence.
   *
   * @param first the sequence's first row in its batch
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Rows(int head, int heads, int first, int[] positions, double[][] values) {}

  /**
   * A head's scores [queries, keys + 1], whose last column is the sink. Hidden ones are minus
   * infinity.
   *
   * @param kept multiplies each weight
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Scores(double[][] values, double[][] slopes, double[][] kept) {}

  /** Whether scores go through a softmax, or are the weights themselves. */
  default boolean normalizes() {
    return true;
  }

  default double[][] changed(boolean areKeys, Rows rows) {
    return rows.values();
  }

  /** The gradient of some rows, given that of the changed ones. */
  default double[][] pulledBack(boolean areKeys, Rows rows, double[][] gradient) {
    return gradient;
  }

  /**
   * Changes scaled dot products [queries, keys + 1], perhaps in place.
   *
   * @param seen how many keys the mask leaves to each query
   */
  default Scores scores(Rows queries, int[] seen, double[][] dots) {
    double[][] ones = new double[dots.length][];
    double[] row = new double[dots.length == 0 ? 0 : dots[0].length];
    Arrays.fill(row, 1);
    Arrays.fill(ones, row);
    for (int i = 0; i < dots.length; i++) {
      Arrays.fill(dots[i], seen[i], row.length, Double.NEGATIVE_INFINITY);
    }
    return new Scores(dots, ones, ones);
  }
}
