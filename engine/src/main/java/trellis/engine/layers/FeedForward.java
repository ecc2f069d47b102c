package trellis.engine.layers;

import java.util.List;
import trellis.engine.Initializer;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.kernels.Matmul;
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
    Matrix input = expand.forward(x, expand.bias(), true, activations.value(), false);
    Matrix hidden = contract.forward(activations, null, false, y.value(), false);
    tape.record(
        List.of(y),
        List.of(input, hidden),
        () -> {
          Matrix dHidden = tape.newMatrix(hidden.type(), hidden.rows(), hidden.columns());
          tape.device()
              .run(
                  new Matmul.InputGradientThroughRelu(
                      y.gradient(), contract.weight().working(), hidden, dHidden));
          contract.parameterGradients(tape, y.gradient(), hidden, null);
          expand.backward(dHidden, input, x, expand.bias());
        });
    return new Branch(y, contract.bias());
  }
}
