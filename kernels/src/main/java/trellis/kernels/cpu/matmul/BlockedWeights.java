package trellis.kernels.cpu.matmul;

import static trellis.kernels.cpu.onednn.Problem.Order.BY_ROWS;
import static trellis.kernels.cpu.onednn.Problem.Order.PACKED;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import trellis.kernels.TensorSource;
import trellis.kernels.cpu.onednn.OneDnn;
import trellis.kernels.cpu.onednn.Packing;
import trellis.kernels.cpu.onednn.Problem;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Scratch;

/**
 * Weights in blocks of outputs, whose products round their inputs too. A thread multiplies one
 * block by one band of rows at a time, and finishes those sums while they are in its cache. Neither
 * size depends on the threads.
 */
abstract class BlockedWeights extends CpuWeights {
  /** Rows are padded to a multiple of this, and so are blocks. */
  static final int UNIT = Conditioner.UNIT;

  static final int BAND_ROWS = 64;

  private static final int BLOCK_WEIGHTS = 128 << 10;
  private static final int NARROWEST_BLOCK = 128;

  /** Each number of rows needs a kernel of its own, so larger ones are rounded up to fours. */
  private static final int EXACT_ROWS = 8;

  /**
   * Some outputs, from the first on.
   *
   * @param steps what 1 stands for in each
   * @param sumsOfZeros what oneDNN gives in each for an input of zeros
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Block(int first, MemorySegment data, float[] steps, int[] sumsOfZeros) {
    int width() {
      return steps.length;
    }

    int columnsIn(LiveRows product) {
      return Math.clamp(product.y().columns() - first, 0, width());
    }
  }

  /** The live rows of a product as they are encoded, and what 1 stands for in each. */
  @SuppressWarnings("ArrayRecordComponent")
  record Inputs(MemorySegment rows, float[] steps) {}

  final DnnlEncoding encoding;
  final int depth;
  final int rowBytes;
  final int width;
  final Block[] blocks;

  /** For integers. */
  @Nullable Conditioner conditioner;

  BlockedWeights(TensorSource from, DnnlEncoding encoding, Context cpu) {
    super(from, cpu);
    this.encoding = encoding;
    depth = padded(columns);
    rowBytes = depth * encoding.method().bytes();
    width = Math.clamp(padded(BLOCK_WEIGHTS / depth), NARROWEST_BLOCK, LiveRows.WIDEST);
    blocks = new Block[Math.ceilDiv(rows, width)];
  }

  static int padded(int length) {
    return Math.ceilDiv(length, UNIT) * UNIT;
  }

  final int widthOf(int block) {
    return Math.min(width, padded(rows - block * width));
  }

  final Packing packingOf(int block) {
    return OneDnn.get().orElseThrow().packing(encoding.method(), widthOf(block), depth);
  }

  /** What a block takes, without its steps. */
  abstract long dataBytes(int block);

  /** After the conditioner's scales come the blocks, each after its steps. */
  private long offsetOf(int block) {
    return Conditioner.bytes(columns) + block * (dataBytes(0) + (long) width * Float.BYTES);
  }

  final MemorySegment stepsOf(int block, MemorySegment all) {
    return all.asSlice(offsetOf(block), (long) widthOf(block) * Float.BYTES);
  }

  final MemorySegment dataOf(int block, MemorySegment all) {
    return all.asSlice(offsetOf(block) + (long) widthOf(block) * Float.BYTES, dataBytes(block));
  }

  @Override
  public final long bytes() {
    int last = blocks.length - 1;
    return offsetOf(last) + (long) widthOf(last) * Float.BYTES + dataBytes(last);
  }

  final Inputs encode(LiveRows product, Context cpu) {
    int count = product.count();
    MemorySegment x = cpu.shared().segment(0, (long) kernelRows(count) * rowBytes);
    float[] steps = cpu.shared().floats(0, count);
    cpu.split(
        count,
        2L * columns,
        (first, end, scratch) -> {
          for (int row = first; row < end; row++) {
            long to = (long) row * rowBytes;
            float[] values = product.x().data();
            int at = product.xAt(row);
            steps[row] =
                conditioner == null
                    ? encoding.encode(values, at, columns, depth, false, x, to, scratch)
                    : encoding.encode(
                        conditioner.inputs(values, at, scratch),
                        0,
                        depth,
                        depth,
                        false,
                        x,
                        to,
                        scratch);
          }
        });
    return new Inputs(x, steps);
  }

  private static int kernelRows(int rows) {
    return rows <= EXACT_ROWS ? rows : Math.ceilDiv(rows, 4) * 4;
  }

  /** Multiplies a band of rows by a block, whose weights lie as oneDNN wants them. */
  final void band(
      LiveRows product, Inputs x, int first, Block block, MemorySegment weights, Scratch scratch) {
    int count = Math.min(BAND_ROWS, product.count() - first);
    MemorySegment sums =
        sums(x.rows().asSlice((long) first * rowBytes), kernelRows(count), block, weights, scratch);
    for (int i = 0; i < count; i++) {
      long from = (long) i * block.width() * Integer.BYTES;
      encoding.finish(product, first + i, x.steps()[first + i], block, sums, from, scratch);
    }
  }

  final MemorySegment sums(
      MemorySegment x, int count, Block block, MemorySegment weights, Scratch scratch) {
    MemorySegment sums = scratch.segment(1, (long) BAND_ROWS * width * Integer.BYTES);
    var problem = new Problem(encoding.method(), count, depth, block.width(), BY_ROWS, PACKED);
    scratch.multiplier().multiply(problem, x, weights, sums);
    return sums;
  }
}
