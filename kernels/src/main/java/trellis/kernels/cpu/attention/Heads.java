package trellis.kernels.cpu.attention;

import static trellis.kernels.cpu.vector.Simd.LANES;

import trellis.kernels.Attention;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Simd;

/**
 * The heads of a pass. Kernels take whole vectors, so they work on copies in which zeros fill up a
 * head of another size.
 *
 * @param size of the queries and keys, before any filling
 * @param valueSize of the values and outputs
 */
record Heads(int count, int perKey, int size, int valueSize) {
  static Heads of(Attention.Operands in, int count) {
    return new Heads(count, in.headsPerKey(), in.q().columns() / count, in.outputWidth() / count);
  }

  int keyCount() {
    return count / perKey;
  }

  /** The heads as kernels see them. */
  Heads filled() {
    return new Heads(count, perKey, filled(size), filled(valueSize));
  }

  static int filled(int size) {
    return Simd.whole(size + LANES - 1);
  }

  /** An input with filled heads. */
  static Floats fill(Floats x, int size) {
    Floats filled = roomFor(x, size);
    if (size != filled(size)) {
      copy(x, size, filled, filled(size), size);
    }
    return filled;
  }

  /** Where a kernel should write an output, which {@link #deliver} then completes. */
  static Floats roomFor(Floats x, int size) {
    int columns = x.columns() / size * filled(size);
    return size == filled(size)
        ? x
        : new Floats(
            new float[Math.multiplyExact(x.rows(), columns)], 0, x.rows(), columns, columns);
  }

  static void deliver(Floats filled, Floats x, int size) {
    if (size != filled(size)) {
      copy(filled, filled(size), x, size, size);
    }
  }

  private static void copy(Floats from, int fromSize, Floats to, int toSize, int n) {
    for (int row = 0; row < from.rows(); row++) {
      for (int head = 0; head < from.columns() / fromSize; head++) {
        System.arraycopy(
            from.data(), from.at(row) + head * fromSize, to.data(), to.at(row) + head * toSize, n);
      }
    }
  }
}
