package trellis.engine.layers;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.engine.Initializer;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;

/** {@code x weight^T + bias}, from [rows, inputs] to [rows, outputs]. */
public final class Linear {
  private final Parameter weight;
  private final @Nullable Parameter bias;

  /** A null {@code biases} leaves the bias out. */
  public Linear(
      ParameterScope scope,
      int inputs,
      int outputs,
      Initializer weights,
      @Nullable Initializer biases) {
    weight = scope.declare("weight", outputs, inputs, weights);
    bias = biases == null ? null : scope.declare("bias", 1, outputs, biases);
  }

  /** With Xavier weights and a zero bias. */
  public Linear(ParameterScope scope, int inputs, int outputs) {
    this(scope, inputs, outputs, Initializer.xavier(inputs, outputs, 1), Initializer.constant(0));
  }

  public Tensor apply(Tensor x) {
    return product(x, bias);
  }

  /** The same, for a {@link LayerNorm} to finish. */
  public Branch branch(Tensor x) {
    return new Branch(product(x, null), bias);
  }

  /** {@code first(a) + second(b)}, with the sum made by the second product. */
  public static Tensor sum(Linear first, Tensor a, Linear second, Tensor b) {
    Tensor y = a.tape().newTensor(a.rows(), first.outputs());
    Matrix left = first.forward(a, first.bias, false, y.value(), false);
    Matrix right = second.forward(b, second.bias, false, y.valueBeside(b), true);
    a.tape()
        .record(
            List.of(y),
            List.of(left, right),
            () -> {
              first.backward(y.gradient(), left, a, first.bias);
              second.backward(y.gradient(), right, b, second.bias);
            });
    return y;
  }

  private Tensor product(Tensor x, @Nullable Parameter added) {
    Tensor y = x.tape().newTensor(x.rows(), outputs());
    Matrix input = forward(x, added, false, y.value(), false);
    x.tape().record(List.of(y), List.of(input), () -> backward(y.gradient(), input, x, added));
    return y;
  }

  /** Returns the input's values. */
  Matrix forward(Tensor x, @Nullable Parameter added, boolean relu, Matrix y, boolean accumulate) {
    x.value().requireShape("the input of " + weight.name(), y.rows(), weight.columns());
    x.tape()
        .device()
        .run(
            new Matmul.Forward(
                x.value(),
                weight.working(),
                added == null ? null : added.working(),
                relu,
                y,
                accumulate));
    return x.value();
  }

  void backward(Matrix dy, Matrix input, Tensor x, @Nullable Parameter added) {
    x.addGradient(
        (dx, accumulate) ->
            x.tape().device().run(new Matmul.InputGradient(dy, weight.working(), dx, accumulate)));
    parameterGradients(x.tape(), dy, input, added);
  }

  void parameterGradients(Tape tape, Matrix dy, Matrix input, @Nullable Parameter added) {
    tape.queueGradients(
        added == null ? List.of(weight) : List.of(weight, added),
        List.of(dy, input),
        accumulate ->
            new Matmul.WeightGradient(
                dy, input, weight.gradient(), added == null ? null : added.gradient(), accumulate));
  }

  int outputs() {
    return weight.rows();
  }

  Parameter weight() {
    return weight;
  }

  @Nullable Parameter bias() {
    return bias;
  }
}
