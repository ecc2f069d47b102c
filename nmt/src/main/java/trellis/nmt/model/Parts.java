package trellis.nmt.model;

import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import trellis.engine.Activations;
import trellis.engine.Initializer;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.Branch;
import trellis.engine.layers.EmbeddingTable;
import trellis.engine.layers.FeedForward;
import trellis.engine.layers.LayerNorm;
import trellis.engine.layers.Linear;
import trellis.engine.layers.Norm;
import trellis.engine.layers.RmsNorm;
import trellis.engine.layers.Rotary;
import trellis.kernels.Attention;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.nmt.model.Switches.Positions;

/**
 * Makes the parts that a model's {@link Switches} choose, and holds those that its stacks share.
 */
final class Parts implements AutoCloseable {
  private static final double ROTARY_BASE = 10_000;

  private final ModelShape shape;
  private final Attention standardAttention;
  private final EmbeddingTable embedding;
  private final @Nullable Rotary rotary;

  Parts(Device device, ParameterScope scope, ModelShape shape, int symbols) {
    this.shape = shape;
    standardAttention = device.attention();
    Positions positions = shape.switches().positions();
    int length = Transformer.MAX_POSITIONS;
    Conventions conventions = shape.conventions();
    embedding =
        new EmbeddingTable(
            device,
            scope.child("embedding"),
            symbols,
            shape.width(),
            positions == Positions.SINUSOIDAL ? conventions.sinusoids(shape.width()) : null,
            conventions.scaledEmbedding() ? (float) Math.sqrt(shape.width()) : 1,
            conventions.logitsBias());
    rotary =
        positions == Positions.ROPE
            ? new Rotary(device, shape.headSize(), length, ROTARY_BASE)
            : null;
  }

  ModelShape shape() {
    return shape;
  }

  EmbeddingTable embedding() {
    return embedding;
  }

  /** Null for a model that does not copy. No variant of attention applies to it. */
  @Nullable Pointer pointer(ParameterScope scope) {
    return shape.switches().copy() ? new Pointer(scope, this, standardAttention) : null;
  }

  Norm norm(ParameterScope scope) {
    return switch (shape.switches().norm()) {
      case LAYER -> new LayerNorm(scope, shape.width());
      case RMS -> new RmsNorm(scope, shape.width());
    };
  }

  /** For queries or keys [tokens, heads * head size]. */
  UnaryOperator<Tensor> headNorm(ParameterScope scope) {
    return shape.switches().qkNorm()
        ? new RmsNorm(scope, shape.headSize())::applyPerHead
        : UnaryOperator.identity();
  }

  /** Queries or keys, with their positions if the model has rotary ones. */
  Tensor rotated(Tensor x, Matrix positions) {
    return rotary == null ? x : rotary.apply(x, positions);
  }

  Function<Tensor, Branch> feedForward(ParameterScope scope) {
    return switch (shape.switches().activation()) {
      case RELU -> new FeedForward(scope, shape.width(), shape.feedForward())::apply;
      case GELU -> around(scope, 1, Activations.GELU::apply);
      case SWISH -> around(scope, 1, Activations.SWISH::apply);
      case SWIGLU -> around(scope, 2, Parts::swiglu);
    };
  }

  private static Tensor swiglu(Tensor both) {
    List<Tensor> halves = both.split(2);
    return Activations.SWIGLU.apply(halves.getFirst(), halves.getLast());
  }

  /** Two products around an activation, which takes so many inputs for each output. */
  private Function<Tensor, Branch> around(
      ParameterScope scope, int inputs, UnaryOperator<Tensor> activation) {
    Linear expand = fanIn(scope.child("expand"), shape.width(), inputs * shape.feedForward());
    Linear contract = fanIn(scope.child("contract"), shape.feedForward(), shape.width());
    return x -> contract.branch(activation.apply(expand.apply(x)));
  }

  private static Linear fanIn(ParameterScope scope, int inputs, int outputs) {
    return new Linear(scope, inputs, outputs, Initializer.fanIn(inputs), Initializer.fanIn(inputs));
  }

  @Override
  public void close() {
    embedding.close();
    if (rotary != null) {
      rotary.close();
    }
  }
}
