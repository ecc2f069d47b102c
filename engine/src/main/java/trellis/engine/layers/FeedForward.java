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
    expand =
        new Linear(
            scope.child("expand"),
            width,
            hidden,
            Initializer.fanIn(width),
            Initializer.fanIn(width));
    contract =
        new Linear(
            scope.child("contract"),
            hidden,
            width,
            Initializer.fanIn(hidden),
            Initializer.fanIn(hidden));
  }

  public Branch apply(Tensor x) {
    Tape tape = x.tape();
    Tensor activations = tape.newTensor(x.rows(), expand.outputs());
    Tensor y = tape.newTensor(x.rows(), contract.outputs());
    LinearPass first =
        expand.forward(x, expand.bias(), Linear.Relu.ON_OUTPUT, activations.value(), false);
    LinearPass second = contract.forward(activations, null, Linear.Relu.ON_INPUT, y.value(), false);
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
