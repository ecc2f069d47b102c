package trellis.smt;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.smt.search.Feature;
import trellis.smt.search.Model;

/**
 * What tuning found, as it is stored.
 *
 * @param weights by feature label; one that is not there is 0
 * @param fluencyMargin null if the fluency pass is off
 */
record TunedWeights(Map<String, Double> weights, @Nullable Double fluencyMargin) {
  static final String FILE = "weights.json";

  TunedWeights {
    if (!weights.values().stream().allMatch(weight -> Float.isFinite(weight.floatValue()))) {
      throw new IllegalArgumentException("a weight is not finite");
    }
  }

  static TunedWeights of(double[] vector) {
    var weights = new HashMap<String, Double>();
    for (int k = 0; k < vector.length; k++) {
      if (vector[k] != 0) {
        weights.put(Feature.label(k), vector[k]);
      }
    }
    return new TunedWeights(weights, null);
  }

  TunedWeights withFluency(double margin) {
    return new TunedWeights(weights, margin);
  }

  double[] vector(Model model) {
    var vector = new double[model.width()];
    for (int k = 0; k < vector.length; k++) {
      vector[k] = weights.getOrDefault(Feature.label(k), 0.0);
    }
    return vector;
  }
}
