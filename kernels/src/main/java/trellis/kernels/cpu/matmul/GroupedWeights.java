package trellis.kernels.cpu.matmul;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static trellis.kernels.cpu.vector.Simd.LANES;
import static trellis.kernels.packing.GroupRounding.GROUP;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.onednn.Packing;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.packing.GroupRounding;
import trellis.kernels.packing.WeightCache;

/**
 * Weights as 4-bit codes, in blocks of {@link Nibbles}. A group's scale is a small multiple of its
 * output's step, so every weight is also an int8. Few rows are multiplied by the codes themselves.
 * For more, a block is widened for oneDNN, which gives the very same integers.
 *
 * <p>Where oneDNN is missing this also serves int8, whose code is two of 4 bits.
 */
final class GroupedWeights extends BlockedWeights {
  /** With this multiple, two weights add up to 128 at most, which {@link Int8Encoding} may need. */
  private static final int LARGEST_MULTIPLE = 8;

  /** A row's largest value in steps. Clipping it a little gives all the others a finer step. */
  private static final int REACH_OF_INT4 = 68;

  private static final int FEWEST_ROWS_TO_WIDEN = 4;

  /** A block is widened once for so many rows. */
  private static final int WIDENED_ROWS = 4 * BAND_ROWS;

  private static final int[] ZEROS = new int[LiveRows.WIDEST];

  private final WeightType type;
  private final int planes;
  private final @Nullable Packing[] packings;

  /**
   * @param library how oneDNN takes int8, if it does
   */
  GroupedWeights(TensorSource from, WeightType type, @Nullable DnnlEncoding library, Context cpu) {
    super(from, library != null ? library : new Int8Encoding(Method.INT8_MATMUL, false), cpu);
    this.type = type;
    planes = type.bits() / 4;
    packings = new Packing[blocks.length];
    for (int i = 0; library != null && i < blocks.length; i++) {
      packings[i] = packingOf(i).keepsOutputsTogether(LANES) ? packingOf(i) : null;
    }
  }

  @Override
  public WeightType type() {
    return type;
  }

  private Nibbles layoutOf(int block) {
    return new Nibbles(widthOf(block), depth / GROUP * planes);
  }

  /** The codes, and then each output's sum for an input of zeros. */
  @Override
  long dataBytes(int block) {
    return layoutOf(block).bytes() + (long) widthOf(block) * Integer.BYTES;
  }

  @Override
  void fill(TensorSource from, Context cpu) {
    MemorySegment all =
        WeightCache.USERS.obtain(
            from, type + " in lanes of " + LANES, bytes(), arena, to -> round(from, to, cpu));
    conditioner = new Conditioner(all, columns);
    for (int i = 0; i < blocks.length; i++) {
      MemorySegment data = dataOf(i, all);
      blocks[i] =
          new Block(
              i * width,
              data,
              stepsOf(i, all).toArray(JAVA_FLOAT),
              data.asSlice(layoutOf(i).bytes()).toArray(JAVA_INT));
    }
  }

  private void round(TensorSource from, MemorySegment to, Context cpu) {
    Conditioner chosen = Conditioner.store(from, planes == 1 ? 1 : 0.5, to);
    int groups = depth / GROUP;
    int most = planes == 1 ? LARGEST_MULTIPLE : 1;
    eachPanel(
        from,
        UNIT,
        cpu,
        (firstRow, values, scratch) -> {
          // In steps, and in the order that inputs are encoded in.
          float[] placed = scratch.floats(0, UNIT * depth);
          MemorySegment steps = stepsOf(firstRow / width, to);
          for (int row = 0; row < values.rows(); row++) {
            float[] even = chosen.weights(values.data(), values.at(row), scratch);
            float step = Int8Encoding.stepOf(even, depth, planes == 1 ? REACH_OF_INT4 : 119);
            steps.setAtIndex(JAVA_FLOAT, firstRow % width + row, step);
            place(even, 1 / step, placed, row * depth);
          }
          byte[] codes = new byte[values.rows() * depth];
          float[] multiples = scratch.floats(1, UNIT * groups);
          new GroupRounding(
                  type.bits(),
                  scale ->
                      Math.copySign(
                          Math.min(most, Math.max(1, Math.round(Math.abs(scale)))), scale))
              .round(placed, values.rows() * groups, codes, multiples);
          for (int row = 0; row < values.rows(); row++) {
            store(firstRow + row, codes, multiples, row * groups, to);
          }
        });
  }

  private void place(float[] row, float factor, float[] to, int at) {
    for (int part = 0, quarter = depth / 4; part < 4; part++) {
      for (int i = 0; i < quarter; i++) {
        to[at + 4 * i + part] = row[part * quarter + i] * factor;
      }
    }
  }

