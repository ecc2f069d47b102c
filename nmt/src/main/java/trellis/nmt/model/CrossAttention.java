package trellis.nmt.model;

import java.util.List;
import java.util.function.UnaryOperator;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.AttentionHeads;
import trellis.engine.layers.Branch;
import trellis.engine.layers.Linear;
import trellis.kernels.Attention;
import trellis.nmt.shape.ModelShape;

/** One decoder layer's attention to an encoder's memory. */
final class CrossAttention {
  private final Linear query;
  private final Linear out;
  private final AttentionHeads attention;
  private final UnaryOperator<Tensor> queryNorm;
  private final ModelShape shape;
  private final int layer;

  CrossAttention(ParameterScope scope, Parts parts, int layer, Attention kernels) {
    this.shape = parts.model();
    this.query = parts.intoHeads(scope.child("q"), parts.attention().queryWidth());
    this.out = parts.outOfHeads(scope.child("out"));
    this.attention =
        new AttentionHeads(scope, kernels, parts.attention().heads(), parts.scoring(), null);
    this.queryNorm = parts.headNorm(scope.child("q_norm"));
    this.layer = layer;
  }

  Tensor apply(Tensor y, Tokens target, Memory memory) {
    return out.apply(context(y, target, memory));
  }

  Branch branch(Tensor y, Tokens target, Memory memory) {
    return out.branch(context(y, target, memory));
  }

  private Tensor context(Tensor y, Tokens target, Memory memory) {
    List<Tensor> keysAndValues = memory.ofLayer(layer, shape);
    var layout =
        new Attention.Layout(
            target.sentences(),
            memory.sentences(),
            shape.decoder().attention().heads(),
            false,
            target.positions());
    Tensor queries = queryNorm.apply(query.apply(y));
    return attention.apply(layout, queries, keysAndValues.get(0), keysAndValues.get(1));
  }
}
