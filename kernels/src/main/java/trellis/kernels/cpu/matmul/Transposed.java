package trellis.kernels.cpu.matmul;

import java.util.Optional;
import trellis.kernels.TensorSource;
import trellis.kernels.cpu.vector.Scratch;

/**
 * The transpose of the values that some weights stand for. It is computed at the first read, which
 * never comes if what is made of it is in the cache.
 */
final class Transposed implements TensorSource {
  private final CpuWeights weights;
  private final Optional<String> contentId;
  private float[] values = {};

  Transposed(CpuWeights weights, Optional<String> idOfWeights) {
    this.weights = weights;
    contentId = idOfWeights.map("transposed "::concat);
  }

  @Override
  public int rows() {
    return weights.columns;
  }

  @Override
  public int columns() {
    return weights.rows;
  }

  @Override
  public Optional<String> contentId() {
    return contentId;
  }

  @Override
  public void read(int first, int count, float[] into) {
    System.arraycopy(values(), first, into, 0, count);
  }

  private synchronized float[] values() {
    if (values.length == 0) {
      values = new float[rows() * columns()];
      float[] row = new float[rows()];
      try (var scratch = new Scratch()) {
        for (int i = 0; i < columns(); i++) {
          weights.copyRow(i, row, 0, scratch);
          for (int j = 0; j < row.length; j++) {
            values[j * columns() + i] = row[j];
          }
        }
      }
    }
    return values;
  }
}
