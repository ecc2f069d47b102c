package trellis.engine;

import trellis.kernels.TensorSource;

/** F32 values in the Java heap, row after row. Equality is that of the array's identity. */
@SuppressWarnings("ArrayRecordComponent")
public record HostTensor(int rows, int columns, float[] values) implements TensorSource {
  public HostTensor {
    if (rows < 0 || columns < 0 || (long) rows * columns != values.length) {
      throw new IllegalArgumentException(
          values.length + " values do not fill [" + rows + ", " + columns + "]");
    }
  }

  /** All of a source's values. */
  public static HostTensor of(TensorSource source) {
    float[] values = new float[source.rows() * source.columns()];
    source.read(0, values.length, values);
    return new HostTensor(source.rows(), source.columns(), values);
  }

  @Override
  public void read(int first, int count, float[] into) {
    System.arraycopy(values, first, into, 0, count);
  }
}
