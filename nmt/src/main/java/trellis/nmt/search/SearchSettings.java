package trellis.nmt.search;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Beams;
import trellis.text.InputException;

/**
 * How to search.
 *
 * @param nbest how many hypotheses to return, at most
 * @param lengthPenalty the power of the length that divides a log-probability
 * @param sampling null for beam search. Otherwise {@code nbest} samples are drawn, and the beam is
 *     not used
 */
public record SearchSettings(
    int beam, int nbest, float lengthPenalty, @Nullable Sampling sampling) {
  public static final SearchSettings DEFAULT = new SearchSettings(5, 1, 1);

  public SearchSettings {
    if (beam < 1 || beam > Beams.MAX_BEAM) {
      throw new InputException("--beam must be from 1 to " + Beams.MAX_BEAM);
    }
    if (sampling != null && (nbest < 1 || nbest > Beams.MAX_BEAM)) {
      throw new InputException("with --sampling, --nbest must be from 1 to " + Beams.MAX_BEAM);
    }
    if (sampling == null && (nbest < 1 || nbest > beam)) {
      throw new InputException("--nbest must be from 1 to the beam, " + beam);
    }
    if (!(Math.abs(lengthPenalty) <= 10)) {
      throw new InputException("--lenpen must be from -10 to 10");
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
