package trellis.kernels.cuda;

import java.util.Objects;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;

/** Launches elementwise.cu. */
final class CudaElementwise {
  private static final int THREADS = 256;

  private final CudaDevice device;

  CudaElementwise(CudaDevice device) {
    this.device = device;
  }

  /** A built-in file with {@code T} defined as a matrix's element type. */
  static KernelSource typed(String file, Matrix x) {
    return KernelSource.builtIn(file).define("ELEMENT", cType(x));
  }

  private static String cType(Matrix x) {
    return x.type() == DataType.BF16 ? "bf16" : "float";
  }

  /** One thread for each vector of a matrix. */
  static Grid vectorGrid(Matrix x) {
    return Grid.covering(x.size(), THREADS * CudaMemory.VECTOR, THREADS);
  }

  void zero(Matrix x) {
    // An I32 zero has the bits of an F32 zero.
    Grid grid =
        Grid.covering(
            (long) x.rows() * Math.ceilDiv(x.columns(), CudaMemory.VECTOR), THREADS, THREADS);
    device.kernel(typed("elementwise.cu", x), "zero").launch(grid, x);
  }

  void copy(Matrix from, Matrix to) {
    launch("copy_from_" + cType(from), to, from);
  }

  void combine(Elementwise.Combine op) {
    launch("combine", op.out(), op.alpha(), op.a(), op.beta(), op.b());
  }

  void multiply(Elementwise.Multiply op) {
    launch("multiply", op.out(), op.a(), op.b());
  }

  void addBias(Matrix y, @Nullable Matrix bias, boolean relu) {
    launch("add_bias", y, bias, relu);
  }

  void reluBackward(Matrix activations, Matrix gradient) {
    launch("relu_backward", gradient, activations);
  }

  /** The first argument is the output. */
  private void launch(String kernel, @Nullable Object... arguments) {
    for (Object argument : arguments) {
      if (argument instanceof Matrix matrix) {
        CudaMemory.requireVectors(matrix);
      }
    }
    Matrix out = (Matrix) Objects.requireNonNull(arguments[0]);
    device.kernel(typed("elementwise.cu", out), kernel).launch(vectorGrid(out), arguments);
  }
}
