package trellis.kernels.cpu.search;

import static trellis.kernels.JobTable.SEED;
import static trellis.kernels.JobTable.TEMPERATURE;
import static trellis.kernels.JobTable.TOP_K;
import static trellis.kernels.JobTable.TOP_P;

import java.util.Arrays;
import trellis.kernels.Beams;
import trellis.kernels.Dropout;
import trellis.kernels.cpu.vector.Spans;

/** A job's draw at one step. The highest of logit / temperature + Gumbel noise is a sample. */
record BeamDraw(int topK, float temperature, float topP, int key) {
  private static final BeamDraw NONE = new BeamDraw(0, 0, 1, 0);
  private static final float LN_2 = 0.6931472f;

  /** Puts the tokens below the floor after all others. */
  private static final float PENALTY = 0x1p16f;

  static BeamDraw of(Beams.Settings settings, BeamRules job, int position) {
    return !settings.draws()
        ? NONE
        : new BeamDraw(
            job.get(TOP_K),
            Float.intBitsToFloat(job.get(TEMPERATURE)),
            Float.intBitsToFloat(job.get(TOP_P)),
            Dropout.hash(position, job.get(SEED), ~job.get(SEED)));
  }

  boolean isAmongAll() {
    return temperature > 0 && topK == 0;
  }

  boolean isAmongTopK() {
    return temperature > 0 && topK > 0;
  }

  /** How many of its best choices a row proposes. */
  int choices(int beam) {
    return temperature > 0 ? Math.max(1, topK) : beam;
  }

  float noise(int token) {
    int bits = Dropout.hash(token, key, ~key);
    float uniform = Math.min((Integer.toUnsignedLong(bits) + 0.5f) * 0x1p-32f, 1 - 0x1p-24f);
    return (float) -StrictMath.log(-StrictMath.log1p(-uniform));
  }

  /** What choices are ranked by. */
  float rank(float logit, int token, float floor) {
    if (!isAmongAll()) {
      return logit;
    }
    return logit < floor ? logit - PENALTY : logit * (1 / temperature) + noise(token);
  }

  /** No less than the rank in a draw among all, and with no logarithm to compute. */
  float rankBound(float logit, int token, float floor) {
    int zeros = Integer.numberOfLeadingZeros(Dropout.hash(token, key, ~key));
    return logit < floor ? logit - PENALTY : logit * (1 / temperature) + (zeros + 2) * LN_2;
  }

  double weight(float logit, float largest) {
    return StrictMath.exp((logit - largest) / temperature);
  }

  /** The least of a row's logits that a draw among all leaves in. */
  float floor(float[] x, int at, int classes, float largest, float[] scratch) {
    if (!isAmongAll() || topP == 1) {
      return Float.NEGATIVE_INFINITY;
    }
    for (int id = 0; id < classes; id++) {
      scratch[id] = (x[at + id] - largest) / temperature;
    }
    double total = Spans.exp(scratch, 0, 0, scratch, 0, classes);
    // All lighter tokens together weigh less than what is left out, so only the rest are sorted.
    double lightest = (1 - topP) * total / classes;
    int count = 0;
    for (int id = 0; id < classes; id++) {
      if (scratch[id] >= lightest) {
        scratch[count++] = x[at + id];
      }
    }
    Arrays.sort(scratch, 0, count);
    float floor = largest;
    for (double mass = 0; count > 0 && mass < topP * total; mass += weight(floor, largest)) {
      floor = scratch[--count];
    }
    return floor;
  }
}
