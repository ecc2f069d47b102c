package trellis.kernels.cpu.vector;

import java.util.Arrays;

/** An F32 matrix, resolved to its array. */
@SuppressWarnings("ArrayRecordComponent") // A view: sharing the array is its purpose.
public record Floats(float[] data, int offset, int rows, int columns, int stride) {
  /** The index of a row's first element. */
  public int at(int row) {
    return offset + row * stride;
  }

  public float get(int row, int column) {
    return data[at(row) + column];
  }

  public void set(int row, int column, float value) {
    data[at(row) + column] = value;
  }

  public void copyRow(int row, Floats to, int toRow) {
    Spans.copy(data, at(row), to.data, to.at(toRow), columns);
  }

  public void clearRows(int first, int end) {
    for (int row = first; row < end; row++) {
      Arrays.fill(data, at(row), at(row) + columns, 0);
    }
  }
}
