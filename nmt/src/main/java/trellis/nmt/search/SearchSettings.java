package trellis.nmt.search;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Beams;
import trellis.runs.Added;
import trellis.text.InputException;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/**
 * How to search.
 *
 * @param nbest how many hypotheses to return, at most
 * @param lengthPenalty the power of the length that divides a log-probability
 * @param sampling null for beam search. Otherwise {@code nbest} samples are drawn, and the beam is
 *     not used
 */
public record SearchSettings(
    @Flag(name = "--beam", help = "The beam's width.", min = 1, max = Beams.MAX_BEAM) int beam,
    int nbest,
    @Flag(
            name = "--lenpen",
            help = "Outputs rank by log-probability / length^X.",
            min = -10,
            max = 10)
        float lengthPenalty,
    @Added(before = "null") @Nullable Sampling sampling) {
  public static final SearchSettings DEFAULT = new SearchSettings(5, 1, 1);

  public SearchSettings {
    Ranges.check(SearchSettings.class, beam, nbest, lengthPenalty, sampling);
    if (sampling != null && (nbest < 1 || nbest > Beams.MAX_BEAM)) {
      throw new InputException("with --sampling, --nbest must be from 1 to " + Beams.MAX_BEAM);
    }
    if (sampling == null && (nbest < 1 || nbest > beam)) {
      throw new InputException("--nbest must be from 1 to the beam, " + beam);
    }
  }

  /** Beam search. */
  public SearchSettings(int beam, int nbest, float lengthPenalty) {
    this(beam, nbest, lengthPenalty, null);
  }

  /** These settings, with samples in place of beam search. */
  public SearchSettings sampled(Sampling how) {
    return new SearchSettings(beam, nbest, lengthPenalty, how);
  }
}
