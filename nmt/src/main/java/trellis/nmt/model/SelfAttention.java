package trellis.nmt.model;

import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.AttentionHeads;
import trellis.engine.layers.Branch;
import trellis.engine.layers.Linear;
import trellis.engine.layers.Rotary;
import trellis.kernels.Attention;
import trellis.nmt.shape.AttentionShape;

/** Attention of a sequence to itself, with queries, keys and values made by one product. */
final class SelfAttention {
  private final int layer;
  private final AttentionShape shape;
  private final boolean causal;
  private final Linear qkv;
  private final Linear out;
  private final AttentionHeads heads;
  private final UnaryOperator<Tensor> queryNorm;
  private final UnaryOperator<Tensor> keyNorm;
  private final @Nullable Rotary rotary;

  SelfAttention(
      ParameterScope scope, Parts parts, Positions positions, Attention kernels, int layer) {
    this.layer = layer;
    shape = parts.attention();
    causal = positions.causal();
    qkv = parts.intoHeads(scope.child("qkv"), shape.queryWidth() + 2 * shape.keyWidth());
    out = parts.outOfHeads(scope.child("out"));
    heads = positions.heads(scope, kernels, layer);
    queryNorm = parts.headNorm(scope.child("q_norm"));
    keyNorm = parts.headNorm(scope.child("k_norm"));
    rotary = positions.rotary(layer);
  }

  Branch apply(Tensor x, Decoding from) {
    Tokens tokens = from.target();
    List<Tensor> all =
        qkv.apply(x).splitWidths(shape.queryWidth(), shape.keyWidth(), shape.keyWidth());
    Tensor q = placed(all.get(0), queryNorm, tokens);
    Tensor k = placed(all.get(1), keyNorm, tokens);
    if (from.chunk() != null) {
      return out.branch(heads.prefill(from.chunk(), layer, q, k, all.get(2)));
    }
    if (!from.caches().isEmpty()) {
      return out.branch(heads.step(from.caches().get(layer), q, k, all.get(2)));
    }
    var layout =
        new Attention.Layout(tokens.sentences(), tokens.sentences(), shape.heads(), causal);
    return out.branch(heads.apply(layout, q, k, all.get(2)));
  }

  /** Queries or keys, normalised and turned to their positions as far as the model does either. */
  private Tensor placed(Tensor x, UnaryOperator<Tensor> norm, Tokens tokens) {
    if (rotary == null) {
      return norm.apply(x);
    }
    return shape.headNorm() == AttentionShape.HeadNorm.AFTER_ROPE
        ? norm.apply(rotary.apply(x, tokens.positions()))
        : rotary.apply(norm.apply(x), tokens.positions());
  }
}
