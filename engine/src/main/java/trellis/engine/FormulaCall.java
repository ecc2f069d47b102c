package trellis.engine;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Evaluate;
import trellis.kernels.Evaluate.Frame;
import trellis.kernels.Evaluate.Input;
import trellis.kernels.Evaluate.Output;
import trellis.kernels.Matrix;

/** One use of a formula on a tape: the shape that its arguments share, and its two passes. */
final class FormulaCall {
  private final Formula formula;
  private final Tape tape;

  /** Null for a constant. */
  private final List<@Nullable Tensor> tensors = new ArrayList<>();

  private final List<Input> inputs = new ArrayList<>();
  private final Frame frame;
  private final Formula.Plan plan;
  private final boolean takesTotal;
  private final boolean takesF32Matrix;

  FormulaCall(Formula formula, int heads, Argument... arguments) {
    if (arguments.length != formula.arity()) {
      throw new IllegalArgumentException(
          formula + " takes " + formula.arity() + " arguments, not " + arguments.length);
    }
    this.formula = formula;
    tape = tapeOf(arguments);
    for (Argument argument : arguments) {
      switch (argument) {
        case Tensor tensor -> add(tensor);
        case Parameter parameter when parameter.isFrozen() -> {
          tensors.add(null);
          inputs.add(new Evaluate.Values(tape.exactly(parameter).value()));
        }
        case Parameter parameter -> add(tape.exactly(parameter));
        case Argument.Constant(Input input) -> {
          tensors.add(null);
          inputs.add(input);
        }
      }
    }
    takesTotal =
        Arrays.stream(arguments)
            .anyMatch(a -> a instanceof Tensor t && t.value().type() == DataType.F32);
    takesF32Matrix =
        Arrays.stream(arguments)
            .anyMatch(
                a ->
                    a instanceof Tensor t
                        && t.value().type() == DataType.F32
                        && t.value().size() > 1);
    frame = frame(heads);
    List<Boolean> wide = new ArrayList<>();
    List<Boolean> differentiable = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      wide.add(inputs.get(i).isWideIn(frame));
      differentiable.add(tensors.get(i) != null && tape.isTraining());
    }
    plan = formula.plan(new Formula.Usage(wide, differentiable));
    if (heads > 1) {
      requireHeadsToWork();
    }
  }

  private Tape tapeOf(Argument... arguments) {
    for (Argument argument : arguments) {
      if (argument instanceof Tensor tensor) {
        return tensor.tape();
      }
    }
    throw new IllegalArgumentException(
        formula + " needs a tensor among its arguments, such as tape.parameter(...)");
  }

  private void add(Tensor tensor) {
    tape.requireOwn(tensor);
    tensors.add(tensor);
    inputs.add(new Evaluate.Values(tensor.value()));
  }

  private Frame frame(int heads) {
    int rows = 1;
    int columns = 1;
    for (Input input : inputs) {
      rows = rows == 1 ? input.rows() : rows;
      columns = columns == 1 || input.columns() > Math.max(1, columns) ? input.columns() : columns;
    }
    if (heads < 1 || columns % heads != 0) {
      throw new IllegalArgumentException(columns + " columns are not " + heads + " equal heads");
    }
    return new Frame(rows, heads, columns / heads);
  }

  private void requireHeadsToWork() {
    if (plan.wideResults().contains(false)) {
      throw new IllegalArgumentException(
          formula + " gives one value a head: apply it to Operations.headsToRows instead");
    }
    for (int i : plan.differentiated()) {
      if (!frame.canWrite(inputs.get(i).rows(), inputs.get(i).columns())) {
        throw new IllegalArgumentException(
            "argument %s of %s has a gradient, so it must be %s, or one row for one head"
                .formatted(i + 1, formula, frame));
      }
    }
  }

  List<Tensor> run(boolean sumRows) {
    int rows = sumRows ? 1 : frame.rows();
    List<Tensor> results = new ArrayList<>();
    List<Output> outputs = new ArrayList<>();
    for (boolean wide : plan.wideResults()) {
      int columns = wide ? frame.columns() : 1;
      // A total, and any scalar made of one, stays F32: bf16 would leave a loss three digits.
      boolean exact = takesF32Matrix || (rows == 1 && columns == 1 && (sumRows || takesTotal));
      Tensor result = tape.own(exact ? DataType.F32 : tape.device().precision(), rows, columns);
      results.add(result);
      outputs.add(new Output(result.value(), false));
    }
    tape.device().run(new Evaluate(formula.forward(), frame, inputs, outputs));
    if (tape.isTraining()) {
      tape.record(results, saved(), () -> backward(results));
    }
    return List.copyOf(results);
  }

  private List<Matrix> saved() {
    List<Matrix> saved = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      Matrix source = Evaluate.sourceOf(inputs.get(i));
      if (source != null && plan.backward().reads(i)) {
        saved.add(source);
        if (inputs.get(i) instanceof Evaluate.Lookup lookup) {
          saved.add(lookup.ids());
        }
      }
    }
    return saved;
  }

  private void backward(List<Tensor> results) {
    List<@Nullable Input> operands = new ArrayList<>();
    for (Input input : inputs) {
      operands.add(plan.backward().reads(operands.size()) ? input : null);
    }
    for (Tensor result : results) {
      operands.add(
          result.hasGradient() ? new Evaluate.Values(result.gradient()) : new Evaluate.Scalar(0));
    }
    if (!plan.differentiated().isEmpty()) {
      writeGradients(operands, new ArrayList<>());
    }
  }

  /** Finds the place of each gradient in turn, and then runs the kernel. */
  private void writeGradients(List<@Nullable Input> operands, List<Output> places) {
    if (places.size() == plan.differentiated().size()) {
      tape.device().run(new Evaluate(plan.backward(), frame, operands, places));
      return;
    }
    Tensor tensor = Objects.requireNonNull(tensors.get(plan.differentiated().get(places.size())));
    tensor.addGradient(
        (gradient, accumulate) -> {
          // As in x * x: one kernel cannot write the same memory twice.
          boolean taken = places.stream().anyMatch(place -> place.matrix().overlaps(gradient));
          Matrix place =
              taken ? tape.newMatrix(gradient.type(), tensor.rows(), tensor.columns()) : gradient;
          places.add(new Output(place, accumulate && !taken));
          writeGradients(operands, places);
          if (taken) {
            tape.copy(place, gradient, true);
          }
        });
  }
}
