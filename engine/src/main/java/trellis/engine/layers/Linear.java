package trellis.engine.layers;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.engine.Adapters;
import trellis.engine.Initializer;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.kernels.Matrix;

/** {@code x weight^T + bias}, from [rows, inputs] to [rows, outputs]. */
public final class Linear {
  /** Where a layer stands to a ReLU. */
  enum Relu {
    NONE,
    ON_OUTPUT,
    ON_INPUT
  }

  private final Parameter weight;
  private final @Nullable Parameter bias;
  private final AdaptedPass.@Nullable Adapter adapter;

  /** A null {@code biases} leaves the bias out. */
  public Linear(
      ParameterScope scope,
      int inputs,
      int outputs,
      Initializer weights,
      @Nullable Initializer biases) {
    weight = scope.declareWeights("weight", outputs, inputs, weights);
    bias = biases == null ? null : scope.declare("bias", 1, outputs, biases);
    Adapters all = scope.adapters();
    adapter = all == null ? null : declareAdapter(scope, all, weight);
  }

  private Linear(Linear base, AdaptedPass.Adapter adapter) {
    weight = base.weight;
    bias = base.bias;
    this.adapter = adapter;
  }

  /** This layer's weights with a low-rank {@linkplain Adapters adapter}, which starts as zero. */
  public Linear withAdapter(ParameterScope scope, int rank, float alpha) {
    return new Linear(
        this, declareAdapter(scope, new Adapters(scope.group(), rank, alpha), weight));
  }

  private static AdaptedPass.Adapter declareAdapter(
      ParameterScope place, Adapters all, Parameter weight) {
    ParameterScope scope = place.within(all.group());
    int inputs = weight.columns();
    return new AdaptedPass.Adapter(
        scope.declare(Adapters.A, all.rank(), inputs, Initializer.fanIn(inputs)),
        scope.declare(Adapters.B, weight.rows(), all.rank(), Initializer.constant(0)),
        all.alpha() / all.rank());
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
    LinearPass left = first.forward(a, first.bias, Relu.NONE, y.value(), false);
    LinearPass right = second.forward(b, second.bias, Relu.NONE, y.valueBeside(b), true);
    a.tape()
        .record(
            List.of(y),
            Stream.of(left, right).flatMap(pass -> pass.saved().stream()).toList(),
            () -> {
              backward(left, y, a);
              backward(right, y, b);
            });
    return y;
  }

  private Tensor product(Tensor x, @Nullable Parameter added) {
    Tensor y = x.tape().newTensor(x.rows(), outputs());
    LinearPass pass = forward(x, added, Relu.NONE, y.value(), false);
    x.tape().record(List.of(y), pass.saved(), () -> backward(pass, y, x));
    return y;
  }

  LinearPass forward(Tensor x, @Nullable Parameter added, Relu relu, Matrix y, boolean accumulate) {
    Matrix input = x.value();
    input.requireShape("the input of " + weight.name(), y.rows(), weight.columns());
    boolean clips = relu == Relu.ON_OUTPUT;
    if (adapter != null) {
      return AdaptedPass.of(new PlainPass(x.tape(), input, weight, added), adapter)
          .forward(clips, y, accumulate);
    }
    return Fp8Pass.suits(x.tape(), input, weight)
        ? Fp8Pass.of(x.tape(), input, relu == Relu.ON_INPUT, weight, added)
            .forward(input, clips, y, accumulate)
        : new PlainPass(x.tape(), input, weight, added).forward(clips, y, accumulate);
  }

  private static void backward(LinearPass pass, Tensor y, Tensor x) {
    Matrix dy = y.gradient();
    x.addGradient((dx, accumulate) -> pass.backward(dy, null, dx, null, accumulate));
  }

  int outputs() {
    return weight.rows();
  }

  @Nullable Parameter bias() {
    return bias;
  }
}
