package trellis.nmt.search;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import trellis.kernels.Beams;
import trellis.kernels.Device;

/** The {@link Beams.Results} of some neighbouring jobs, on the host. */
@SuppressWarnings("ArrayRecordComponent")
record FinishedJobs(
    Beams.Settings settings,
    int firstJob,
    int maxLength,
    int[] tokens,
    int[] lengths,
    float[] scores) {
  static FinishedJobs read(
      Device device, Beams.Settings settings, Beams.Results results, int firstJob, int jobs) {
    int first = firstJob * settings.beam();
    int rows = jobs * settings.beam();
    return new FinishedJobs(
        settings,
        firstJob,
        results.tokens().columns(),
        device.readInts(results.tokens().rows(first, rows)),
        device.readInts(results.lengths().columns(first, rows)),
        device.readFloats(results.scores().columns(first, rows)));
  }

  /** A job's best hypotheses, best first. */
  List<Hypothesis> of(int job, int nbest) {
    List<Hypothesis> found = new ArrayList<>();
    int first = (job - firstJob) * settings.beam();
    for (int row = first; row < first + settings.beam(); row++) {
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
