package trellis.bench.checks;

import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/** A matrix with guards above, below and beside it, and the memory of what all of that held. */
final class Guarded implements AutoCloseable {
  private static final int ROWS = 64;

  /** Around outputs. Around inputs there is NaN, which spoils any result that it reaches. */
  private static final float GUARD = -0x1.5Ap100f;

  private final Device device;
  private final String name;
  private final Matrix whole;
  private final Matrix matrix;
  private final float[] initial;

  /** An input, whose rows from {@code live} on are filler and hold NaN. */
  static Guarded input(
      Device device, String name, DataType type, double[][] values, int live, int gap) {
    int columns = values[0].length;
    return new Guarded(
        device,
        name,
        type,
        values.length,
        columns,
        gap,
        Float.NaN,
        n -> n / columns < live ? values[n / columns][n % columns] : Double.NaN);
  }

  /** An output, full of NaN. */
  static Guarded output(Device device, String name, DataType type, int rows, int columns, int gap) {
    return new Guarded(device, name, type, rows, columns, gap, GUARD, _ -> Double.NaN);
  }

  private Guarded(
      Device device,
      String name,
      DataType type,
      int rows,
      int columns,
      int gap,
      float guard,
      IntToDoubleFunction values) {
    this.device = device;
    this.name = name;
    whole = device.allocate(type, rows + 2 * ROWS, columns + gap);
    matrix = whole.rows(ROWS, rows).columns(0, columns);
    initial = new float[(int) whole.size()];
    Arrays.fill(initial, guard);
    for (int n = 0; n < matrix.size(); n++) {
      initial[index(n / columns, n % columns)] = (float) values.applyAsDouble(n);
    }
    reset();
  }

  Matrix matrix() {
    return matrix;
  }

  void reset() {
    device.write(whole, initial);
  }

  private int index(int row, int column) {
    return (ROWS + row) * whole.columns() + column;
  }

  /** The values, provided that the guards are intact. */
  double[][] read() {
    float[] all = device.readFloats(whole);
    float[] values = new float[(int) matrix.size()];
    for (int row = 0, columns = matrix.columns(); row < matrix.rows(); row++) {
      System.arraycopy(all, index(row, 0), values, row * columns, columns);
      System.arraycopy(initial, index(row, 0), all, index(row, 0), columns);
    }
    requireInitial(all, "it wrote outside ");
    return Transfers.rowsOf(values, matrix.columns());
  }

  void requireUnchanged() {
    requireInitial(device.readFloats(whole), "it changed its input ");
  }

  private void requireInitial(float[] all, String fault) {
    int n = Arrays.mismatch(all, initial);
    if (n >= 0) {
      throw new Rejection(
          fault
              + name
              + ", at row "
              + (n / whole.columns() - ROWS)
              + " of "
              + matrix.rows()
              + " and column "
              + n % whole.columns()
              + " of "
              + matrix.columns());
    }
  }

  @Override
  public void close() {
    whole.buffer().close();
  }
}
