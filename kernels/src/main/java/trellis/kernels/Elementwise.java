package trellis.kernels;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.List;

/** Operations on each element alone. An output may be one of the inputs. */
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

  /** {@code out = alpha a + beta b}. All three have the working type, or all are F32. */
  record Combine(float alpha, Matrix a, float beta, Matrix b, Matrix out) implements Elementwise {
    public Combine {
      Require.alike("each operand", a, b, out);
    }

    @Override
    public List<Matrix> workingOperands() {
      return a.type() == F32 ? List.of() : List.of(a);
    }
  }

  /** {@code out = a b}, element by element. */
  record Multiply(Matrix a, Matrix b, Matrix out) implements Elementwise {
    public Multiply {
      Require.alike("each operand", a, b, out);
    }

    @Override
    public List<Matrix> workingOperands() {
      return a.type() == F32 ? List.of() : List.of(a);
    }
  }
}
