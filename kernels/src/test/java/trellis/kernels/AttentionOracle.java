package trellis.kernels;

import java.util.stream.IntStream;

/**
 * Attention by its definition. Row r of the queries sees the rows {@code visible[r]} of the keys.
 */
@SuppressWarnings("ArrayRecordComponent")
record AttentionOracle(int[][] visible, int heads) {
  record Gradients(double[][] q, double[][] k, double[][] v) {}

  /** For packed queries, with filler up to {@code rows}. */
  static AttentionOracle of(
      int rows, int[] queryLengths, int[] keyStarts, int[] keyLengths, int heads, boolean causal) {
    int[][] visible = new int[rows][0];
    int row = 0;
    for (int s = 0; s < queryLengths.length; s++) {
      for (int j = 0; j < queryLengths[s]; j++) {
        int seen = causal ? Math.min(j + 1, keyLengths[s]) : keyLengths[s];
        visible[row++] = IntStream.range(keyStarts[s], keyStarts[s] + seen).toArray();
      }
    }
    return new AttentionOracle(visible, heads);
  }

  double[][] forward(double[][] q, double[][] k, double[][] v) {
    int size = q[0].length / heads;
    double[][] out = new double[q.length][q[0].length];
    for (int row = 0; row < q.length; row++) {
      for (int from = 0; from < heads * size; from += size) {
        int keyFrom = keyColumn(from, size, q[row], k);
        double[] p = Grid.softmax(dots(q[row], k, visible[row], from, size, 1 / Math.sqrt(size)));
        for (int j = 0; j < p.length; j++) {
          addScaled(p[j], v[visible[row][j]], keyFrom, out[row], from, size);
        }
      }
    }
    return out;
  }

  Gradients backward(double[][] q, double[][] k, double[][] v, double[][] dOut) {
    int width = q[0].length;
    int size = width / heads;
    var d =
        new Gradients(
            new double[q.length][width],
            new double[k.length][k[0].length],
            new double[k.length][k[0].length]);
    for (int row = 0; row < q.length; row++) {
      for (int from = 0; from < width; from += size) {
        int keyFrom = keyColumn(from, size, q[row], k);
        double[] p = Grid.softmax(dots(q[row], k, visible[row], from, size, 1 / Math.sqrt(size)));
        double[] dP = dots(dOut[row], v, visible[row], from, size, 1);
        double mean = Grid.dot(p, dP);
        for (int j = 0; j < p.length; j++) {
          int key = visible[row][j];
          double dScore = p[j] * (dP[j] - mean) / Math.sqrt(size);
          addScaled(dScore, k[key], keyFrom, d.q[row], from, size);
          addScaled(dScore, q[row], from, d.k[key], keyFrom, size);
          addScaled(p[j], dOut[row], from, d.v[key], keyFrom, size);
        }
      }
    }
    return d;
  }

  private static double[] dots(
      double[] x, double[][] others, int[] rows, int from, int size, double scale) {
    int keyFrom = keyColumn(from, size, x, others);
    double[] dots = new double[rows.length];
    for (int j = 0; j < rows.length; j++) {
      for (int c = 0; c < size; c++) {
        dots[j] += scale * x[from + c] * others[rows[j]][keyFrom + c];
      }
    }
    return dots;
  }

  /** Where the keys of the query head at some column start. */
  private static int keyColumn(int from, int size, double[] query, double[][] keys) {
    return from / size / (query.length / keys[0].length) * size;
  }

  private static void addScaled(
      double factor, double[] x, int from, double[] sum, int to, int size) {
    for (int c = 0; c < size; c++) {
      sum[to + c] += factor * x[from + c];
    }
  }
}
