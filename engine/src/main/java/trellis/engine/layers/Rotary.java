package trellis.engine.layers;

import static trellis.kernels.formula.Functions.swapHalves;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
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

  private final Device device;
  private final List<Double> frequencies;

  /** The last is the longest. Captured work may still read the others. */
  private final List<Matrix> tables = new ArrayList<>();

  /** Positions run from 0 up to but without {@code positions}. The usual base is 10,000. */
  public Rotary(Device device, int headSize, int positions, double base) {
    this(device, frequencies(headSize, base), positions);
  }

  /** With an angle for each of a head's points, by which it turns from one position to the next. */
  public Rotary(Device device, List<Double> frequencies, int positions) {
    if (frequencies.isEmpty() || positions < 1) {
      throw new IllegalArgumentException("rotary positions need some angles and some positions");
    }
    this.device = device;
    this.frequencies = List.copyOf(frequencies);
    reserve(positions);
  }

  /** The usual angles, which fall from 1 towards {@code 1 / base}. */
  public static List<Double> frequencies(int headSize, double base) {
    if (headSize < 2 || headSize % 2 != 0 || !(base > 0)) {
      throw new IllegalArgumentException(
          "rotary positions need an even head size and a positive base");
    }
    int half = headSize / 2;
    return IntStream.range(0, half)
        .mapToObj(i -> StrictMath.pow(base, -(double) i / half))
        .toList();
  }

  /** Makes room for so many positions. It must not be called while work is being captured. */
  public void reserve(int positions) {
    int held = tables.isEmpty() ? 0 : tables.getLast().rows();
    if (positions > held) {
      int rows = Math.max(positions, 2 * held);
      tables.add(device.allocate(DataType.F32, rows, 4 * frequencies.size()));
      device.write(tables.getLast(), table(frequencies, rows));
    }
  }

  /** [positions, 2 * headSize]: the cosines, and then the sines, as {@link #FORMULA} takes them. */
  public static float[] table(int headSize, int positions, double base) {
    return table(frequencies(headSize, base), positions);
  }

  private static float[] table(List<Double> frequencies, int positions) {
    int half = frequencies.size();
    float[] values = new float[Math.multiplyExact(positions, 4 * half)];
    for (int position = 0; position < positions; position++) {
      for (int i = 0; i < half; i++) {
        int at = position * 4 * half + i;
        double angle = position * frequencies.get(i);
        values[at] = (float) StrictMath.cos(angle);
        values[at + half] = values[at];
        values[at + 3 * half] = (float) StrictMath.sin(angle);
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
    int headSize = 2 * frequencies.size();
    Matrix table = tables.getLast();
    return FORMULA.applyPerHead(
        x.heads(headSize),
        x,
        Argument.rowsOf(table.columns(0, headSize), positions),
        Argument.rowsOf(table.columns(headSize, headSize), positions));
  }

  @Override
  public void close() {
    tables.forEach(table -> table.buffer().close());
  }
}
