package trellis.nmt.model;

import java.util.List;
import java.util.function.UnaryOperator;
import trellis.engine.Initializer;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.AttentionHeads;
import trellis.engine.layers.Branch;
import trellis.engine.layers.Linear;
import trellis.kernels.Attention;
import trellis.kernels.Matrix;

/** Attention of a sentence to itself, with queries, keys and values made by one product. */
final class SelfAttention {
  private final Linear qkv;
  private final Linear out;
  private final AttentionHeads attention;
  private final UnaryOperator<Tensor> queryNorm;
  private final UnaryOperator<Tensor> keyNorm;
  private final Parts parts;
  private final ModelShape shape;

  private record Projected(Tensor q, Tensor k, Tensor v) {}

  SelfAttention(ParameterScope scope, Parts parts, Attention kernels) {
    this.parts = parts;
    shape = parts.shape();
    qkv = projections(scope.child("qkv"), shape.width(), shape.width() + 2 * shape.keyWidth());
    out = new Linear(scope.child("out"), shape.width(), shape.width());
    attention = new AttentionHeads(scope, kernels, shape.heads());
    queryNorm = parts.headNorm(scope.child("q_norm"));
    keyNorm = parts.headNorm(scope.child("k_norm"));
  }

  /**
   * Several projections to queries, keys or values, merged. They start small, which trains better.
   */
  static Linear projections(ParameterScope scope, int width, int outputs) {
    return new Linear(
        scope,
        width,
        outputs,
        Initializer.xavier(width, width, Math.sqrt(0.5)),
        Initializer.constant(0));
  }

  Branch apply(Tensor x, Tokens tokens, boolean causal) {
    Projected p = project(x, tokens.positions());
    var layout =
        new Attention.Layout(tokens.sentences(), tokens.sentences(), shape.heads(), causal);
    return out.branch(attention.apply(layout, p.q(), p.k(), p.v()));
  }

  /** Each row is the newest token of a hypothesis, whose past is in the cache. */
  Branch step(Tensor x, Attention.Cache cache) {
    Projected p = project(x, cache.positions());
    return out.branch(attention.step(cache, p.q(), p.k(), p.v()));
  }

  private Projected project(Tensor x, Matrix positions) {
    List<Tensor> all = qkv.apply(x).splitWidths(shape.width(), shape.keyWidth(), shape.keyWidth());
    return new Projected(
        parts.rotated(queryNorm.apply(all.get(0)), positions),
        parts.rotated(keyNorm.apply(all.get(1)), positions),
        all.get(2));
  }
}
