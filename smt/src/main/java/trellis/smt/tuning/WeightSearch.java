package trellis.smt.tuning;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import trellis.smt.storage.Workspace;
import trellis.text.scoring.CorpusMetric;

/** Finds the weights that score best on fixed pools, by line searches from several starts. */
final class WeightSearch {
  /** On the metric's scale of 0 to 100. */
  private static final double LEAST_GAIN = 1e-3;

  /** Weights sum to 1 in size, so a longer step only wipes out the others. */
  private static final double LONGEST_STEP = 10;

  private final List<Pool> pools;
  private final CorpusMetric metric;
  private final boolean[] nonNegative;

  private static final class Peak {
    final double[] weights;
    final double value;

    Peak(double[] weights, double value) {
      this.weights = weights;
      this.value = value;
    }
  }

  WeightSearch(List<Pool> pools, CorpusMetric metric, boolean[] nonNegative) {
    this.pools = pools;
    this.metric = metric;
    this.nonNegative = nonNegative;
  }

  /** Tries every axis and as many random directions, from {@code current} and random starts. */
  double[] optimize(double[] current, int restarts, SplittableRandom random, Workspace workspace) {
    var vectors = new ArrayList<double[]>();
    for (int k = 0; k < current.length; k++) {
      var axis = new double[current.length];
      axis[k] = 1;
      vectors.add(axis);
      vectors.add(normalize(random.doubles(current.length, -1, 1).toArray()));
    }
    List<Direction> directions =
        workspace.map(vectors.size(), d -> new Direction(vectors.get(d), pools));
    var starts = new ArrayList<double[]>();
    starts.add(current);
    while (starts.size() <= restarts) {
      var start = new double[current.length];
      Arrays.setAll(start, k -> random.nextDouble(nonNegative[k] ? 0 : -1, 1));
      starts.add(normalize(start));
    }
    return workspace.map(starts.size(), s -> climb(starts.get(s), directions)).stream()
        .reduce((a, b) -> b.value > a.value + LEAST_GAIN ? b : a)
        .orElseThrow()
        .weights;
  }

  private Peak climb(double[] weights, List<Direction> directions) {
    var search = new LineSearch(pools, metric);
    double value = search.moveTo(weights);
    for (int d = 0, idle = 0; idle < directions.size(); d = (d + 1) % directions.size(), idle++) {
      double[] vector = directions.get(d).vector;
      double low = -LONGEST_STEP;
      double high = LONGEST_STEP;
      for (int k = 0; k < vector.length; k++) {
        if (nonNegative[k] && vector[k] > 0) {
          low = Math.max(low, -weights[k] / vector[k]);
        } else if (nonNegative[k] && vector[k] < 0) {
          high = Math.min(high, -weights[k] / vector[k]);
        }
      }
      LineSearch.Optimum optimum = search.search(directions.get(d), low, high);
      if (optimum.value() > value + LEAST_GAIN) {
        var moved = new double[weights.length];
        for (int k = 0; k < moved.length; k++) {
          moved[k] = weights[k] + optimum.step() * vector[k];
        }
        weights = normalize(moved);
        search.moveTo(weights);
        value = optimum.value();
        idle = 0;
      }
    }
    return new Peak(weights, value);
  }

  /** Scales weights so that their sizes sum to 1. All zeros stay so. */
  static double[] normalize(double[] weights) {
    double size = Arrays.stream(weights).map(Math::abs).sum();
    return size == 0 ? weights : Arrays.stream(weights).map(weight -> weight / size).toArray();
  }
}
