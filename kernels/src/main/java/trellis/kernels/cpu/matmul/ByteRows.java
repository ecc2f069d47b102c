package trellis.kernels.cpu.matmul;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static jdk.incubator.vector.FloatVector.fromArray;
import static jdk.incubator.vector.VectorOperators.I2F;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.INTS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import trellis.kernels.TensorSource;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Spans;
import trellis.kernels.packing.ColumnScales;
import trellis.kernels.packing.WeightCache;

/**
 * A matrix in bytes, whose rows lie whole, for products that need only a few of them. Each row has
 * a step, and each column a scale.
 *
 * <p>An int holds a byte from each quarter of a row. A byte is read by shifting it to the top. The
 * bytes below it stay as a fraction, which its rounding has allowed for.
 */
final class ByteRows {

  private static final int PANEL_ROWS = 64;

  /** So many rows are fetched side by side, before the first of them is used. */
  private static final int FETCHED_ROWS = 16;

  private static final int WORDS_OF_LINE = 16;

  /** Its columns, and then padding. */
  final int depth;

  private final float[] scales;

  private final float[] steps;

  /** On the heap, whose large pages make scattered rows quicker to find than a mapped file's. */
  private final int[] words;

  @SuppressWarnings("UnusedVariable") // Keeps the JIT from dropping what only fetches.
  private int fetched;

  ByteRows(TensorSource from, Context cpu) {
    depth = Conditioner.depth(from.columns());
    long rowsAt = (long) Float.BYTES * (depth + Conditioner.depth(from.rows()));
    try (Arena arena = Arena.ofShared()) {
      MemorySegment all =
          WeightCache.USERS.obtain(
              from,
              "byte rows",
              rowsAt + (long) from.rows() * depth,
              arena,
              to -> round(from, to, rowsAt, cpu));
      scales = all.asSlice(0, (long) depth * Float.BYTES).toArray(JAVA_FLOAT);
      steps =
          all.asSlice((long) depth * Float.BYTES, (long) from.rows() * Float.BYTES)
              .toArray(JAVA_FLOAT);
      words = all.asSlice(rowsAt).toArray(JAVA_INT);
    }
  }

  private void round(TensorSource from, MemorySegment to, long rowsAt, Context cpu) {
    int columns = from.columns();
    float[] sizes = ColumnScales.of(from, 1);
    MemorySegment.copy(sizes, 0, to, JAVA_FLOAT, 0, columns);
    cpu.split(
        Math.ceilDiv(from.rows(), PANEL_ROWS),
        8L * PANEL_ROWS * columns,
        (first, end, _) -> {
          float[] row = new float[depth];
          int[] rounded = new int[depth / 4];
          for (int i = first * PANEL_ROWS; i < Math.min(from.rows(), end * PANEL_ROWS); i++) {
            from.read(i * columns, columns, row);
            to.setAtIndex(JAVA_FLOAT, depth + i, roundRow(row, sizes, rounded));
            MemorySegment.copy(rounded, 0, to, JAVA_INT, rowsAt + (long) i * depth, rounded.length);
          }
        });
  }

  /** Returns what 1 stands for in an int whose top byte is a value. */
  private static float roundRow(float[] row, float[] sizes, int[] words) {
    float largest = 1e-20f;
    for (int i = 0; i < sizes.length; i++) {
      row[i] /= sizes[i];
      largest = Math.max(largest, Math.abs(row[i]));
    }
    float perStep = Byte.MAX_VALUE / largest;
    for (int i = 0; i < words.length; i++) {
      int word = 0;
      for (int part = 0; part < 4; part++) {
        word >>>= Byte.SIZE;
        float value = row[part * words.length + i] * perStep;
        word |= (int) Math.rint(value - word * 0x1p-24f) << 24;
      }
      words[i] = word;
    }
    return 0x1p-24f / perStep;
  }

  private void fetch(int[] rows, int first, int end) {
    int length = depth / 4;
    int any = 0;
    for (int word = 0; word < length; word += WORDS_OF_LINE) {
      for (int i = first; i < end; i++) {
        any |= words[rows[i] * length + word];
      }
    }
    if (any == 1) {
      fetched = any;
    }
  }

  /** Writes to {@code sums} the sum of some rows, each times its element of x. */
  void combine(int[] rows, int first, int end, float[] x, int xAt, float[] sums) {
    Arrays.fill(sums, 0, depth, 0);
    int[] starts = new int[FETCHED_ROWS];
    float[] factors = new float[FETCHED_ROWS];
    for (int from = first; from < end; from += FETCHED_ROWS) {
      int count = Math.min(end - from, FETCHED_ROWS);
      for (int i = 0; i < count; i++) {
        int row = rows[from + i];
        starts[i] = row * (depth / 4);
        factors[i] = x[xAt + row] * steps[row];
      }
      fetch(rows, from, from + count);
      for (int word = 0; word < depth / 4; word += LANES) {
        add(starts, factors, count, word, sums);
      }
    }
    Spans.multiply(sums, 0, scales, 0, sums, 0, depth);
  }

  private void add(int[] starts, float[] factors, int count, int word, float[] sums) {
    int length = depth / 4;
    FloatVector sum0 = fromArray(FLOATS, sums, word);
    FloatVector sum1 = fromArray(FLOATS, sums, length + word);
    FloatVector sum2 = fromArray(FLOATS, sums, 2 * length + word);
    FloatVector sum3 = fromArray(FLOATS, sums, 3 * length + word);
    for (int i = 0; i < count; i++) {
      IntVector four = IntVector.fromArray(INTS, words, starts[i] + word);
      FloatVector factor = FloatVector.broadcast(FLOATS, factors[i]);
      sum0 = part(four, 0).fma(factor, sum0);
      sum1 = part(four, 1).fma(factor, sum1);
      sum2 = part(four, 2).fma(factor, sum2);
      sum3 = part(four, 3).fma(factor, sum3);
    }
    sum0.intoArray(sums, word);
    sum1.intoArray(sums, length + word);
    sum2.intoArray(sums, 2 * length + word);
    sum3.intoArray(sums, 3 * length + word);
  }

  private static FloatVector part(IntVector words, int part) {
    return (FloatVector) words.lanewise(LSHL, Byte.SIZE * (3 - part)).convert(I2F, 0);
  }
}
