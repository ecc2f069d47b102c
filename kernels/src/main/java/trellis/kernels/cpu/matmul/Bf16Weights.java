package trellis.kernels.cpu.matmul;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static jdk.incubator.vector.FloatVector.broadcast;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.INTS;
import static trellis.kernels.cpu.vector.Simd.LANES;
import static trellis.kernels.cpu.vector.Simd.WIDE;

import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Optional;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;

/**
 * BF16 weights that are widened in registers, which any processor can do. The arithmetic is F32,
 * and a product of few rows reads half the memory.
 *
 * <p>A panel is [inputs, LANES] ints, with an output in each half.
 */
final class Bf16Weights extends CpuWeights {
  /** With five, the JIT spills sums from AVX2's registers. */
  private static final int ROWS = WIDE ? 5 : 4;

  private static final int COLUMNS = 2 * LANES;
  private static final int VECTOR_BYTES = LANES * Integer.BYTES;

  /** A single row takes four panels at once, to have enough sums under way. */
  private static final int BUNDLE = 4 * COLUMNS;

  /** So many bytes of weights stay in the second-level cache while the rows pass. */
  private static final int BLOCK_BYTES = 128 << 10;

  private static final int SAMPLE = 1 << 12;
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();

  private MemorySegment panels = MemorySegment.NULL;
  private volatile boolean rounded;

  Bf16Weights(TensorSource from, Context cpu) {
    super(from, cpu);
  }

  /** Packs a matrix if BF16 holds all its values exactly, as when its file is in BF16. */
  static Optional<CpuWeights> ifExact(TensorSource from, Context cpu) {
    float[] sample = new float[Math.min(SAMPLE, from.rows() * from.columns())];
    from.read((from.rows() * from.columns() - sample.length) / 2, sample.length, sample);
    if (!areExact(sample, 0, sample.length)) {
      return Optional.empty();
    }
    var weights = new Bf16Weights(from, cpu);
    weights.load(from, cpu);
    if (weights.rounded) {
      weights.close();
      return Optional.empty();
    }
    return Optional.of(weights);
  }

  private static boolean areExact(float[] values, int at, int n) {
    int bits = 0;
    for (int i = at; i < at + n; i++) {
      bits |= Float.floatToRawIntBits(values[i]);
    }
    return (bits & 0xffff) == 0;
  }

  @Override
  public WeightType type() {
    return WeightType.BF16;
  }

  @Override
  public long bytes() {
    return panelOf(Math.ceilDiv(rows, BUNDLE) * BUNDLE);
  }

  /** Where the panel of an output starts, in bytes. */
  private long panelOf(int output) {
    return (long) (output / COLUMNS) * columns * VECTOR_BYTES;
  }

  @Override
  void fill(TensorSource from, Context cpu) {
    panels = arena.allocate(bytes(), 64);
    eachPanel(from, COLUMNS, cpu, this::store);
  }

  private void store(int firstRow, Floats values, Scratch scratch) {
    float[] data = values.data();
    int end = values.at(values.rows());
    if (!areExact(data, values.offset(), end - values.offset())) {
      rounded = true;
      for (int i = values.offset(); i < end; i++) {
        data[i] = Bf16.widen(Bf16.round(data[i]));
      }
    }
    Arrays.fill(data, end, values.at(COLUMNS), 0);
    int[] panel = scratch.ints(0, columns * LANES);
    for (int lane = 0; lane < LANES; lane++) {
      interleave(data, values.at(lane), values.at(LANES + lane), columns, panel, lane);
    }
    MemorySegment.copy(panel, 0, panels, JAVA_INT, panelOf(firstRow), columns * LANES);
  }

  private static void interleave(float[] x, int low, int high, int n, int[] panel, int lane) {
    for (int k = 0; k < n; k++) {
      panel[k * LANES + lane] =
          Float.floatToRawIntBits(x[low + k]) >>> Short.SIZE | Float.floatToRawIntBits(x[high + k]);
    }
  }

  @Override
  public void copyRow(int row, float[] to, int at, Scratch scratch) {
    int shift = row % COLUMNS / LANES * Short.SIZE;
    long from = panels.address() + panelOf(row) + (long) (row % LANES) * Integer.BYTES;
    for (int k = 0; k < columns; k++) {
      to[at + k] =
          Bf16.widen(MEMORY.get(JAVA_INT_UNALIGNED, from + (long) k * VECTOR_BYTES) >>> shift);
    }
  }

  @Override
  void multiply(LiveRows product, Context cpu) {
    // With few rows, a panel is used up before the next is read, so that reading goes on evenly.
    int bytes = product.count() <= 2 * ROWS ? BLOCK_BYTES / 8 : BLOCK_BYTES;
    int most = Math.clamp(bytes / 2 / columns, BUNDLE, LiveRows.WIDEST) / BUNDLE;
    cpu.split(
        Math.ceilDiv(product.y().columns(), BUNDLE),
        (product.count() + 1L) * BUNDLE * columns / 8,
        (first, end, scratch) -> {
          for (int bundle = first; bundle < end; bundle += most) {
            block(product, bundle * BUNDLE, Math.min(most, end - bundle) * BUNDLE, scratch);
          }
        });
  }

