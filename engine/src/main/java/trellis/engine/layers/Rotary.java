package trellis.engine.layers;

import static trellis.kernels.formula.Functions.swapHalves;

import trellis.engine.Argument;
import trellis.engine.Formula;
import trellis.engine.Tensor;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/**
 * Rotary position encodings (RoPE). Columns i and i + headSize / 2 of each head are a point, which
 * is turned by the angle {@code position * base^(-2 i / headSize)}.
 */
public final class Rotary implements AutoCloseable {
  /** Of a head, its angles' cosines, and their sines, negated in the first half. */
  public static final Formula FORMULA =
      Formula.of((x, cos, sin) -> x.times(cos).plus(swapHalves(x).times(sin))).named("rope");

  private final int headSize;

  private final Matrix table;

  /** Positions run from 0 up to but without {@code positions}. The usual base is 10,000. */
  public Rotary(Device device, int headSize, int positions, double base) {
    if (headSize < 2 || headSize % 2 != 0 || positions < 1 || !(base > 0)) {
      throw new IllegalArgumentException(
          "rotary positions need an even head size, some positions and a positive base");
    }
    this.headSize = headSize;
    table = device.allocate(DataType.F32, positions, 2 * headSize);
    device.write(table, table(headSize, positions, base));
  }

  /** [positions, 2 * headSize]: the cosines, and then the sines, as {@link #FORMULA} takes them. */
  public static float[] table(int headSize, int positions, double base) {
    int half = headSize / 2;
    float[] values = new float[Math.multiplyExact(positions, 2 * headSize)];
    for (int i = 0; i < half; i++) {
      double frequency = StrictMath.pow(base, -(double) i / half);
      for (int position = 0; position < positions; position++) {
        int at = position * 2 * headSize + i;
        values[at] = (float) StrictMath.cos(position * frequency);
        values[at + half] = values[at];
        values[at + 3 * half] = (float) StrictMath.sin(position * frequency);
        values[at + 2 * half] = -values[at + 3 * half];
      }
    }
    return values;
  }

  /**
   * Turns queries or keys [rows, heads * headSize].
   *
   * @param positions I32 [1, rows]. A negative one marks filler, whose row becomes zeros
   */
  public Tensor apply(Tensor x, Matrix positions) {
    positions.requireShape("the positions", 1, x.rows());
    return FORMULA.applyPerHead(
        x.heads(headSize),
        x,
        Argument.rowsOf(table.columns(0, headSize), positions),
        Argument.rowsOf(table.columns(headSize, headSize), positions));
  }

  @Override
  public void close() {
    table.buffer().close();
  }
}
