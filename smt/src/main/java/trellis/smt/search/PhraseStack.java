package trellis.smt.search;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The best hypotheses that cover one number of source words. */
final class PhraseStack {
  /**
   * Which source words are translated.
   *
   * @param gap the first that is not
   * @param beyond bit k is set if word {@code gap + k} is
   * @param next the position after the last phrase
   */
  record Coverage(int gap, long beyond, int next) {
    static final Coverage NONE = new Coverage(0, 0, 0);

    /** For a position from the gap on. */
    boolean has(int position) {
      return position - gap < Long.SIZE && (beyond >>> (position - gap) & 1) != 0;
    }

    Coverage with(int start, int end) {
      long bits = beyond | ((1L << (end - start)) - 1) << (start - gap);
      int filled = Long.numberOfTrailingZeros(~bits);
      return new Coverage(gap + filled, bits >>> filled, end);
    }
  }

  /** A translation of some source words. Equal ones have the same future. */
  static final class Hypothesis extends SearchState {
    final Coverage coverage;
    private final float future;

    private Hypothesis(Coverage coverage, int[] boundary, Edge edge, float future) {
      super(boundary, edge);
      this.coverage = coverage;
      this.future = future;
    }

    private float promise() {
      return score() + future;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Hypothesis that
          && coverage.equals(that.coverage)
          && Arrays.equals(boundary, that.boundary);
    }

    @Override
    public int hashCode() {
      return 92821 * Arrays.hashCode(boundary) + coverage.hashCode();
    }
  }

  private final Beam beam;
  private final List<Hypothesis> hypotheses = new ArrayList<>();
  private final Map<Hypothesis, Hypothesis> known = new HashMap<>();
  private double floor = Double.NEGATIVE_INFINITY;

  PhraseStack(Beam beam) {
    this.beam = beam;
  }

  /** Whether a score, its future included, could still be kept. */
  boolean admits(float promise) {
    return promise >= floor;
  }

  void add(Coverage coverage, int[] boundary, Edge edge, float future) {
    var hypothesis = new Hypothesis(coverage, boundary, edge, future);
    floor = Math.max(floor, hypothesis.promise() - beam.threshold());
    Hypothesis same = known.putIfAbsent(hypothesis, hypothesis);
    if (same != null) {
      same.recombine(edge);
      return;
    }
    hypotheses.add(hypothesis);
    if (hypotheses.size() >= 2L * beam.size()) {
      prune();
    }
  }

  /** The survivors, the best first. */
  List<Hypothesis> finish() {
    prune();
    return hypotheses;
  }

  private void prune() {
    hypotheses.sort((a, b) -> Float.compare(b.promise(), a.promise()));
    while (hypotheses.size() > beam.size()
        || (hypotheses.size() > 1 && !admits(hypotheses.getLast().promise()))) {
      known.remove(hypotheses.removeLast());
    }
    if (hypotheses.size() == beam.size()) {
      floor = Math.max(floor, hypotheses.getLast().promise());
    }
  }
}
