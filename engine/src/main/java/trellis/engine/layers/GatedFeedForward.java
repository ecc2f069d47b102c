package trellis.engine.layers;

import java.util.List;
import java.util.stream.Stream;
import trellis.engine.Formula;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.kernels.Evaluate;
import trellis.kernels.Matrix;
import trellis.kernels.WeightType;
import trellis.kernels.formula.Program;

/**
 * {@code contract(activation(gate, x))}, where the gate and x are the halves of one product.
 * Training keeps only that product. The activation's backward kernel reads it anyway, and so also
 * writes the activation again, for the second layer's weight gradient.
 */
public final class GatedFeedForward {
  private final Linear expand;
  private final Formula activation;
  private final Linear contract;
  private final Program backward;

  /** With an activation of two arguments, such as {@link trellis.engine.Activations#SWIGLU}. */
  public GatedFeedForward(Linear expand, Formula activation, Linear contract) {
    this.expand = expand;
    this.activation = activation;
    this.contract = contract;
    backward = activation.backwardAndResults();
  }

  public Branch apply(Tensor x) {
    Tape tape = x.tape();
    Tensor both = expand.apply(x);
    List<Tensor> halves = both.split(2);
    // FP8 keeps a rounded copy of the activation, and so has no use for another.
    if (!tape.isTraining() || tape.device().weightType() == WeightType.FP8) {
      return contract.branch(activation.apply(halves.getFirst(), halves.getLast()));
    }
    Matrix gate = halves.getFirst().value();
    Matrix gated = halves.getLast().value();
    Tensor y = tape.newTensor(x.rows(), contract.outputs());
    Tensor hidden = tape.newTensor(gate.rows(), gate.columns());
    run(tape, activation.forward(), List.of(gate, gated), List.of(hidden.value()));
    LinearPass pass = contract.forward(hidden, null, Linear.Relu.NONE, y.value(), false);
    tape.record(
        List.of(y),
        Stream.concat(
                Stream.of(gate, gated),
                pass.saved().stream().filter(m -> !m.equals(hidden.value())))
            .toList(),
        () -> {
          // It holds the activation's gradient, and then the activation.
          Matrix shared = tape.newTensor(gate.rows(), gate.columns()).value();
          tape.deferringGradients(
              () -> {
                pass.withInput(shared).backward(y.gradient(), null, shared, null, false);
                Tensor.addGradientsBy(
                    halves,
                    to ->
                        run(
                            tape,
                            backward,
                            List.of(gate, gated, shared),
                            List.of(to.getFirst(), to.getLast(), shared)));
              });
        });
    return new Branch(y, contract.bias());
  }

  private static void run(Tape tape, Program program, List<Matrix> from, List<Matrix> to) {
    tape.device()
        .run(
            new Evaluate(
                program,
                new Evaluate.Frame(to.getFirst().rows(), 1, to.getFirst().columns()),
                from.stream().map(Evaluate.Values::new).toList(),
                to.stream().map(matrix -> new Evaluate.Output(matrix, false)).toList()));
  }
}
