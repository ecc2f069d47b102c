package trellis.kernels.cuda;

import java.util.Objects;
import org.jspecify.annotations.Nullable;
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

  static String cType(Matrix x) {
    return switch (x.type()) {
      case BF16 -> "bf16";
      case FP8 -> "e4m3";
      case FP8_WIDE -> "e5m2";
      case F32, I32 -> "float"; // Integers are only cleared and copied, bit for bit.
      case INT8 -> throw new IllegalArgumentException("INT8 is for the CPU");
    };
  }

  void zero(Matrix x) {

    Grid grid =
        Grid.covering(
            (long) x.rows() * Math.ceilDiv(x.columns(), CudaMemory.VECTOR), THREADS, THREADS);
    device.kernel(typed("elementwise.cu", x), "zero").launch(grid, x);
  }

  void copy(Matrix from, Matrix to) {
    launch("copy_from_" + cType(from), to, from);
  }

  void addBias(Matrix y, @Nullable Matrix bias, boolean relu) {
    launch("add_bias", y, bias, relu);
  }

  void reluBackward(Matrix activations, Matrix gradient) {
    launch("relu_backward", gradient, activations);
  }

  /** The first argument is the output. */
  private void launch(String kernel, @Nullable Object... arguments) {
    Vectors vectors = Vectors.of(arguments);
    Matrix out = (Matrix) Objects.requireNonNull(arguments[0]);
    device
        .kernel(vectors.configure(typed("elementwise.cu", out)), kernel)
        .launch(vectors.grid(out), arguments);
  }
}
