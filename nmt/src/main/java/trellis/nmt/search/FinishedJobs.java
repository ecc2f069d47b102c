package trellis.nmt.search;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import trellis.kernels.Beams;

/** {@link Beams.Results}, on the host. */
@SuppressWarnings("ArrayRecordComponent")
record FinishedJobs(
    Beams.Settings settings, int maxLength, int[] tokens, int[] lengths, float[] scores) {
  /** A job's best hypotheses, best first. */
  List<Hypothesis> of(int job, int nbest) {
    List<Hypothesis> found = new ArrayList<>();
    for (int row = job * settings.beam(); row < (job + 1) * settings.beam(); row++) {
      if (lengths[row] > 0) {
        found.add(
            new Hypothesis(
                Arrays.copyOfRange(tokens, row * maxLength, row * maxLength + lengths[row] - 1),
                scores[row],
                scores[row] / Math.pow(lengths[row], settings.lengthPenalty())));
      }
    }
    found.sort(Hypothesis.BEST_FIRST);
    return List.copyOf(found.subList(0, Math.min(nbest, found.size())));
  }
}
