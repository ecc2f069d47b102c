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
  public static HostTensor merge(TensorSource weights, HostTensor a, HostTensor b, float alpha) {
    int rank = a.rows();
    int n = weights.columns();
    if (a.columns() != n || b.rows() != weights.rows() || b.columns() != rank) {
      throw new IllegalArgumentException("this adapter does not fit these weights");
    }
    HostTensor merged = HostTensor.of(weights);
    float[] values = merged.values();
    for (int row = 0; row < weights.rows(); row++) {
      for (int r = 0; r < rank; r++) {
        float factor = alpha / rank * b.values()[row * rank + r];
        for (int column = 0; column < n; column++) {
          values[row * n + column] += factor * a.values()[r * n + column];
        }
      }
    }
    return merged;
  }
}
