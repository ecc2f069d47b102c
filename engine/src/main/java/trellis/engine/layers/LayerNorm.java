package trellis.engine.layers;

import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import trellis.engine.Initializer;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.kernels.DataType;
import trellis.kernels.Dropout;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;

/** Layer normalisation, alone or fused with the bias, dropout and residual before it. */
public final class LayerNorm implements Norm {

  private final Parameter gain;
  private final Parameter shift;

  public LayerNorm(ParameterScope scope, int width) {
    gain = scope.declare("weight", 1, width, Initializer.constant(1));
    shift = scope.declare("bias", 1, width, Initializer.constant(0));
  }

  @Override
  public Tensor apply(Tensor x) {
    return run(x, null, null, null);
  }

  @Override
  public Tensor apply(Tensor residual, Branch branch, float dropout) {
    return residual.tape().isTraining()
        ? applyKeepingSum(residual, branch, dropout).normalized()
        : run(residual, branch, null, null);
  }

  @Override
  public Tensor applyForgettingSum(Tensor residual, Branch branch, float dropout) {
    return residual.value().type() == DataType.BF16
        ? run(residual, branch, residual.tape().dropout(dropout), null)
        : apply(residual, branch, dropout);
  }

  @Override
  public Result applyKeepingSum(Tensor residual, Branch branch, float dropout) {
    Tensor sum = residual.tape().newTensor(residual.rows(), residual.columns());
    return new Result(sum, run(residual, branch, residual.tape().dropout(dropout), sum));
  }

  private Tensor run(
      Tensor residual, @Nullable Branch branch, @Nullable Dropout mask, @Nullable Tensor sum) {
    Tape tape = residual.tape();
    int rows = residual.rows();
    int width = gain.columns();
    residual.value().requireShape("the input of " + gain.name(), rows, width);
    Parameter bias = branch == null ? null : branch.bias();
    Normalization.Branch added = null;
    if (branch != null) {
      Matrix values = branch.values().valueBeside(residual);
      added = new Normalization.Branch(values, bias == null ? null : bias.master(), mask);
    }
    Tensor out = tape.newTensor(rows, width);
    Matrix statistics = tape.newMatrix(DataType.F32, rows, 2);
    tape.device()
        .run(
            new Normalization.Forward(
                residual.value(),
                added,
                gain.master(),
                shift.master(),
                sum == null ? null : sum.value(),
                out.value(),
                statistics));

    boolean fromOutput = branch != null && sum == null;
    Matrix saved = (fromOutput ? out : Objects.requireNonNullElse(sum, residual)).value();
    tape.record(
        sum == null ? List.of(out) : List.of(out, sum),
        List.of(saved, statistics),
        () -> {
          Matrix partials =
              tape.newMatrix(DataType.F32, tape.device().normPartialRows(rows), 3 * width);
          Matrix dSum = sum != null && sum.hasGradient() ? sum.gradient() : null;
          Tensor.addGradientsBy(
              branch == null ? List.of(residual) : List.of(residual, branch.values()),
              d ->
                  tape.device()
                      .run(
                          new Normalization.Backward(
                              out.gradient(),
                              dSum,
                              saved,
                              statistics,
                              gain.master(),
                              fromOutput ? shift.master() : null,
                              mask,
                              d.get(0),
                              branch == null ? null : d.get(1),
                              partials)));
          tape.queueGradients(
              bias == null ? List.of(gain, shift) : List.of(gain, shift, bias),
              List.of(partials),
              accumulate ->
                  new Normalization.ParameterGradients(
                      partials,
                      gain.gradient(),
                      shift.gradient(),
                      bias == null ? null : bias.gradient(),
                      accumulate));
        });
    return out;
  }
}
