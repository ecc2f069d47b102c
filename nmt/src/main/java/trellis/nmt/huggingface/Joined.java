package trellis.nmt.huggingface;

import java.util.List;
import java.util.Optional;
import trellis.kernels.TensorSource;

/** A matrix that is stretches of others, laid end to end. Nothing is read until it is asked for. */
record Joined(int rows, int columns, List<Stretch> stretches) implements TensorSource {
  /** A matrix of a tensor's values from an index on. */
  static Joined slice(TensorSource of, int first, int rows, int columns) {
    return new Joined(rows, columns, List.of(new Stretch(of, first, rows * columns)));
  }

  /** So many values of a tensor, from an index on. */
  record Stretch(TensorSource of, int first, int count) {
    static Stretch whole(TensorSource tensor) {
      return new Stretch(tensor, 0, tensor.rows() * tensor.columns());
    }
  }

  @Override
  public Optional<String> contentId() {
    var id = new StringBuilder();
    for (Stretch stretch : stretches) {
      Optional<String> whole = stretch.of.contentId();
      if (whole.isEmpty()) {
        return whole;
      }
      id.append(stretch.first)
          .append('+')
          .append(stretch.count)
          .append(" of ")
          .append(whole.get())
          .append('\n');
    }
    return Optional.of(id.toString());
  }

  @Override
  public void read(int first, int count, float[] into) {
    int start = 0;
    for (Stretch stretch : stretches) {
      int from = Math.max(first, start);
      int length = Math.min(first + count, start + stretch.count) - from;
      if (length > 0) {
        float[] part = from == first ? into : new float[length];
        stretch.of.read(stretch.first + from - start, length, part);
        if (from > first) {
          System.arraycopy(part, 0, into, from - first, length);
        }
      }
      start += stretch.count;
    }
  }
}
