package trellis.kernels;

import java.util.List;

/** The softmax of each row. An output may be one of the inputs. */
public sealed interface Softmax extends Op {
  /** {@code y = exp(x) / sum(exp(x))}. */
  record Forward(Matrix x, Matrix y) implements Softmax {
    public Forward {
      Require.alike("each operand of a softmax", x, y);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(x);
    }
  }

  /** {@code dx = y (dy - sum(y dy))}. */
  record Backward(Matrix y, Matrix dy, Matrix dx) implements Softmax {
    public Backward {
      Require.alike("each operand of a softmax", y, dy, dx);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(y);
    }
  }
}
