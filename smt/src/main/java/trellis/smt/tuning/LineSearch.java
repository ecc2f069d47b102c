package trellis.smt.tuning;

import it.unimi.dsi.fastutil.doubles.DoubleArrayList;
import it.unimi.dsi.fastutil.doubles.DoubleArrays;
import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.Arrays;
import java.util.List;
import trellis.text.scoring.CorpusMetric;

/** Och's (2003) exact search for the best step along a direction. It serves one thread. */
final class LineSearch {
  /** A step along a direction, and the metric's value there. */
  record Optimum(double step, double value) {}

  /** Corners closer than this are one, since only rounding could lie between them. */
  private static final double NARROWEST = 1e-7;

  private final List<Pool> pools;
  private final CorpusMetric metric;
  private final double[][] intercepts;

  // The upper envelope of one sentence: each line's place by slope, and where it takes over.
  private final int[] lines;
  private final double[] takesOver;

  // Every sentence's corners: the step, and then the sentence, the old best and the new.
  private final DoubleArrayList cornerSteps = new DoubleArrayList();
  private final IntArrayList cornerChanges = new IntArrayList();

  LineSearch(List<Pool> pools, CorpusMetric metric) {
    this.pools = pools;
    this.metric = metric;
    intercepts = pools.stream().map(pool -> new double[pool.size()]).toArray(double[][]::new);
    lines = new int[pools.stream().mapToInt(Pool::size).max().orElse(0)];
    takesOver = new double[lines.length];
  }

  /** Makes some weights the origin of later searches, and returns the metric's value there. */
  double moveTo(double[] weights) {
    var totals = new long[metric.width()];
    for (int s = 0; s < intercepts.length; s++) {
      Pool pool = pools.get(s);
      double[] scores = intercepts[s];
      int best = 0;
      for (int h = 0; h < scores.length; h++) {
        scores[h] = pool.dot(h, weights);
        best = scores[h] > scores[best] ? h : best;
      }
      pool.count(best, 1, totals);
    }
    return metric.value(totals);
  }

  /**
   * The best step from {@code low} to {@code high}: the middle of its interval, if that is short.
   */
  Optimum search(Direction direction, double low, double high) {
    var totals = new long[metric.width()];
    cornerSteps.clear();
    cornerChanges.clear();
    for (int s = 0; s < intercepts.length; s++) {
      int[] order = direction.order[s];
      int size = envelope(order, direction.slopes[s], intercepts[s]);
      int k = 1;
      while (k < size && takesOver[k] <= low) {
        k++;
      }
      pools.get(s).count(order[lines[k - 1]], 1, totals);
      for (; k < size && takesOver[k] < high; k++) {
        cornerSteps.add(takesOver[k]);
        cornerChanges.add(s);
        cornerChanges.add(order[lines[k - 1]]);
        cornerChanges.add(order[lines[k]]);
      }
    }
    return sweep(totals, low, high);
  }

  private int envelope(int[] order, double[] slopes, double[] scores) {
    int size = 0;
    for (int k = 0; k < order.length; k++) {
      double intercept = scores[order[k]];
      if (size > 0 && slopes[lines[size - 1]] == slopes[k]) {
        if (intercept <= scores[order[lines[size - 1]]]) {
          continue;
        }
        size--;
      }
      double crossing = Double.NEGATIVE_INFINITY;
      for (; size > 0; size--) {
        int top = lines[size - 1];
        crossing = (scores[order[top]] - intercept) / (slopes[k] - slopes[top]);
        if (crossing > takesOver[size - 1]) {
          break;
        }
      }
      lines[size] = k;
      takesOver[size++] = crossing;
    }
    return size;
  }

  private Optimum sweep(long[] totals, double low, double high) {
    var corners = new int[cornerSteps.size()];
    Arrays.setAll(corners, c -> c);
    DoubleArrays.radixSortIndirect(corners, cornerSteps.elements(), 0, corners.length, false);
    var best = new Optimum(0, Double.NEGATIVE_INFINITY);
    double from = low;
    for (int k = 0; k <= corners.length; k++) {
      double to = k < corners.length ? cornerSteps.getDouble(corners[k]) : high;
      if (to - from > NARROWEST) {
        double value = metric.value(totals);
        if (value > best.value()) {
          // In a long interval, go 1 past the corner nearer the origin.
          best =
              new Optimum(
                  Math.clamp((from + to) / 2, Math.min(0, to - 1), Math.max(0, from + 1)), value);
        }
      }
      if (k < corners.length) {
        Pool pool = pools.get(cornerChanges.getInt(3 * corners[k]));
        pool.count(cornerChanges.getInt(3 * corners[k] + 1), -1, totals);
        pool.count(cornerChanges.getInt(3 * corners[k] + 2), 1, totals);
      }
      from = to;
    }
    return best;
  }
}
