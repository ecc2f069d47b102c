package trellis.kernels.testing;

import trellis.kernels.TensorSource;

/** A matrix in an array, row after row. */
@SuppressWarnings("ArrayRecordComponent")
public record ArraySource(int rows, float[] values) implements TensorSource {
  @Override
  public int columns() {
    return values.length / rows;
  }

  @Override
  public void read(int first, int count, float[] into) {
    System.arraycopy(values, first, into, 0, count);
  }
}
