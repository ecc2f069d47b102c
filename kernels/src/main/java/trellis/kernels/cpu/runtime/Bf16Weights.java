package trellis.kernels.cpu.runtime;

import static jdk.incubator.vector.FloatVector.broadcast;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.INTS;
import static trellis.kernels.cpu.vector.Simd.LANES;
import static trellis.kernels.cpu.vector.Simd.WIDE;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import trellis.kernels.cpu.vector.Scratch;

/**
 * BF16 weights for a processor that has no such product. They are widened in registers, which
 * halves the memory that a search of few rows must read.
 *
 * <p>A panel is [inputs, LANES] ints, with an output in each half.
 */
final class Bf16Weights extends NarrowWeights {
  /** With five, the JIT spills sums from AVX2's registers. */
  private static final int ROWS = WIDE ? 5 : 4;

  private static final int COLUMNS = 2 * LANES;

  /** So many bytes of weights stay in the second-level cache while the rows pass. */
  private static final int BLOCK_BYTES = 128 << 10;

  private final int[] panels;

  Bf16Weights(int rows, int columns) {
    super(rows, columns, COLUMNS);
    panels = new int[Math.multiplyExact(Math.ceilDiv(rows, COLUMNS), columns * LANES)];
  }

  @Override
  long bytes() {
    return (long) panels.length * Integer.BYTES;
  }

  private int at(int row) {
    return row / COLUMNS * columns() * LANES + row % LANES;
  }

  @Override
  void store(int firstRow, int count, float[] values, int at, Scratch scratch) {
    int n = columns();
    for (int lane = 0; lane < Math.min(count, LANES); lane++) {
      int to = at(firstRow + lane);
      for (int k = 0; k < n; k++) {
        int high = lane + LANES < count ? Bf16.round(values[at + (lane + LANES) * n + k]) : 0;
        panels[to + k * LANES] = Bf16.round(values[at + lane * n + k]) | high << Short.SIZE;
      }
    }
  }

  @Override
  public void copyRow(int row, float[] to, int at) {
    int shift = row % COLUMNS / LANES * Short.SIZE;
    for (int k = 0, from = at(row); k < columns(); k++) {
      to[at + k] = Bf16.widen(panels[from + k * LANES] >>> shift);
    }
  }

  @Override
  public void multiply(LiveRows product, Context cpu) {
    // With few rows, a panel is used up before the next is read, so that reading goes on evenly.
    int bytes = product.count() <= 2 * ROWS ? BLOCK_BYTES / 8 : BLOCK_BYTES;
    int most = Math.clamp(bytes / 2 / columns(), COLUMNS, LiveRows.WIDEST) / COLUMNS;
    cpu.split(
        Math.ceilDiv(product.y().columns(), COLUMNS),
        (product.count() + 1L) * COLUMNS * columns() / 8,
        (first, end, scratch) -> {
          for (int panel = first; panel < end; panel += most) {
            block(product, panel * COLUMNS, Math.min(most, end - panel) * COLUMNS, scratch);
          }
        });
  }

  private void block(LiveRows product, int firstColumn, int width, Scratch scratch) {
    float[] sums = scratch.floats(0, ROWS * width);
    int[] rowAt = scratch.ints(0, ROWS);
    int n = Math.min(width, product.y().columns() - firstColumn);
    for (int row = 0; row < product.count(); row += ROWS) {
      int rows = Math.min(ROWS, product.count() - row);
      for (int i = 0; i < ROWS; i++) {
        rowAt[i] = product.xAt(row + Math.min(i, rows - 1));
      }
      for (int j = 0; j < width; j += COLUMNS) {
        tile(product.x().data(), rowAt, columns(), panels, at(firstColumn + j), sums, j, width);
      }
      for (int i = 0; i < rows; i++) {
        product.finish(row + i, firstColumn, n, sums, i * width);
      }
    }
  }

  private static void tile(
      float[] x, int[] rowAt, int depth, int[] panel, int from, float[] sums, int at, int stride) {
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
      IntVector both = IntVector.fromArray(INTS, panel, from + k * LANES);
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
