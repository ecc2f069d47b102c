package trellis.kernels;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Attention by its definition. Row r of the queries sees the rows {@code visible[r]} of the keys.
 *
 * @param rule turns dot products into scores; null to divide by the root of the head's size
 */
@SuppressWarnings("ArrayRecordComponent")
record AttentionOracle(int[][] visible, int heads, Rule rule) {
  /** The gradients of the operands, and of the scores as [row][head][n]. */
  record Gradients(double[][] q, double[][] k, double[][] v, double[][][] scores) {}

  interface Rule {
    /** The score of a row's n-th key, or minus infinity if it is hidden after all. */
    double score(double dot, int row, int head, int n);
  }

  AttentionOracle(int[][] visible, int heads) {
    this(visible, heads, null);
  }

  /** For packed queries, with filler up to {@code rows}. */
  static AttentionOracle of(
      int rows, int[] queryLengths, int[] keyStarts, int[] keyLengths, int heads, boolean causal) {
    int[][] visible = new int[rows][0];
    int row = 0;
    for (int s = 0; s < queryLengths.length; s++) {
      for (int j = 0; j < queryLengths[s]; j++) {
        int seen = keyLengths[s] - (causal ? queryLengths[s] - 1 - j : 0);
        visible[row++] = IntStream.range(keyStarts[s], keyStarts[s] + seen).toArray();
      }
    }
    return new AttentionOracle(visible, heads);
  }

  /** The score that a {@link Scoring} describes, for a key so far ahead of its query. */
  static double score(Scoring scoring, double[] bias, int size, double dot, int ahead) {
    if (scoring.window() > 0 && Math.abs(ahead) >= scoring.window()) {
      return Double.NEGATIVE_INFINITY;
    }
    double score = scoring.scale() == 0 ? dot / Math.sqrt(size) : dot * scoring.scale();
    if (scoring.softCap() > 0) {
      score = scoring.softCap() * Math.tanh(score / scoring.softCap());
    }
    return score + (scoring.buckets() == null ? 0 : bias[scoring.buckets().of(ahead)]);
  }

  double[][] forward(double[][] q, double[][] k, double[][] v) {
    int group = q[0].length / k[0].length;
    int valueSize = v[0].length * group / heads;
    double[][] out = new double[q.length][heads * valueSize];
    for (int row = 0; row < q.length; row++) {
      for (int head = 0; head < heads; head++) {
        double[] p = weights(dots(q[row], k, row, head), row, head, q[0].length / heads);
        for (int n = 0; n < p.length; n++) {
          addScaled(p[n], v[visible[row][n]], head / group, out[row], head, valueSize);
        }
      }
    }
    return out;
  }

  Gradients backward(double[][] q, double[][] k, double[][] v, double[][] dOut) {
    int size = q[0].length / heads;
    int group = q[0].length / k[0].length;
    var d =
        new Gradients(
            new double[q.length][q[0].length],
            new double[k.length][k[0].length],
            new double[k.length][v[0].length],
            new double[q.length][heads][]);
    for (int row = 0; row < q.length; row++) {
      for (int head = 0; head < heads; head++) {
        double[] dots = dots(q[row], k, row, head);
        double[] p = weights(dots, row, head, size);
        double[] dP = dots(dOut[row], v, row, head);
        double mean = Grid.dot(p, dP);
        d.scores[row][head] = new double[p.length];
        for (int n = 0; n < p.length; n++) {
          if (p[n] == 0) {
            continue;
          }
          int key = visible[row][n];
          d.scores[row][head][n] = p[n] * (dP[n] - mean);
          double h = 1e-4;
          double rise =
              score(dots[n] + h, row, head, n, size) - score(dots[n] - h, row, head, n, size);
          double dDot = d.scores[row][head][n] * rise / (2 * h);
          addScaled(dDot, k[key], head / group, d.q[row], head, size);
          addScaled(dDot, q[row], head, d.k[key], head / group, size);
          addScaled(p[n], dOut[row], head, d.v[key], head / group, dOut[0].length / heads);
        }
      }
    }
    return d;
  }

  private double score(double dot, int row, int head, int n, int size) {
    return rule == null ? dot / Math.sqrt(size) : rule.score(dot, row, head, n);
  }

  private double[] weights(double[] dots, int row, int head, int size) {
    double[] scores =
        IntStream.range(0, dots.length)
            .mapToDouble(n -> score(dots[n], row, head, n, size))
            .toArray();
    boolean seesAny = Arrays.stream(scores).anyMatch(s -> s != Double.NEGATIVE_INFINITY);
    return seesAny ? Grid.softmax(scores) : new double[scores.length];
  }

  /** One head of a query's row, with that head of each of its keys' rows. */
  private double[] dots(double[] x, double[][] others, int row, int head) {
    int size = x.length / heads;
    int keyFrom = head / (x.length / others[0].length) * size;
    double[] dots = new double[visible[row].length];
    for (int n = 0; n < dots.length; n++) {
      for (int c = 0; c < size; c++) {
        dots[n] += x[head * size + c] * others[visible[row][n]][keyFrom + c];
      }
    }
    return dots;
  }

  private static void addScaled(
      double factor, double[] x, int fromHead, double[] sum, int toHead, int size) {
    for (int c = 0; c < size; c++) {
      sum[toHead * size + c] += factor * x[fromHead * size + c];
    }
  }
}
