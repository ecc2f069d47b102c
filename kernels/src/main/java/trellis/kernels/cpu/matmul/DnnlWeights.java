package trellis.kernels.cpu.matmul;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static trellis.kernels.cpu.onednn.Problem.Order.BY_ROWS;
import static trellis.kernels.cpu.onednn.Problem.Order.PACKED;

import java.lang.foreign.MemorySegment;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.onednn.OneDnn;
import trellis.kernels.cpu.onednn.Packing;
import trellis.kernels.cpu.onednn.Problem;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;

/**
 * Weights that are packed once for oneDNN, in blocks of outputs. A thread multiplies one block by
 * one band of rows at a time, and finishes those sums while they are in its cache. Neither size
 * depends on the threads.
 */
final class DnnlWeights extends CpuWeights {
  /** Rows are padded to a multiple of this, and so are blocks. */
  private static final int UNIT = 64;

  private static final int BLOCK_WEIGHTS = 128 << 10;
  private static final int NARROWEST_BLOCK = 128;
  private static final int BAND_ROWS = 64;

  /** Each number of rows needs a kernel of its own, so larger ones are rounded up to fours. */
  private static final int EXACT_ROWS = 8;

  private static final int PANEL_ROWS = 16;

  /**
   * Some outputs, from the first on.
   *
   * @param steps what 1 stands for in each
   * @param sumsOfZeros what each gives for an input of zeros
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Block(int first, Packing packing, MemorySegment data, float[] steps, int[] sumsOfZeros) {
    int width() {
      return steps.length;
    }

    int columnsIn(LiveRows product) {
      return Math.min(width(), product.y().columns() - first);
    }
  }

  private final DnnlEncoding encoding;
  private final int depth;
  private final int rowBytes;
  private final int width;
  private final Block[] blocks;
  private final long bytes;

  DnnlWeights(TensorSource from, DnnlEncoding encoding, Context cpu) {
    super(from, cpu);
    this.encoding = encoding;
    depth = padded(columns);
    rowBytes = depth * encoding.method().bytes();
    width = Math.clamp(padded(BLOCK_WEIGHTS / depth), NARROWEST_BLOCK, LiveRows.WIDEST);
    blocks = new Block[Math.ceilDiv(rows, width)];
    long total = 0;
    for (int i = 0; i < blocks.length; i++) {
      total += padded(packingOf(i).bytes()) + (long) widthOf(i) * Float.BYTES;
    }
    bytes = total;
  }

  private static int padded(int length) {
    return Math.ceilDiv(length, UNIT) * UNIT;
  }

  private int widthOf(int block) {
    return Math.min(width, padded(rows - block * width));
  }

  private Packing packingOf(int block) {
    return OneDnn.get().orElseThrow().packing(encoding.method(), widthOf(block), depth);
  }

  @Override
  public WeightType type() {
    return encoding.method() == Method.BF16_MATMUL ? WeightType.BF16 : WeightType.INT8;
  }

  @Override
  public long bytes() {
    return bytes;
  }

  @Override
  void fill(TensorSource from, Context cpu) {
    MemorySegment all = arena.allocate(bytes, UNIT);
    long at = 0;
    for (int i = 0; i < blocks.length; i++) {
      Packing packing = packingOf(i);
      blocks[i] =
          new Block(
              i * width,
              packing,
              all.asSlice(at, packing.bytes()),
              new float[widthOf(i)],
              new int[widthOf(i)]);
      at += padded(packing.bytes());
    }
    eachPanel(from, PANEL_ROWS, cpu, this::store);
    cpu.split(1, 0, (_, _, scratch) -> multiplyZeros(scratch));
  }

  private void store(int firstRow, Floats values, Scratch scratch) {
    Block block = blocks[firstRow / width];
    MemorySegment encoded = scratch.segment(0, rowBytes);
    for (int i = 0; i < values.rows(); i++) {
      int output = firstRow + i - block.first();
      block.steps()[output] =
          encoding.encode(values.data(), values.at(i), columns, depth, true, encoded, 0, scratch);
      block.packing().put(output, encoded, block.data());
    }
  }

  private void multiplyZeros(Scratch scratch) {
    MemorySegment zeros = scratch.segment(0, rowBytes);
    var _ = encoding.encode(new float[depth], 0, depth, depth, false, zeros, 0, scratch);
    for (Block block : blocks) {
      MemorySegment sums = sums(block, zeros, 1, scratch);
      MemorySegment.copy(sums, JAVA_INT, 0, block.sumsOfZeros(), 0, block.width());
    }
  }

  @Override
  public void copyRow(int row, float[] to, int at, Scratch scratch) {
    Block block = blocks[row / width];
    int output = row - block.first();
    for (int column = 0; column < columns; column++) {
      int offset = block.packing().offset(output, encoding.placeOf(column, depth));
      to[at + column] = encoding.decodeWeight(block.data(), offset) * block.steps()[output];
    }
  }

  @Override
  void multiply(LiveRows product, Context cpu) {
    int rows = product.count();
    MemorySegment x = cpu.shared().segment(0, (long) kernelRows(rows) * rowBytes);
    float[] steps = cpu.shared().floats(0, rows);
    cpu.split(
        rows,
        columns,
        (first, end, scratch) -> {
          for (int row = first; row < end; row++) {
            long to = (long) row * rowBytes;
            steps[row] =
                encoding.encode(
                    product.x().data(), product.xAt(row), columns, depth, false, x, to, scratch);
          }
        });
    int bands = Math.ceilDiv(rows, BAND_ROWS);
    cpu.split(
        bands * Math.ceilDiv(product.y().columns(), width),
        (Math.min(rows, BAND_ROWS) + 4L) * width * depth / 32,
        (first, end, scratch) -> {
          for (int item = first; item < end; item++) {
            band(product, item % bands * BAND_ROWS, blocks[item / bands], x, steps, scratch);
          }
        });
  }

  private static int kernelRows(int rows) {
    return rows <= EXACT_ROWS ? rows : Math.ceilDiv(rows, 4) * 4;
  }

  private void band(
      LiveRows product, int first, Block block, MemorySegment x, float[] steps, Scratch scratch) {
    int rows = Math.min(BAND_ROWS, product.count() - first);
    MemorySegment sums = sums(block, x.asSlice((long) first * rowBytes), kernelRows(rows), scratch);
    for (int i = 0; i < rows; i++) {
      long from = (long) i * block.width() * Integer.BYTES;
      encoding.finish(product, first + i, steps[first + i], block, sums, from, scratch);
    }
  }

  private MemorySegment sums(Block block, MemorySegment x, int rows, Scratch scratch) {
    MemorySegment sums = scratch.segment(1, (long) BAND_ROWS * width * Integer.BYTES);
    var problem = new Problem(encoding.method(), rows, depth, block.width(), BY_ROWS, PACKED);
    scratch.multiplier().multiply(problem, x, block.data(), sums);
    return sums;
  }
}
