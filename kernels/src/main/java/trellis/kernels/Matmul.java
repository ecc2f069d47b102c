package trellis.kernels;

import static trellis.kernels.DataType.F32;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The three matrix products of a linear layer, summed in F32. Weights are [outputs, inputs].
 *
 * <p>A device may keep a repacked copy of a plain matrix of weights until its buffer is next
 * written.
 */
public sealed interface Matmul extends Op {
  /**
   * {@code y = x weights^T + bias}, plus the old y if {@code accumulate}, then ReLU if asked.
   *
   * @param bias [1, outputs], of y's type
   * @param y of the working type, or F32
   */
  record Forward(
      Matrix x,
      WeightMatrix weights,
      @Nullable Matrix bias,
      boolean relu,
      Matrix y,
      boolean accumulate)
      implements Matmul {
    public Forward {
      Require.matrix("x", x, Require.typeFor(weights, x), x.rows(), weights.columns());
      Require.matrix("y", y, y.type() == F32 ? F32 : x.type(), x.rows(), weights.rows());
      Require.matrix("the bias", bias, y.type(), 1, weights.rows());
      Require.apart("y", y, x, weights);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(x);
    }

    @Override
    public long flops() {
      return 2 * weights.size() * x.rows();
    }
  }

  /** {@code dx = dy weights}, plus the old dx if {@code accumulate}. */
  record InputGradient(Matrix dy, WeightMatrix weights, Matrix dx, boolean accumulate)
      implements Matmul {
    public InputGradient {
      requireInputGradient(dy, weights, dx);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(dy);
    }

    @Override
    public long flops() {
      return 2 * weights.size() * dy.rows();
    }
  }

  /** {@code dx = dy weights} where {@code x > 0}, and 0 elsewhere: x is the output of a ReLU. */
  record InputGradientThroughRelu(Matrix dy, WeightMatrix weights, Matrix x, Matrix dx)
      implements Matmul {
    public InputGradientThroughRelu {
      requireInputGradient(dy, weights, dx);
      Require.alike("x", dx, x);
      Require.apart("dx", dx, x);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(dy);
    }

    @Override
    public long flops() {
      return 2 * weights.size() * dy.rows();
    }
  }

  /**
   * {@code dWeights = dy^T x} and {@code dBias =} the sum of dy's rows, both plus their old values
   * if {@code accumulate}.
   */
  record WeightGradient(
      Matrix dy, Matrix x, Matrix dWeights, @Nullable Matrix dBias, boolean accumulate)
      implements Matmul, GradientBatch.Member {
    public WeightGradient {
      Require.matrix("x", x, dy.type(), dy.rows(), x.columns());
      Require.matrix("dWeights", dWeights, F32, dy.columns(), x.columns());
      Require.matrix("dBias", dBias, F32, 1, dy.columns());
      Require.apart("dWeights", dWeights, dy, x);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(dy);
    }

    @Override
    public long flops() {
      return 2 * dWeights.size() * dy.rows();
    }
  }

  /**
   * Like {@link Forward}, on matrices that {@link Quantize} has made: {@code y = a b^T} times both
   * scales. Only a may be {@link DataType#FP8_WIDE}.
   *
   * @param y BF16, or without a bias F32
   */
  record Scaled(
      Matrix a,
      Matrix scaleOfA,
      Matrix b,
      Matrix scaleOfB,
      @Nullable Matrix bias,
      boolean relu,
      Matrix y,
      boolean accumulate)
      implements Matmul {
    public Scaled {
      Require.matrix("a", a, a.type().isFp8() ? a.type() : DataType.FP8, y.rows(), b.columns());
      Require.matrix("b", b, DataType.FP8, y.columns(), Quantize.padded(a.columns()));
      Require.matrix("a scale", scaleOfA, F32, 1, 1);
      Require.matrix("a scale", scaleOfB, F32, 1, 1);
      Require.matrix("the bias", bias, DataType.BF16, 1, y.columns());
      DataType type = y.type() == F32 && bias == null ? F32 : DataType.BF16;
      Require.matrix("y", y, type, a.rows(), Quantize.padded(b.rows()));
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of();
    }

    @Override
    public long flops() {
      return 2 * b.size() * a.rows();
    }
  }

  private static void requireInputGradient(Matrix dy, WeightMatrix weights, Matrix dx) {
    Require.matrix("dy", dy, Require.typeFor(weights, dy), dy.rows(), weights.rows());
    Require.matrix("dx", dx, dy.type(), dy.rows(), weights.columns());
    Require.apart("dx", dx, dy, weights);
  }
}
