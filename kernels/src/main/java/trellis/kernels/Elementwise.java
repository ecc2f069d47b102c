package trellis.kernels;

import static trellis.kernels.DataType.I32;

import java.util.List;

/** Clearing and copying, of integers too. Arithmetic on elements is an {@link Evaluate}. */
public sealed interface Elementwise extends Op {
  /** Clears a matrix of any type. */
  record Zero(Matrix x) implements Elementwise {
    @Override
    public List<Matrix> workingOperands() {
      return List.of();
    }

    @Override
    public List<Matrix> changedIndices() {
      return List.of(x);
    }
  }

  /** Copies between F32 and the working type, either way, or within one type. */
  record Copy(Matrix from, Matrix to) implements Elementwise {
    public Copy {
      DataType type = from.type() == I32 || to.type() == I32 ? from.type() : to.type();
      Require.matrix("the copy", to, type, from.rows(), from.columns());
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of();
    }

    @Override
    public List<Matrix> changedIndices() {
      return List.of(to);
    }
  }
}
