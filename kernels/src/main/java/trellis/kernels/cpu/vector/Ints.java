package trellis.kernels.cpu.vector;

/** An I32 matrix, resolved to its array. */
@SuppressWarnings("ArrayRecordComponent") // A view: sharing the array is its purpose.
public record Ints(int[] data, int offset, int rows, int columns, int stride) {
  /** The index of a row's first element. */
  public int at(int row) {
    return offset + row * stride;
  }

  public int get(int row, int column) {
    return data[at(row) + column];
  }

  /** An element of a vector. */
  public int get(int index) {
    return data[offset + index];
  }

  public void set(int row, int column, int value) {
    data[at(row) + column] = value;
  }

  public void set(int index, int value) {
    data[offset + index] = value;
  }
}
