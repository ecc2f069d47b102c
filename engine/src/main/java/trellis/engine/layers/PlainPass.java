package trellis.engine.layers;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.engine.Parameter;
import trellis.engine.Tape;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;

/** A linear layer's products in the working type. */
record PlainPass(Tape tape, Matrix x, Parameter weight, @Nullable Parameter bias)
    implements LinearPass {
  PlainPass forward(boolean relu, Matrix y, boolean accumulate) {
    Matrix added = bias == null ? null : bias.working();
    tape.device().run(new Matmul.Forward(x, weight.weights(), added, relu, y, accumulate));
    return this;
  }

  @Override
  public List<Matrix> saved() {
    return List.of(x);
  }

  @Override
  public PlainPass withInput(Matrix again) {
    return new PlainPass(tape, again, weight, bias);
  }

  @Override
  public Matrix reluMask() {
    return x;
  }

  @Override
  public void backward(
      Matrix dy,
      @Nullable Matrix reluAfter,
      Matrix dx,
      @Nullable Matrix reluBefore,
      boolean addsToDx) {
    tape.device()
        .run(
            reluBefore == null
                ? new Matmul.InputGradient(dy, weight.weights(), dx, addsToDx)
                : new Matmul.InputGradientThroughRelu(dy, weight.weights(), reluBefore, dx));
    tape.queueGradients(
        bias == null ? List.of(weight) : List.of(weight, bias),
        List.of(dy, x),
        accumulate ->
            new Matmul.WeightGradient(
                dy, x, weight.gradient(), bias == null ? null : bias.gradient(), accumulate));
  }
}
