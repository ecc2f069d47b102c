package trellis.nmt.model;

import org.jspecify.annotations.Nullable;
import trellis.engine.Operations;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.Branch;
import trellis.engine.layers.Norm;
import trellis.nmt.shape.NormSpec;

/**
 * What follows each sublayer. Pre-norm is the same computation as post-norm, but for the residual
 * path: there, this norm is the one that opens the next sublayer, or closes the stack.
 */
final class AddAndNorm {
  private final @Nullable Norm ofBranch;
  private final Norm ofSum;
  private final boolean pre;
  private final float dropout;

  AddAndNorm(ParameterScope scope, Parts parts) {
    NormSpec spec = parts.stack().norm();
    ofBranch = spec.place() == NormSpec.Place.AROUND ? parts.norm(scope.child("branch")) : null;
    ofSum = parts.norm(scope);
    pre = spec.isPre();
    dropout = parts.model().dropout();
  }

  Hidden apply(Hidden x, Branch output) {
    Branch branch = ofBranch == null ? output : new Branch(ofBranch.apply(withBias(output)));
    if (pre) {
      Norm.Result result = ofSum.applyKeepingSum(x.residual(), branch, dropout);
      return new Hidden(result.normalized(), result.sum());
    }
    Tensor normalized = ofSum.applyForgettingSum(x.residual(), branch, dropout);
    return new Hidden(normalized, normalized);
  }

  private static Tensor withBias(Branch branch) {
    return branch.bias() == null ? branch.values() : Operations.add(branch.values(), branch.bias());
  }
}
