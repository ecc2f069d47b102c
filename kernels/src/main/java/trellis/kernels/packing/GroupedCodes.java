package trellis.kernels.packing;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;
import trellis.kernels.TensorSource;

/**
 * A matrix as a GPU reads it: the columns' scales, then the codes row by row, and then the groups'
 * scales. Scales are BF16. See weights.cuh for the order of the bits.
 *
 * @param columns a multiple of {@link GroupRounding#GROUP}
 */
public record GroupedCodes(int rows, int columns, int bits) {
  /** Only weights are rounded, so the inputs can take all of the columns' unevenness. */
  private static final double COLUMN_POWER = 1;

  private static final int VALUES_AT_ONCE = 1 << 16;

  /** Of each row. */
  public int words() {
    return columns / Integer.SIZE * bits;
  }

  /** Of each row. */
  public int groups() {
    return columns / GroupRounding.GROUP;
  }

  /** In bytes. Codes start a cache line. */
  public long codesAt() {
    return Math.ceilDiv((long) columns * Short.BYTES, 128) * 128;
  }

  /** In bytes. */
  public long scalesAt() {
    return codesAt() + (long) rows * words() * Integer.BYTES;
  }

  public long bytes() {
    return scalesAt() + Math.ceilDiv((long) rows * groups(), 2) * Integer.BYTES;
  }

  /** The rounded matrix, which lives as long as a shared arena. */
  public MemorySegment obtain(TensorSource from, Arena arena) {
    return WeightCache.USERS.obtain(
        from, bits + " bits for a GPU", bytes(), arena, to -> round(from, to));
  }

  private void round(TensorSource from, MemorySegment to) {
    float[] ofColumns = ColumnScales.of(from, COLUMN_POWER);
    putBf16(ofColumns, to);
    int step = Math.ceilDiv(VALUES_AT_ONCE, columns);
    IntStream.range(0, Math.ceilDiv(rows, step))
        .parallel()
        .forEach(i -> round(from, ofColumns, i * step, Math.min(step, rows - i * step), to));
  }

  private void round(TensorSource from, float[] ofColumns, int first, int count, MemorySegment to) {
    float[] values = new float[count * columns];
    from.read(first * columns, values.length, values);
    for (int at = 0; at < values.length; at += columns) {
      for (int i = 0; i < columns; i++) {
        values[at + i] /= ofColumns[i];
      }
    }
    byte[] codes = new byte[values.length];
    float[] scales = new float[count * groups()];
    new GroupRounding(bits, GroupRounding::toBf16).round(values, scales.length, codes, scales);
    putBf16(scales, to.asSlice(scalesAt() + (long) first * groups() * Short.BYTES));

    int planes = bits / 4;
    int[] words = new int[count * words()];
    for (int word = 0; word < words.length; word++) {
      int at = word / planes * 8;
      int shift = word % planes * 4;
      for (int i = 0; i < 8; i++) {
        words[word] |= (codes[at + i] >> shift & 15) << (i / 2 * 4 + i % 2 * Short.SIZE);
      }
    }
    MemorySegment.copy(
        words, 0, to, JAVA_INT, codesAt() + (long) first * words() * Integer.BYTES, words.length);
  }

  private static void putBf16(float[] exact, MemorySegment to) {
    for (int i = 0; i < exact.length; i++) {
      to.setAtIndex(JAVA_SHORT, i, (short) (Float.floatToRawIntBits(exact[i]) >>> Short.SIZE));
    }
  }
}
