package trellis.engine;

import java.util.List;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Evaluate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;

/** The product of two tensors, either of them transposed, by a linear layer's three kernels. */
final class MatrixProduct {
  private record Factor(Matrix matrix, boolean isTransposed) {
    Factor transposed() {
      return new Factor(matrix, !isTransposed);
    }

    int rows() {
      return isTransposed ? matrix.columns() : matrix.rows();
    }

    int columns() {
      return transposed().rows();
    }

    @Override
    public String toString() {
      return (isTransposed ? "the transpose of " : "") + matrix;
    }
  }

  private MatrixProduct() {}

  static Tensor of(Tensor a, boolean transposeA, Tensor b, boolean transposeB) {
    Tape tape = a.tape();
    Factor left = new Factor(a.value(), transposeA);
    Factor right = new Factor(b.valueBeside(a), transposeB);
    if (left.columns() != right.rows()) {
      throw new IllegalArgumentException("cannot multiply " + left + " by " + right);
    }
    Tensor out = tape.newTensor(left.rows(), right.columns());
    tape.scoped(() -> multiply(tape, left, right, out.value(), false));
    tape.record(
        List.of(out),
        List.of(left.matrix(), right.matrix()),
        () -> {
          Factor d = new Factor(out.gradient(), false);
          addProduct(a, transposeA, d, right.transposed());
          addProduct(b, transposeB, left.transposed(), d);
        });
    return out;
  }

  /** Adds {@code a b}, or its transpose, to the gradient of x. */
  private static void addProduct(Tensor x, boolean transposed, Factor a, Factor b) {
    Factor left = transposed ? b.transposed() : a;
    Factor right = transposed ? a.transposed() : b;
    x.addGradient((dx, accumulate) -> multiply(x.tape(), left, right, dx, accumulate));
  }

  private static void multiply(Tape tape, Factor a, Factor b, Matrix out, boolean accumulate) {
    Device device = tape.device();
    if (!a.isTransposed()) {
      device.run(
          b.isTransposed()
              ? new Matmul.Forward(a.matrix(), b.matrix(), null, false, out, accumulate)
              : new Matmul.InputGradient(a.matrix(), b.matrix(), out, accumulate));
    } else if (b.isTransposed()) {
      Matrix plain = tape.newMatrix(a.matrix().type(), a.rows(), a.columns());
      device.run(Evaluate.copy(new Evaluate.Transposed(a.matrix()), plain, false));
      multiply(tape, new Factor(plain, false), b, out, accumulate);
    } else if (out.type() == DataType.F32) {
      device.run(new Matmul.WeightGradient(a.matrix(), b.matrix(), out, null, accumulate));
    } else {
      Matrix exact = tape.newMatrix(DataType.F32, out.rows(), out.columns());
      multiply(tape, a, b, exact, false);
      tape.copy(exact, out, accumulate);
    }
  }
}
