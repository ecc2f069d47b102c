package trellis.kernels.cpu.matmul;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.onednn.Packing;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Simd;
import trellis.kernels.packing.WeightCache;

/** BF16 or int8 weights that are packed once for oneDNN. Int8 has a step for each output. */
final class DnnlWeights extends BlockedWeights {
  private static final int PANEL_ROWS = 16;

  /** Inputs lose as much to rounding as weights do, so the two share the columns' unevenness. */
  private static final double COLUMN_POWER = 0.5;

  private @Nullable SparseInputs sparse;

  DnnlWeights(TensorSource from, DnnlEncoding encoding, Context cpu) {
    super(from, encoding, cpu);
  }

  @Override
  public WeightType type() {
    return encoding.method() == Method.BF16_MATMUL ? WeightType.BF16 : WeightType.INT8;
  }

  @Override
  long dataBytes(int block) {
    return padded(packingOf(block).bytes());
  }

  @Override
  void fill(TensorSource from, Context cpu) {
    MemorySegment all;
    if (type().isInteger()) {
      String layout =
          encoding + " " + Simd.LANES + " " + packingOf(0) + " " + packingOf(blocks.length - 1);
      all = WeightCache.USERS.obtain(from, layout, bytes(), arena, to -> round(from, to, cpu));
      conditioner = new Conditioner(all, columns);
      if (SparseInputs.suit(rows, columns)) {
        sparse = new SparseInputs(this, from.contentId().map(id -> layout + " " + id));
      }
    } else {
      all = arena.allocate(bytes(), UNIT);
      round(from, all, cpu);
    }
    for (int i = 0; i < blocks.length; i++) {
      blocks[i] =
          new Block(
              i * width, dataOf(i, all), stepsOf(i, all).toArray(JAVA_FLOAT), new int[widthOf(i)]);
    }
    cpu.split(1, 0, (_, _, scratch) -> multiplyZeros(scratch));
  }

  private void round(TensorSource from, MemorySegment to, Context cpu) {
    Conditioner chosen = type().isInteger() ? Conditioner.store(from, COLUMN_POWER, to) : null;
    eachPanel(
        from,
        PANEL_ROWS,
        cpu,
        (firstRow, values, scratch) -> {
          int block = firstRow / width;
          Packing packing = packingOf(block);
          MemorySegment data = dataOf(block, to);
          MemorySegment steps = stepsOf(block, to);
          MemorySegment encoded = scratch.segment(0, rowBytes);
          for (int i = 0, output = firstRow % width; i < values.rows(); i++, output++) {
            float step =
                chosen == null
                    ? encoding.encode(
                        values.data(), values.at(i), columns, depth, true, encoded, 0, scratch)
                    : encoding.encode(
                        chosen.weights(values.data(), values.at(i), scratch),
                        0,
                        depth,
                        depth,
                        true,
                        encoded,
                        0,
                        scratch);
            steps.setAtIndex(JAVA_FLOAT, output, step);
            packing.put(output, encoded, data);
          }
        });
  }

  private void multiplyZeros(Scratch scratch) {
    MemorySegment zeros = scratch.segment(0, rowBytes);
    var _ = encoding.encode(new float[depth], 0, depth, depth, false, zeros, 0, scratch);
    for (Block block : blocks) {
      MemorySegment sums = sums(zeros, 1, block, block.data(), scratch);
      MemorySegment.copy(sums, JAVA_INT, 0, block.sumsOfZeros(), 0, block.width());
    }
  }

  @Override
  public void copyRow(int row, float[] to, int at, Scratch scratch) {
    Block block = blocks[row / width];
    Packing packing = packingOf(row / width);
    int output = row - block.first();
    float[] values = scratch.floats(3, depth);
    for (int column = 0; column < depth; column++) {
      int offset = packing.offset(output, encoding.placeOf(column, depth));
      values[column] = encoding.decodeWeight(block.data(), offset) * block.steps()[output];
    }
    if (conditioner == null) {
      System.arraycopy(values, 0, to, at, columns);
    } else {
      conditioner.restore(values, to, at);
    }
  }

  @Override
  void multiply(LiveRows all, Context cpu) {
    LiveRows product = sparse == null ? all : sparse.multiply(all, cpu);
    Inputs x = encode(product, cpu);
    int bands = Math.ceilDiv(product.count(), BAND_ROWS);
    cpu.split(
        bands * Math.ceilDiv(product.y().columns(), width),
        (Math.min(product.count(), BAND_ROWS) + 4L) * width * depth / 32,
        (first, end, scratch) -> {
          for (int item = first; item < end; item++) {
            Block block = blocks[item / bands];
            band(product, x, item % bands * BAND_ROWS, block, block.data(), scratch);
          }
        });
  }
}
