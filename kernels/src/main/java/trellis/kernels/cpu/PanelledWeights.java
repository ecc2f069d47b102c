package trellis.kernels.cpu;

import trellis.kernels.Matrix;

/** Weights [rows, columns] that are held only as the {@link Panels} of their transpose. */
@SuppressWarnings("ArrayRecordComponent") // A view: sharing the array is its purpose.
record PanelledWeights(float[] panels, int rows, int columns) {
  static PanelledWeights of(Floats weights, Workers workers) {
    long length = (long) Panels.count(weights.rows()) * Tile.COLUMNS * weights.columns();
    float[] panels = Heap.floats(length);
    Panels.packTransposed(weights, panels, workers);
    return new PanelledWeights(panels, weights.rows(), weights.columns());
  }

  /** Whether a view is of their first rows, whole. */
  boolean startsWith(Matrix view) {
    return view.offset() == 0 && view.columns() == columns && view.isDense();
  }

  void copyRow(int row, float[] to, int at) {
    int within = row % Tile.COLUMNS;
    int from = (row - within) * columns + within;
    for (int column = 0; column < columns; column++) {
      to[at + column] = panels[from + column * Tile.COLUMNS];
    }
  }

  float[] rowAfterRow() {
    float[] values = Heap.floats((long) rows * columns);
    for (int row = 0; row < rows; row++) {
      copyRow(row, values, row * columns);
    }
    return values;
  }
}
