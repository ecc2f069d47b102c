package trellis.smt.tuning;

import it.unimi.dsi.fastutil.floats.FloatArrayList;
import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.longs.LongOpenHashSet;
import trellis.smt.storage.SequenceIds;

/** One sentence's hypotheses from every round: their tuned features and their metric's counts. */
final class Pool {
  private final int width;
  private final FloatArrayList features = new FloatArrayList();
  private final IntArrayList counts = new IntArrayList();
  private final LongOpenHashSet seen = new LongOpenHashSet();

  Pool(int width) {
    this.width = width;
  }

  /** Adds a hypothesis, unless one that tuning could not tell from it is there. */
  boolean add(float[] vector, int[] statistics) {
    var key = new int[vector.length + statistics.length];
    for (int k = 0; k < vector.length; k++) {
      key[k] = Float.floatToIntBits(vector[k]);
    }
    System.arraycopy(statistics, 0, key, vector.length, statistics.length);
    if (!seen.add(SequenceIds.hash(key, 0, key.length))) {
      return false;
    }
    features.addElements(features.size(), vector);
    counts.addElements(counts.size(), statistics);
    return true;
  }

  int size() {
    return seen.size();
  }

  double dot(int hypothesis, double[] weights) {
    float[] all = features.elements();
    double sum = 0;
    for (int k = 0; k < width; k++) {
      sum += weights[k] * all[hypothesis * width + k];
    }
    return sum;
  }

  /** Adds {@code sign} times a hypothesis's counts to a corpus's totals. */
  void count(int hypothesis, int sign, long[] totals) {
    int[] all = counts.elements();
    for (int k = 0; k < totals.length; k++) {
      totals[k] += (long) sign * all[hypothesis * totals.length + k];
    }
  }
}