  private void block(LiveRows product, int firstColumn, int width, Scratch scratch) {
    float[] x = product.x().data();
    float[] sums = scratch.floats(0, ROWS * width);
    int[] rowAt = scratch.ints(0, ROWS);
    int n = Math.min(width, product.y().columns() - firstColumn);
    for (int row = 0; row < product.count(); row += ROWS) {
      int count = Math.min(ROWS, product.count() - row);
      for (int i = 0; i < ROWS; i++) {
        rowAt[i] = product.xAt(row + Math.min(i, count - 1));
      }
      for (int j = 0; j < width; j += count == 1 ? BUNDLE : COLUMNS) {
        long panel = panels.address() + panelOf(firstColumn + j);
        if (count == 1) {
          row(x, rowAt[0], columns, panel, sums, j);
        } else {
          tile(x, rowAt, columns, panel, sums, j, width);
        }
      }
      for (int i = 0; i < count; i++) {
        product.finish(row + i, firstColumn, n, sums, i * width);
      }
    }
  }

  private static void row(float[] x, int xAt, int depth, long panel, float[] sums, int at) {
    long panel1 = panel + (long) depth * VECTOR_BYTES;
    long panel2 = panel1 + (long) depth * VECTOR_BYTES;
    long panel3 = panel2 + (long) depth * VECTOR_BYTES;
    FloatVector low0 = FloatVector.zero(FLOATS);
    FloatVector high0 = low0;
    FloatVector low1 = low0;
    FloatVector high1 = low0;
    FloatVector low2 = low0;
    FloatVector high2 = low0;
    FloatVector low3 = low0;
    FloatVector high3 = low0;
    for (int k = 0; k < depth; k++) {
      long step = (long) k * VECTOR_BYTES;
      FloatVector value = broadcast(FLOATS, x[xAt + k]);
      IntVector both = IntVector.fromMemorySegment(INTS, MEMORY, panel + step, ORDER);
      low0 = value.fma(both.lanewise(LSHL, Short.SIZE).reinterpretAsFloats(), low0);
      high0 = value.fma(both.and(0xffff0000).reinterpretAsFloats(), high0);
      both = IntVector.fromMemorySegment(INTS, MEMORY, panel1 + step, ORDER);
      low1 = value.fma(both.lanewise(LSHL, Short.SIZE).reinterpretAsFloats(), low1);
      high1 = value.fma(both.and(0xffff0000).reinterpretAsFloats(), high1);
      both = IntVector.fromMemorySegment(INTS, MEMORY, panel2 + step, ORDER);
      low2 = value.fma(both.lanewise(LSHL, Short.SIZE).reinterpretAsFloats(), low2);
      high2 = value.fma(both.and(0xffff0000).reinterpretAsFloats(), high2);
      both = IntVector.fromMemorySegment(INTS, MEMORY, panel3 + step, ORDER);
      low3 = value.fma(both.lanewise(LSHL, Short.SIZE).reinterpretAsFloats(), low3);
      high3 = value.fma(both.and(0xffff0000).reinterpretAsFloats(), high3);
    }
    low0.intoArray(sums, at);
    high0.intoArray(sums, at + LANES);
    low1.intoArray(sums, at + 2 * LANES);
    high1.intoArray(sums, at + 3 * LANES);
    low2.intoArray(sums, at + 4 * LANES);
    high2.intoArray(sums, at + 5 * LANES);
    low3.intoArray(sums, at + 6 * LANES);
    high3.intoArray(sums, at + 7 * LANES);
  }

  private static void tile(
      float[] x, int[] rowAt, int depth, long panel, float[] sums, int at, int stride) {
    int row0 = rowAt[0];
    int row1 = rowAt[1];
    int row2 = rowAt[2];
    int row3 = rowAt[3];
    int row4 = rowAt[ROWS - 1];
    FloatVector low0 = FloatVector.zero(FLOATS);
    FloatVector high0 = low0;
    FloatVector low1 = low0;
    FloatVector high1 = low0;
    FloatVector low2 = low0;
    FloatVector high2 = low0;
    FloatVector low3 = low0;
    FloatVector high3 = low0;
    FloatVector low4 = low0;
    FloatVector high4 = low0;
    for (int k = 0; k < depth; k++) {
      IntVector both =
          IntVector.fromMemorySegment(INTS, MEMORY, panel + (long) k * VECTOR_BYTES, ORDER);
      FloatVector low = both.lanewise(LSHL, Short.SIZE).reinterpretAsFloats();
      FloatVector high = both.and(0xffff0000).reinterpretAsFloats();
      FloatVector value = broadcast(FLOATS, x[row0 + k]);
      low0 = value.fma(low, low0);
      high0 = value.fma(high, high0);
      value = broadcast(FLOATS, x[row1 + k]);
      low1 = value.fma(low, low1);
      high1 = value.fma(high, high1);
      value = broadcast(FLOATS, x[row2 + k]);
      low2 = value.fma(low, low2);
      high2 = value.fma(high, high2);
      value = broadcast(FLOATS, x[row3 + k]);
      low3 = value.fma(low, low3);
      high3 = value.fma(high, high3);
      if (WIDE) {
        value = broadcast(FLOATS, x[row4 + k]);
        low4 = value.fma(low, low4);
        high4 = value.fma(high, high4);
      }
    }
    low0.intoArray(sums, at);
    high0.intoArray(sums, at + LANES);
    low1.intoArray(sums, at + stride);
    high1.intoArray(sums, at + stride + LANES);
    low2.intoArray(sums, at + 2 * stride);
    high2.intoArray(sums, at + 2 * stride + LANES);
    low3.intoArray(sums, at + 3 * stride);
    high3.intoArray(sums, at + 3 * stride + LANES);
    if (WIDE) {
      low4.intoArray(sums, at + 4 * stride);
      high4.intoArray(sums, at + 4 * stride + LANES);
    }
  }
}
