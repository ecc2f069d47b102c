package trellis.nmt.model;

import java.util.List;
import trellis.engine.Initializer;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.AttentionHeads;
import trellis.engine.layers.Branch;
import trellis.engine.layers.Linear;
import trellis.kernels.Attention;
import trellis.kernels.Sequences;

/** Attention of a sentence to itself, with queries, keys and values made by one product. */
final class SelfAttention {
  private final Linear qkv;
  private final Linear out;
  private final AttentionHeads attention;
  private final int heads;

  SelfAttention(ParameterScope scope, ModelShape shape, Attention kernels) {
    this.qkv = projections(scope.child("qkv"), shape.width(), 3);
    this.out = new Linear(scope.child("out"), shape.width(), shape.width());
    this.attention = new AttentionHeads(scope, kernels, shape.heads());
    this.heads = shape.heads();
  }

  /**
   * Several projections to queries, keys or values, merged. They start small, which trains better.
   */
  static Linear projections(ParameterScope scope, int width, int count) {
    return new Linear(
        scope,
        width,
        count * width,
        Initializer.xavier(width, width, Math.sqrt(0.5)),
        Initializer.constant(0));
  }

  Branch apply(Tensor x, Sequences sentences, boolean causal) {
    List<Tensor> parts = qkv.apply(x).split(3);
    var layout = new Attention.Layout(sentences, sentences, heads, causal);
    return out.branch(attention.apply(layout, parts.get(0), parts.get(1), parts.get(2)));
  }

  /** Each row is the newest token of a hypothesis, whose past is in the cache. */
  Branch step(Tensor x, Attention.Cache cache) {
    List<Tensor> parts = qkv.apply(x).split(3);
    return out.branch(attention.step(cache, parts.get(0), parts.get(1), parts.get(2)));
  }
}
