package trellis.smt.search;

/** Partial translations that nothing later can tell apart, and so have been recombined. */
class SearchState {
  final int[] boundary;

  /** The best way to build it. The others hang from this one. */
  Edge best;

  SearchState(int[] boundary, Edge edge) {
    this.boundary = boundary;
    this.best = edge;
  }

  float score() {
    return best.score;
  }

  /** Adds another way to build this candidate. Of two that tie, the earlier stays the best. */
  void recombine(Edge edge) {
    if (edge.score > best.score) {
      edge.rival = best;
      best = edge;
    } else {
      edge.rival = best.rival;
      best.rival = edge;
    }
  }
}
