package trellis.engine.layers;

import trellis.engine.Tensor;

/** Normalises each row, alone or fused with the bias, dropout and residual before it. */
public interface Norm {
  /** {@code sum = residual + dropout(branch)}, and its normalised form. */
  record Result(Tensor sum, Tensor normalized) {}

  Tensor apply(Tensor x);

  /** {@code norm(residual + dropout(branch))}. */
  Tensor apply(Tensor residual, Branch branch, float dropout);

  /**
   * The same, but the backward pass may undo the gain in the output, so that the sum is neither
   * written nor kept. The gains must not start at zero.
   */
  default Tensor applyForgettingSum(Tensor residual, Branch branch, float dropout) {
    return apply(residual, branch, dropout);
  }

  /** As {@link #apply}, for a pre-norm model, whose residual path passes the norm by. */
  Result applyKeepingSum(Tensor residual, Branch branch, float dropout);
}
