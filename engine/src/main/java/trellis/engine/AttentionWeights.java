package trellis.engine;

import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/**
 * One call of attention, whose weights can be asked for. No kernel stores them, so they are found
 * by running it again on values that are rows of the identity, which holds for any variant.
 *
 * @param section the part of the model, as {@link Tape#section} named it
 */
public record AttentionWeights(
    Device device, String section, Attention kernels, Attention.Forward op) {
  /** The first sequence's, as [heads][queries][keys]. Its queries and its keys start at row 0. */
  public float[][][] ofFirstSequence() {
    Attention.Layout layout = op.layout();
    int queries = device.readInts(layout.queries().ends())[0];
    int keys = device.readInts(layout.keys().ends())[0];
    int size = op.out().columns() / layout.heads();
    float[][][] weights = new float[layout.heads()][queries][keys];
    Matrix v = like(op.in().v(), device.precision());
    Matrix out = like(op.out(), device.precision());
    Matrix statistics = like(op.statistics(), DataType.F32);
    try (var _ = v.buffer();
        var _ = out.buffer();
        var _ = statistics.buffer()) {
      var in = new Attention.Operands(op.in().q(), op.in().k(), v);
      for (int first = 0; first < keys; first += size) {
        int count = Math.min(size, keys - first);
        float[] identity = new float[Math.toIntExact(v.size())];
        for (int j = 0; j < count; j++) {
          for (int column = j; column < v.columns(); column += size) {
            identity[(first + j) * v.columns() + column] = 1;
          }
        }
        device.write(v, identity);
        kernels.run(new Attention.Forward(layout, in, out, statistics));
        float[] found = device.readFloats(out.rows(0, queries));
        for (int row = 0; row < queries * layout.heads(); row++) {
          float[] to = weights[row % layout.heads()][row / layout.heads()];
          System.arraycopy(found, row * size, to, first, count);
        }
      }
    }
    return weights;
  }

  private Matrix like(Matrix other, DataType type) {
    return device.allocate(type, other.rows(), other.columns());
  }
}
