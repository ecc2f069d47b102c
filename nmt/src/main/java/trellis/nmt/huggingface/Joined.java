package trellis.nmt.huggingface;

import java.util.ArrayList;
import java.util.List;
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

    /** The same values as some stretches have, in as few as can be. */
    static List<Stretch> merged(List<Stretch> stretches) {
      List<Stretch> merged = new ArrayList<>();
      for (Stretch next : stretches) {
        Stretch last = merged.isEmpty() ? null : merged.getLast();
        if (last != null && last.of.equals(next.of) && last.first + last.count == next.first) {
          merged.set(merged.size() - 1, new Stretch(last.of, last.first, last.count + next.count));
        } else {
          merged.add(next);
        }
      }
      return merged;
    }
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
