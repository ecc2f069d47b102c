package trellis.kernels.cpu.matmul;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static trellis.kernels.cpu.onednn.Problem.Order.BY_COLUMNS;
import static trellis.kernels.cpu.onednn.Problem.Order.BY_ROWS;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.onednn.Problem;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/**
 * {@code c = start + a b} for training, with both factors rounded to BF16 on their way to oneDNN.
 * Each tile of c is one call over the whole depth, so the threads change no bit.
 *
 * @param signs c is cleared wherever these, which may be c, are not positive
 */
public record Bf16Product(
    Factor a, Factor b, @Nullable Floats start, @Nullable Floats signs, Floats c) {
  private static final int TILE = 256;

  /** Each size needs a kernel of its own, so sizes are rounded up to this. */
  private static final int UNIT = 32;

  /** What multiplies a tile, on the thread whose scratch it is given. */
  public interface Kernel {
    void multiply(Problem tile, MemorySegment a, MemorySegment b, MemorySegment c, Scratch scratch);
  }

  /** A matrix whose products sum along each of its rows, or else down each of its columns. */
  public record Factor(Floats values, boolean alongRows) {
    int depth() {
      return alongRows ? values.columns() : values.rows();
    }

    /** The other side. */
    int length() {
      return alongRows ? values.rows() : values.columns();
    }

    /** A batch's rows are a depth too, and may have any number. */
    int paddedDepth() {
      int unit = Math.max(UNIT, Integer.highestOneBit(depth()) / 16);
      return Math.max(1, Math.ceilDiv(depth(), unit)) * unit;
    }

    int tiles() {
      return Math.ceilDiv(length(), TILE);
    }

    int paddedLength(int tile) {
      return Math.min(TILE, Math.ceilDiv(length() - tile * TILE, UNIT) * UNIT);
    }

    long offset(int tile) {
      return 2L * tile * TILE * paddedDepth();
    }

    /** Each tile dense, and stored the same way round as the values. */
    MemorySegment rounded(int slot, Context cpu) {
      MemorySegment to = cpu.shared().segment(slot, offset(tiles()));
      int depth = paddedDepth();
      cpu.split(
          alongRows ? length() : depth,
          values.columns(),
          (first, end, scratch) -> {
            for (int row = first; row < end; row++) {
              if (alongRows) {
                Bf16.write(
                    values.data(), values.at(row), depth(), depth, to, 2L * row * depth, scratch);
              } else {
                spread(row, to, scratch);
              }
            }
          });
      return to;
    }

    private void spread(int row, MemorySegment to, Scratch scratch) {
      for (int tile = 0; tile < tiles(); tile++) {
        int n = row < depth() ? Math.min(TILE, length() - tile * TILE) : 0;
        int width = paddedLength(tile);
        long offset = offset(tile) + 2L * row * width;
        Bf16.write(values.data(), values.at(row) + tile * TILE, n, width, to, offset, scratch);
      }
    }
  }

  public void run(Kernel kernel, Context cpu) {
    MemorySegment left = a.rounded(0, cpu);
    MemorySegment right = b.rounded(1, cpu);
    cpu.split(
        a.tiles() * b.tiles(),
        (long) TILE * TILE * a.paddedDepth() / 16,
        (first, end, scratch) -> {
          for (int item = first; item < end; item++) {
            int down = item % a.tiles();
            int across = item / a.tiles();
            var tile =
                new Problem(
                    Method.BF16_MATMUL,
                    a.paddedLength(down),
                    a.paddedDepth(),
                    b.paddedLength(across),
                    a.alongRows() ? BY_ROWS : BY_COLUMNS,
                    b.alongRows() ? BY_COLUMNS : BY_ROWS);
            MemorySegment sums = scratch.segment(1, (long) TILE * TILE * Float.BYTES);
            kernel.multiply(
                tile, left.asSlice(a.offset(down)), right.asSlice(b.offset(across)), sums, scratch);
            finish(down * TILE, across * TILE, sums, tile.columns(), scratch);
          }
        });
  }

  private void finish(int firstRow, int column, MemorySegment sums, int stride, Scratch scratch) {
    int n = Math.min(TILE, c.columns() - column);
    float[] line = scratch.floats(0, n);
    for (int row = firstRow; row < Math.min(c.rows(), firstRow + TILE); row++) {
      long from = (long) (row - firstRow) * stride * Float.BYTES;
      int at = c.at(row) + column;
      if (start == null) {
        MemorySegment.copy(sums, JAVA_FLOAT, from, c.data(), at, n);
      } else {
        MemorySegment.copy(sums, JAVA_FLOAT, from, line, 0, n);
        Spans.add(line, 0, start.data(), start.at(row) + column, c.data(), at, n);
      }
      if (signs != null) {
        Spans.rectify(signs.data(), signs.at(row) + column, c.data(), at, n);
      }
    }
  }
}
