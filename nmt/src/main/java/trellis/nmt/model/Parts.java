package trellis.nmt.model;

import java.util.function.Function;
import java.util.function.UnaryOperator;
import trellis.engine.Activations;
import trellis.engine.Initializer;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.Branch;
import trellis.engine.layers.FeedForward;
import trellis.engine.layers.GatedFeedForward;
import trellis.engine.layers.LayerNorm;
import trellis.engine.layers.Linear;
import trellis.engine.layers.Norm;
import trellis.engine.layers.RmsNorm;
import trellis.kernels.Scoring;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.StackShape;

/** Makes the parts that one stack's shape chooses. */
record Parts(ModelShape model, StackShape stack) {
  int width() {
    return model.width();
  }

  AttentionShape attention() {
    return stack.attention();
  }

  Norm norm(ParameterScope scope) {
    return switch (stack.norm().kind()) {
      case LAYER -> new LayerNorm(scope, width());
      case RMS -> new RmsNorm(scope, width(), stack.norm().epsilon());
    };
  }

  /** For queries or keys [tokens, heads * head size]. */
  UnaryOperator<Tensor> headNorm(ParameterScope scope) {
    return attention().headNorm() == AttentionShape.HeadNorm.NONE
        ? UnaryOperator.identity()
        : new RmsNorm(scope, attention().headSize(), stack.norm().epsilon())::applyPerHead;
  }

  /** What all of the stack's attention does to its scores. */
  Scoring scoring() {
    AttentionShape attention = attention();
    Scoring scoring = Scoring.PLAIN;
    scoring = attention.hasUsualScale() ? scoring : scoring.withScale((float) attention.scale());
    return attention.softCap() == 0 ? scoring : scoring.withSoftCap(attention.softCap());
  }

  /** Projections to queries, keys or values, merged. They start small, which trains better. */
  Linear intoHeads(ParameterScope scope, int outputs) {
    return new Linear(
        scope,
        width(),
        outputs,
        Initializer.xavier(width(), width(), Math.sqrt(0.5)),
        attention().biases() == AttentionShape.Biases.NONE ? null : Initializer.constant(0));
  }

  Linear outOfHeads(ParameterScope scope) {
    int inputs = attention().queryWidth();
    return new Linear(
        scope,
        inputs,
        width(),
        Initializer.xavier(inputs, width(), 1),
        attention().biases() == AttentionShape.Biases.ALL ? Initializer.constant(0) : null);
  }

  Function<Tensor, Branch> feedForward(ParameterScope scope) {
    int expanded = (stack.activation().isGated() ? 2 : 1) * stack.hidden();
    Linear expand =
        FeedForward.projection(scope.child("expand"), width(), expanded, stack.biases());
    Linear contract =
        FeedForward.projection(scope.child("contract"), stack.hidden(), width(), stack.biases());
    return switch (stack.activation()) {
      case RELU -> new FeedForward(expand, contract)::apply;
      case GELU -> x -> contract.branch(Activations.GELU.apply(expand.apply(x)));
      case SWISH -> x -> contract.branch(Activations.SWISH.apply(expand.apply(x)));
      case SWIGLU -> new GatedFeedForward(expand, Activations.SWIGLU, contract)::apply;
      case GEGLU -> new GatedFeedForward(expand, Activations.GEGLU, contract)::apply;
    };
  }
}
