package trellis.kernels;

import static trellis.kernels.DataType.F32;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The end of a Transformer sublayer, in one pass:
 *
 * <pre>
 * sum = residual + dropout(branch + bias)
 * out = (sum - mean) / sqrt(variance + EPSILON) * gain + shift
 * </pre>
 *
 * Without a branch it is a plain layer norm of the residual. Bias, gain and shift are F32 [1,
 * width].
 */
public sealed interface Normalization extends Op {
  float EPSILON = 1e-5f;

  /** What a sublayer adds to the residual. */
  record Branch(Matrix values, @Nullable Matrix bias, @Nullable Dropout dropout) {}

  /**
   * Computes {@code out}.
   *
   * @param sum where to keep the sum, if it is wanted
   * @param statistics F32 [rows, 2]: each row's mean and reciprocal standard deviation
   */
  record Forward(
      Matrix residual,
      @Nullable Branch branch,
      Matrix gain,
      Matrix shift,
      @Nullable Matrix sum,
      Matrix out,
      Matrix statistics)
      implements Normalization {
    public Forward {
      Require.alike(
          "each activation of a norm", residual, branch == null ? null : branch.values(), sum, out);
      requireParameters(out.columns(), gain, shift, branch == null ? null : branch.bias());
      Require.matrix("the statistics", statistics, F32, out.rows(), 2);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(residual);
    }
  }

  /**
   * Computes the gradients of the residual and the branch, and partial sums of the parameters'.
   *
   * @param dSum the gradient that reaches the sum directly, as in a pre-norm model
   * @param sum the forward pass's sum or, if {@code shift} is given, its output
   * @param shift only in BF16: has the normalised values rebuilt from the output, so that the sum
   *     need not be kept. They are as exact as the output is: a column whose gain is next to
   *     nothing beside its shift has no trace of them, and its gain's gradient fades to zero
   * @param partials F32 [{@link Device#normPartialRows}, 3 * width], for {@link ParameterGradients}
   */
  record Backward(
      Matrix dOut,
      @Nullable Matrix dSum,
      Matrix sum,
      Matrix statistics,
      Matrix gain,
      @Nullable Matrix shift,
      @Nullable Dropout dropout,
      Matrix dResidual,
      @Nullable Matrix dBranch,
      Matrix partials)
      implements Normalization {
    public Backward {
      Require.alike("each activation of a norm", sum, dOut, dSum, dResidual, dBranch);
      requireParameters(sum.columns(), gain, shift);
      if (shift != null && sum.type() != DataType.BF16) {
        throw new IllegalArgumentException("a norm in " + sum.type() + " must keep its sum");
      }
      Require.matrix("the statistics", statistics, F32, sum.rows(), 2);
      Require.matrix("the partial sums", partials, F32, partials.rows(), 3 * sum.columns());
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(sum);
    }
  }

  /** Adds up the partial sums. It is an operation of its own so that it can run on another lane. */
  record ParameterGradients(
      Matrix partials, Matrix dGain, Matrix dShift, @Nullable Matrix dBias, boolean accumulate)
      implements Normalization, GradientBatch.Member {
    public ParameterGradients {
      requireParameters(dGain.columns(), dGain, dShift, dBias);
      Require.matrix("the partial sums", partials, F32, partials.rows(), 3 * dGain.columns());
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of();
    }
  }

  private static void requireParameters(int width, @Nullable Matrix... vectors) {
    for (Matrix vector : vectors) {
      Require.matrix("each parameter of a norm", vector, F32, 1, width);
    }
  }
}
