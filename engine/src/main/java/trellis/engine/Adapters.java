package trellis.engine;

import trellis.kernels.TensorSource;

/**
 * Low-rank adapters (LoRA): a linear layer with weights W computes as if it had {@code W + (alpha /
 * rank) B A}, and only A [rank, inputs] and B [outputs, rank] need to train.
 *
 * @param group where A and B are declared
 */
public record Adapters(ParameterGroup group, int rank, float alpha) {
  /** The names of A and B, beside a layer's "weight". */
  public static final String A = "lora_a", B = "lora_b";

  public Adapters {
    if (rank < 1 || !(alpha > 0 && Float.isFinite(alpha))) {
      throw new IllegalArgumentException("an adapter's rank and alpha must be positive");
    }
  }

  /** A layer's weights with its adapter added in, for a model that needs none. */
  public static TensorSource merged(TensorSource weights, HostTensor a, HostTensor b, float alpha) {
    if (a.columns() != weights.columns() || b.rows() != weights.rows() || b.columns() != a.rows()) {
      throw new IllegalArgumentException("this adapter does not fit these weights");
    }
    return new Merged(weights, a, b, alpha / a.rows());
  }

  /** It is computed as it is read, so that a large model is never in the heap. */
  private record Merged(TensorSource weights, HostTensor a, HostTensor b, float scale)
      implements TensorSource {
    @Override
    public int rows() {
      return weights.rows();
    }

    @Override
    public int columns() {
      return weights.columns();
    }

    @Override
    public void read(int first, int count, float[] into) {
      weights.read(first, count, into);
      int rank = a.rows();
      int width = columns();
      float[] down = a.values();
      for (int done = 0, length; done < count; done += length) {
        int row = (first + done) / width;
        int column = (first + done) % width;
        length = Math.min(width - column, count - done);
        for (int r = 0; r < rank; r++) {
          float factor = scale * b.values()[row * rank + r];
          for (int i = 0, from = r * width + column; i < length; i++) {
            into[done + i] += factor * down[from + i];
          }
        }
      }
    }
  }
}
