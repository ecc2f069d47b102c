package trellis.nmt.translate;

import trellis.nmt.search.Hypothesis;

/** One of the translations that an attempt found. */
record Outcome(Attempt attempt, Hypothesis hypothesis) {
  /** The logarithm of equation 1. */
  double jointLogProbability() {
    return attempt.templateLogProbability() + hypothesis.logProbability();
  }
}
