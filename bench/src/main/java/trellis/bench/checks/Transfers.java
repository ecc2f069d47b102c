package trellis.bench.checks;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.random.RandomGenerator;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;

/** Moves a check's numbers to and from the device, through matrices that it frees together. */
public final class Transfers implements AutoCloseable {
  private final Device device;
  private final List<Matrix> owned = new ArrayList<>();

  public Transfers(Device device) {
    this.device = device;
  }

  public static double[][] normal(RandomGenerator random, int rows, int columns) {
    double[][] values = new double[rows][columns];
    for (double[] row : values) {
      Arrays.setAll(row, _ -> random.nextGaussian());
    }
    return values;
  }

  /** Cuts values, in place, to ones that a type holds exactly. */
  public static double[][] round(double[][] values, DataType type) {
    int kept = type == DataType.BF16 ? 0xFFFF0000 : -1;
    for (double[] row : values) {
      Arrays.setAll(row, c -> Float.intBitsToFloat(Float.floatToIntBits((float) row[c]) & kept));
    }
    return values;
  }

  public Matrix allocate(DataType type, int rows, int columns) {
    owned.add(device.allocate(type, rows, columns));
    return owned.getLast();
  }

  public Matrix like(Matrix other) {
    return allocate(other.type(), other.rows(), other.columns());
  }

  public Matrix ints(int... values) {
    Matrix matrix = allocate(DataType.I32, 1, values.length);
    device.write(matrix, values);
    return matrix;
  }

  public Matrix put(DataType type, double[][] values) {
    Matrix matrix = allocate(type, values.length, values[0].length);
    write(matrix, values);
    return matrix;
  }

  /** Fills a matrix, which may be a slice of columns. */
  public void write(Matrix to, double[][] values) {
    float[] flat = new float[Math.toIntExact(to.size())];
    for (int n = 0; n < flat.length; n++) {
      flat[n] = (float) values[n / to.columns()][n % to.columns()];
    }
    Matrix dense = to.isDense() ? to : like(to);
    device.write(dense, flat);
    if (!to.isDense()) {
      device.run(new Elementwise.Copy(dense, to));
    }
  }

  /** Reads a matrix, which may be a slice of columns. */
  public double[][] read(Matrix from) {
    Matrix dense = from.isDense() ? from : like(from);
    if (!from.isDense()) {
      device.run(new Elementwise.Copy(from, dense));
    }
    return rowsOf(device.readFloats(dense), from.columns());
  }

  static double[][] rowsOf(float[] flat, int columns) {
    double[][] values = new double[flat.length / columns][columns];
    for (int n = 0; n < flat.length; n++) {
      values[n / columns][n % columns] = flat[n];
    }
    return values;
  }

  @Override
  public void close() {
    owned.forEach(matrix -> matrix.buffer().close());
  }
}
