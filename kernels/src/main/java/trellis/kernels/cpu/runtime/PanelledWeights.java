package trellis.kernels.cpu.runtime;

import trellis.kernels.cpu.vector.Floats;

/** Weights [rows, columns] that are held only as the {@link Panels} of their transpose. */
@SuppressWarnings("ArrayRecordComponent") // A view: sharing the array is its purpose.
record PanelledWeights(float[] panels, int rows, int columns) implements WeightRows {
  static PanelledWeights of(Floats weights, Workers workers) {
    long length = (long) Panels.count(weights.rows()) * Tile.COLUMNS * weights.columns();
    float[] panels = Heap.floats(length);
    Panels.packTransposed(weights, panels, workers);
    return new PanelledWeights(panels, weights.rows(), weights.columns());
  }

  @Override
  public void copyRow(int row, float[] to, int at) {
    int within = row % Tile.COLUMNS;
    int from = (row - within) * columns + within;
    for (int column = 0; column < columns; column++) {
      to[at + column] = panels[from + column * Tile.COLUMNS];
    }
  }
}
