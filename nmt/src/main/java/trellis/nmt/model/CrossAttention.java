package trellis.nmt.model;

import java.util.List;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.AttentionHeads;
import trellis.engine.layers.Branch;
import trellis.engine.layers.Linear;
import trellis.kernels.Attention;

/** One decoder layer's attention to an encoder's memory. */
final class CrossAttention {
  private final Linear query;
  private final Linear out;
  private final AttentionHeads attention;
  private final int heads;
  private final int layer;

  CrossAttention(ParameterScope scope, ModelShape shape, int layer, Attention kernels) {
    this.query = SelfAttention.projections(scope.child("q"), shape.width(), 1);
    this.out = new Linear(scope.child("out"), shape.width(), shape.width());
    this.attention = new AttentionHeads(scope, kernels, shape.heads());
    this.heads = shape.heads();
    this.layer = layer;
  }

  Tensor apply(Tensor y, Tokens target, Memory memory) {
    return out.apply(context(y, target, memory));
  }

  Branch branch(Tensor y, Tokens target, Memory memory) {
    return out.branch(context(y, target, memory));
  }

  private Tensor context(Tensor y, Tokens target, Memory memory) {
    List<Tensor> keysAndValues = memory.ofLayer(layer, y.columns());
    var layout =
        new Attention.Layout(
            target.sentences(), memory.sentences(), heads, false, target.positions());
    return attention.apply(layout, query.apply(y), keysAndValues.get(0), keysAndValues.get(1));
  }
}
