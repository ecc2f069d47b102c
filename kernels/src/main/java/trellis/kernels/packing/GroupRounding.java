package trellis.kernels.packing;

import java.util.Arrays;

/**
 * Rounds values to codes of 4 or 8 bits, with a scale for each group of 32. A value is {@code (code
 * - zero) * scale}, where the zero is 8 in each half of a byte: 8 or 136.
 *
 * <p>There are more codes below the zero than above, so a scale's sign usually puts a group's
 * largest value below. A few scales are tried, and the one with the least squared error wins. An
 * instance serves one thread.
 */
public final class GroupRounding {
  public static final int GROUP = 32;

  /** The scales that a layout can store. */
  public interface Scales {
    float nearest(float scale);
  }

  /** So many groups are tried side by side, in loops that the JIT turns into vectors. */
  private static final int BATCH = 256;

  /** Adding and subtracting this rounds to an integer. */
  private static final float ROUNDER = 0x1.8p23f;

  /** How many steps from the zero a group's largest value may lie. */
  private static final float[] REACHES_OF_4 = {-7, -7.6f, -8.2f, -8.8f, 7.4f},
      REACHES_OF_8 = {-119, -135};

  private final Scales storable;
  private final float[] reaches;
  private final float lowest;
  private final float highest;

  /** By place in the group, and then by group. */
  private final float[][] batch = new float[GROUP][BATCH];

  private final float[] largest = new float[BATCH];
  private final float[] tried = new float[BATCH];
  private final float[] inverses = new float[BATCH];
  private final float[] errors = new float[BATCH];
  private final double[] leastErrors = new double[BATCH];

  public GroupRounding(int bits, Scales storable) {
    this.storable = storable;
    reaches = bits == 4 ? REACHES_OF_4 : REACHES_OF_8;
    lowest = bits == 4 ? -0x8 : -0x88;
    highest = (1 << bits) - 1 + lowest;
  }

  /** The nearest value that BF16 holds. */
  public static float toBf16(float value) {
    int bits = Float.floatToIntBits(value);
    return Float.intBitsToFloat((bits + 0x7fff + (bits >>> Short.SIZE & 1)) & 0xffff0000);
  }

  /** Writes a code for each value of some groups, and each group's scale. */
  public void round(float[] values, int groups, byte[] codes, float[] scales) {
    for (int first = 0; first < groups; first += BATCH) {
      int n = Math.min(BATCH, groups - first);
      for (int group = 0; group < n; group++) {
        spread(values, (first + group) * GROUP, group);
      }
      Arrays.fill(leastErrors, Double.NaN);
      for (float reach : reaches) {
        attempt(reach, n, scales, first);
      }
      for (int group = first; group < first + n; group++) {
        encode(values, group * GROUP, inverse(scales[group]), codes);
      }
    }
  }

  private static float inverse(float scale) {
    return Math.abs(scale) < Float.MIN_NORMAL ? 0 : 1 / scale;
  }

  private void spread(float[] values, int at, int group) {
    int most = 0; // Magnitudes are in the order of their bits. The sign goes last.
    for (int i = 0; i < GROUP; i++) {
      int bits = Float.floatToRawIntBits(values[at + i]);
      most = Math.max(most, (bits & 0x7ffffffe) | bits >>> 31);
      batch[i][group] = values[at + i];
    }
    largest[group] = Float.intBitsToFloat((most & ~1) | most << 31);
  }

  private void attempt(float reach, int n, float[] best, int at) {
    for (int group = 0; group < n; group++) {
      tried[group] = storable.nearest(largest[group] / reach);
      inverses[group] = inverse(tried[group]);
    }
    Arrays.fill(errors, 0);
    for (float[] values : batch) {
      addErrors(values, inverses, lowest, highest, errors, n);
    }
    for (int group = 0; group < n; group++) {
      double error = (double) errors[group] * tried[group] * tried[group];
      if (!(error >= leastErrors[group])) {
        leastErrors[group] = error;
        best[at + group] = tried[group];
      }
    }
  }

  private static void addErrors(
      float[] values, float[] inverses, float lowest, float highest, float[] errors, int n) {
    for (int i = 0; i < n; i++) {
      float steps = values[i] * inverses[i];
      float error = steps - Math.min(highest, Math.max(lowest, steps + ROUNDER - ROUNDER));
      errors[i] += error * error;
    }
  }

  private void encode(float[] values, int at, float inverse, byte[] codes) {
    int origin = Float.floatToRawIntBits(ROUNDER + lowest);
    int most = (int) (highest - lowest);
    for (int i = at; i < at + GROUP; i++) {
      int code = Float.floatToRawIntBits(values[i] * inverse + ROUNDER) - origin;
      codes[i] = (byte) Math.min(most, Math.max(0, code));
    }
  }
}
