package trellis.kernels.cpu.vector;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import trellis.kernels.cpu.onednn.Multiplier;
import trellis.kernels.cpu.onednn.OneDnn;

/** One thread's working memory, which grows as needed and keeps no values between tasks. */
public final class Scratch implements AutoCloseable {
  private final float[][] arrays = new float[4][0];
  private final int[][] integers = new int[3][0];
  private final @Nullable MemorySegment[] segments = new MemorySegment[2];
  private short[] shorts = {};
  private @Nullable Multiplier multiplier;

  /** The array with the given number, from 0 to 3, at least {@code length} long. */
  public float[] floats(int number, int length) {
    if (arrays[number].length < length) {
      arrays[number] = new float[length];
    }
    return arrays[number];
  }

  /** The same for integers, with a number from 0 to 2. */
  public int[] ints(int number, int length) {
    if (integers[number].length < length) {
      integers[number] = new int[length];
    }
    return integers[number];
  }

  public short[] shorts(int length) {
    if (shorts.length < length) {
      shorts = new short[length];
    }
    return shorts;
  }

  /** The same outside the heap, with the number 0 or 1. */
  public MemorySegment segment(int number, long bytes) {
    MemorySegment segment = segments[number];
    if (segment == null || segment.byteSize() < bytes) {
      // Only a collection frees the old one, so there must be few.
      segment = Multiplier.allocate(bytes + bytes / 2);
      segments[number] = segment;
    }
    return segment;
  }

  public Multiplier multiplier() {
    if (multiplier == null) {
      multiplier = new Multiplier(OneDnn.get().orElseThrow());
    }
    return multiplier;
  }

  @Override
  public void close() {
    if (multiplier != null) {
      multiplier.close();
      multiplier = null;
    }
  }
}
