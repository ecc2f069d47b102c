package trellis.kernels.cpu.vector;

import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.Arrays;
import jdk.incubator.vector.FloatVector;

/**
 * Transposes by riffling. Interleaving the halves of N elements moves index i to 2i mod (N - 1), so
 * k riffles turn [2^k, n] into [n, 2^k], with whole vectors and at any vector width.
 */
public final class Transposition {
  private static final FloatVector LOW_LANES = interleaving(0);
  private static final FloatVector HIGH_LANES = interleaving(LANES / 2);

  private Transposition() {}

  private static FloatVector interleaving(int firstLane) {
    float[] sources = new float[LANES];
    for (int lane = 0; lane < LANES; lane++) {
      sources[lane] = (lane % 2) * LANES + firstLane + (lane >> 1);
    }
    return FloatVector.fromArray(FLOATS, sources, 0);
  }

  /**
   * Returns scratch array 0 or 1, holding [n, width]: some rows of x as columns, and then zeros.
   *
   * @param width a power of two, such that {@code width * n} fills an even number of vectors
   */
  public static float[] of(
      Floats x, int firstRow, int rows, int firstColumn, int n, int width, Scratch scratch) {
    int length = width * n;
    float[] from = scratch.floats(0, length);
    float[] to = scratch.floats(1, length);
    for (int row = 0; row < rows; row++) {
      Spans.copy(x.data(), x.at(firstRow + row) + firstColumn, from, row * n, n);
    }
    Arrays.fill(from, rows * n, length, 0);
    for (int done = 1; done < width; done *= 2) {
      riffle(from, to, length / 2);
      float[] free = from;
      from = to;
      to = free;
    }
    return from;
  }

  private static void riffle(float[] from, float[] to, int half) {
    for (int i = 0; i < half; i += LANES) {
      FloatVector first = FloatVector.fromArray(FLOATS, from, i);
      FloatVector second = FloatVector.fromArray(FLOATS, from, half + i);
      LOW_LANES.selectFrom(first, second).intoArray(to, 2 * i);
      HIGH_LANES.selectFrom(first, second).intoArray(to, 2 * i + LANES);
    }
  }
}