  private void store(int row, byte[] codes, float[] multiples, int firstGroup, MemorySegment all) {
    Nibbles layout = layoutOf(row / width);
    MemorySegment data = dataOf(row / width, all);
    int output = row % width;
    int sum = 0;
    for (int run = 0; run < layout.runs(); run++) {
      int group = firstGroup + run / planes;
      int shift = 4 * (run % planes);
      int multiple = (int) multiples[group] << shift;
      data.set(JAVA_BYTE, layout.multipleAt(output, run), (byte) multiple);
      for (int word = 0; word < Nibbles.WORDS; word++) {
        int nibbles = 0;
        for (int i = 0; i < 8; i++) {
          int code = codes[group * GROUP + 8 * word + i] >> shift & 15;
          nibbles |= code << Nibbles.shiftOf(i);
          sum += (code - 8) * multiple;
        }
        data.set(JAVA_INT, layout.wordAt(output, run * Nibbles.WORDS + word), nibbles);
      }
    }
    data.set(JAVA_INT, layout.bytes() + (long) output * Integer.BYTES, 128 * sum);
  }

  @Override
  public void copyRow(int row, float[] to, int at, Scratch scratch) {
    Nibbles layout = layoutOf(row / width);
    Block block = blocks[row / width];
    int output = row % width;
    float[] even = scratch.floats(3, depth);
    Arrays.fill(even, 0, depth, 0);
    for (int run = 0; run < layout.runs(); run++) {
      float scale =
          block.data().get(JAVA_BYTE, layout.multipleAt(output, run)) * block.steps()[output];
      for (int word = 0; word < Nibbles.WORDS; word++) {
        int nibbles = block.data().get(JAVA_INT, layout.wordAt(output, run * Nibbles.WORDS + word));
        for (int i = 0, place = run / planes * GROUP + 8 * word; i < 8; i++, place++) {
          even[(place & 3) * (depth / 4) + (place >> 2)] +=
              ((nibbles >> Nibbles.shiftOf(i) & 15) - 8) * scale;
        }
      }
    }
    Objects.requireNonNull(conditioner).restore(even, to, at);
  }

  @Override
  void multiply(LiveRows product, Context cpu) {
    Inputs x = encode(product, cpu);
    int count = product.count();
    boolean widens =
        count >= FEWEST_ROWS_TO_WIDEN && packings[0] != null && packings[blocks.length - 1] != null;
    int length = Nibbles.factorsOf(depth / GROUP * planes);
    int[] factors = cpu.shared().ints(1, widens ? 0 : Math.multiplyExact(count, length));
    cpu.split(
        widens ? 0 : count,
        4L * depth,
        (first, end, scratch) -> {
          int[] bytes = scratch.ints(0, depth / 4);
          for (int row = first; row < end; row++) {
            MemorySegment.copy(x.rows(), JAVA_INT, (long) row * rowBytes, bytes, 0, depth / 4);
            Nibbles.prepare(bytes, depth / GROUP, planes, factors, row * length);
          }
        });
    int parts = Math.ceilDiv(count, WIDENED_ROWS);
    cpu.split(
        parts * Math.ceilDiv(product.y().columns(), width),
        (Math.min(count, WIDENED_ROWS) + 4L) * width * depth / 32,
        (first, end, scratch) -> {
          for (int item = first; item < end; item++) {
            int firstRow = item % parts * WIDENED_ROWS;
            int endRow = Math.min(count, firstRow + WIDENED_ROWS);
            if (widens) {
              widened(product, x, firstRow, endRow, item / parts, scratch);
            } else {
              narrow(product, x, factors, firstRow, endRow, item / parts, scratch);
            }
          }
        });
  }

  private void widened(
      LiveRows product, Inputs x, int firstRow, int endRow, int block, Scratch scratch) {
    Packing packing = Objects.requireNonNull(packings[block]);
    MemorySegment weights = scratch.segment(0, packing.bytes());
    layoutOf(block).widen(blocks[block].data().address(), packing, weights.address());
    for (int row = firstRow; row < endRow; row += BAND_ROWS) {
      band(product, x, row, blocks[block], weights, scratch);
    }
  }

  private void narrow(
      LiveRows product,
      Inputs x,
      int[] factors,
      int firstRow,
      int endRow,
      int block,
      Scratch scratch) {
    Nibbles layout = layoutOf(block);
    int[] sums = scratch.ints(0, layout.outputs());
    for (int row = firstRow; row < endRow; row++) {
      layout.multiply(
          blocks[block].data().address(), factors, row * Nibbles.factorsOf(layout.runs()), sums);
      Int8Encoding.finish(product, row, x.steps()[row], blocks[block], sums, ZEROS);
    }
  }
}
