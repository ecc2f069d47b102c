package trellis.kernels.cpu.runtime;

import trellis.kernels.Matrix;

/** Weights [rows, columns] in a layout that suits products, from which rows can still be read. */
public interface WeightRows {
  int rows();

  int columns();

  void copyRow(int row, float[] to, int at);

  /** Whether a view is of their first rows, whole. */
  default boolean startsWith(Matrix view) {
    return view.offset() == 0 && view.columns() == columns() && view.isDense();
  }

  default float[] rowAfterRow() {
    float[] values = Heap.floats((long) rows() * columns());
    for (int row = 0; row < rows(); row++) {
      copyRow(row, values, row * columns());
    }
    return values;
  }
}
