package trellis.engine.layers;

import java.util.List;
import java.util.stream.Stream;
import trellis.engine.Initializer;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.kernels.Matrix;

/** {@code contract(relu(expand(x)))}, with the ReLU folded into the products both ways. */
public final class FeedForward {
  private final Linear expand;
  private final Linear contract;

  public FeedForward(ParameterScope scope, int width, int hidden) {
    this(
        projection(scope.child("expand"), width, hidden, true),
        projection(scope.child("contract"), hidden, width, true));
  }

  /** The ReLU between two given layers. */
  public FeedForward(Linear expand, Linear contract) {
    this.expand = expand;
    this.contract = contract;
  }

  /** A layer that is initialised as suits a feed-forward network. */
  public static Linear projection(ParameterScope scope, int inputs, int outputs, boolean biased) {
    Initializer initializer = Initializer.fanIn(inputs);
    return new Linear(scope, inputs, outputs, initializer, biased ? initializer : null);
  }

  public Branch apply(Tensor x) {
    Tape tape = x.tape();
    Tensor activations = tape.newTensor(x.rows(), expand.outputs());
    Tensor y = tape.newTensor(x.rows(), contract.outputs());
    LinearPass first =
        expand.forward(x, expand.bias(), Linear.Relu.ON_OUTPUT, activations.value(), false);
    LinearPass second = contract.forward(activations, null, Linear.Relu.ON_INPUT, y.value(), false);
    if (first instanceof Fp8Pass != second instanceof Fp8Pass) {
      throw new IllegalStateException(
          "in FP8, freeze or adapt both layers around a ReLU, or neither");
    }
    Matrix mask = second.reluMask();
    tape.record(
        List.of(y),
        Stream.concat(first.saved().stream(), second.saved().stream()).toList(),
        () -> {
          Matrix dHidden = tape.newTensor(activations.rows(), activations.columns()).value();
          second.backward(y.gradient(), null, dHidden, mask, false);
          x.addGradient((dx, accumulate) -> first.backward(dHidden, mask, dx, null, accumulate));
        });
    return new Branch(y, contract.bias());
  }
}
