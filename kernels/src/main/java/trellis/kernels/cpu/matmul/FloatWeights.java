package trellis.kernels.cpu.matmul;

import trellis.kernels.TensorSource;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.runtime.Heap;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Transposition;

/** F32 weights, held only as the {@link Panels} of their transpose. */
final class FloatWeights extends CpuWeights {
  private float[] panels = {};

  FloatWeights(TensorSource from, Context cpu) {
    super(from, cpu);
  }

  @Override
  public WeightType type() {
    return WeightType.F32;
  }

  @Override
  public long bytes() {
    return (long) Panels.count(rows) * Tile.COLUMNS * columns * Float.BYTES;
  }

  @Override
  void fill(TensorSource from, Context cpu) {
    panels = Heap.floats(bytes() / Float.BYTES);
    eachPanel(
        from,
        Tile.COLUMNS,
        cpu,
        (row, values, scratch) -> {
          float[] panel =
              Transposition.of(values, 0, values.rows(), 0, columns, Tile.COLUMNS, scratch);
          System.arraycopy(panel, 0, panels, row * columns, Tile.COLUMNS * columns);
        });
  }

  @Override
  void multiply(LiveRows product, Context cpu) {
    Product.byPanels(product.x(), panels, product.y())
        .plus(product.start())
        .rectifiedBy(product.relu() ? product.y() : null)
        .run(cpu.workers());
  }

  @Override
  public void copyRow(int row, float[] to, int at, Scratch scratch) {
    int within = row % Tile.COLUMNS;
    int from = (row - within) * columns + within;
    for (int column = 0; column < columns; column++) {
      to[at + column] = panels[from + column * Tile.COLUMNS];
    }
  }

  @Override
  public void close() {
    super.close();
    panels = new float[0];
  }
}
