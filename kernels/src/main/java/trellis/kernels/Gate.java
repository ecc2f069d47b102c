package trellis.kernels;

import java.util.List;

/** {@code out = beta a + (1 - beta) b}, where {@code beta = sigmoid(logit)}, for each element. */
public sealed interface Gate extends Op {
  /** Computes {@code out}. */
  record Forward(Matrix logit, Matrix a, Matrix b, Matrix out) implements Gate {
    public Forward {
      Require.alike("each operand of a gate", logit, a, b, out);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(logit);
    }
  }

  /** Computes the gradients of the logit, a and b. */
  record Backward(
      Matrix logit, Matrix a, Matrix b, Matrix dOut, Matrix dLogit, Matrix dA, Matrix dB)
      implements Gate {
    public Backward {
      Require.alike("each operand of a gate", logit, a, b, dOut, dLogit, dA, dB);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(logit);
    }
  }
}
