package trellis.nmt.model;

import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.Branch;
import trellis.engine.layers.Norm;

/**
 * What follows each sublayer. Pre-norm is the same computation as post-norm, but for the residual
 * path: there, this norm is the one that opens the next sublayer, or closes the stack.
 */
final class AddAndNorm {
  private final Norm norm;
  private final ModelShape shape;

  AddAndNorm(ParameterScope scope, Parts parts) {
    this.norm = parts.norm(scope);
    this.shape = parts.shape();
  }

  Hidden apply(Hidden x, Branch branch) {
    if (shape.preNorm()) {
      Norm.Result result = norm.applyKeepingSum(x.residual(), branch, shape.dropout());
      return new Hidden(result.normalized(), result.sum());
    }
    Tensor normalized = norm.applyForgettingSum(x.residual(), branch, shape.dropout());
    return new Hidden(normalized, normalized);
  }
}
