package trellis.nmt.search;

import it.unimi.dsi.fastutil.HashCommon;
import java.util.Arrays;
import trellis.kernels.Beams;
import trellis.text.InputException;

/**
 * Draws each token at random from the model's distribution. A sample depends on the seed and on its
 * own request, and not on other requests or on threads.
 *
 * @param topK draws among so many of the likeliest tokens; 0 for all
 * @param temperature divides the logits: below 1 favours likely tokens
 * @param topP draws among the fewest likeliest tokens that hold this share of the probability,
 *     after top-k and the temperature; 1 for all
 */
public record Sampling(int topK, float temperature, long seed, float topP) {
  public Sampling(int topK, float temperature, long seed) {
    this(topK, temperature, seed, 1);
  }

  public Sampling {
    if (!(topP > 0 && topP <= 1)) {
      throw new InputException("sampling's top-p must be above 0, and at most 1");
    }
    if (topK < 0 || topK > Beams.MAX_BEAM) {
      throw new InputException(
          "sampling's top-k must be from 1 to " + Beams.MAX_BEAM + ", or 0 for all tokens");
    }
    if (!(temperature >= 0.01f && temperature <= 100)) {
      throw new InputException("sampling's temperature must be from 0.01 to 100");
    }
  }

  Beams.Draw draw() {
    return new Beams.Draw(topK, temperature, topP);
  }

  /** What decides one of a request's samples. */
  long seedOf(Request request, int sample) {
    long mixed = 0;
    for (long part : new long[] {seed, request.seed(), Arrays.hashCode(request.source()), sample}) {
      mixed = HashCommon.murmurHash3(mixed + part + 1);
    }
    return mixed;
  }
}
