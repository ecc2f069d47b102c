package trellis.kernels.cuda.rowwise;

import java.util.Objects;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.ElementTypes;
import trellis.kernels.cuda.runtime.Vectors;

/** Launches elementwise.cu. */
public final class CudaElementwise {
  private static final int THREADS = 256;

  private final CudaContext device;

  public CudaElementwise(CudaContext device) {
    this.device = device;
  }

  public void zero(Matrix x) {

    Grid grid =
        Grid.covering(
            (long) x.rows() * Math.ceilDiv(x.columns(), CudaMemory.VECTOR), THREADS, THREADS);
    device.kernel(ElementTypes.typed("elementwise.cu", x), "zero").launch(grid, x);
  }

  public void copy(Matrix from, Matrix to) {
    if (from.type().isFp8() && from.type() == to.type()) {
      copy(asWords(from), asWords(to)); // Not every card can convert FP8.
      return;
    }
    launch("copy_from_" + ElementTypes.cType(from), to, from);
  }

  public void addBias(Matrix y, @Nullable Matrix bias, boolean relu) {
    launch("add_bias", y, bias, relu);
  }

  public void reluBackward(Matrix activations, Matrix gradient) {
    launch("relu_backward", gradient, activations);
  }

  private static Matrix asWords(Matrix bytes) {
    CudaMemory.requireVectors(bytes);
    return new Matrix(
        bytes.buffer().as(DataType.F32),
        bytes.offset() / 4,
        bytes.rows(),
        bytes.columns() / 4,
        bytes.stride() / 4);
  }

  /** The first argument is the output. */
  private void launch(String kernel, @Nullable Object... arguments) {
    Vectors vectors = Vectors.of(arguments);
    Matrix out = (Matrix) Objects.requireNonNull(arguments[0]);
    device
        .kernel(vectors.configure(ElementTypes.typed("elementwise.cu", out)), kernel)
        .launch(vectors.grid(out), arguments);
  }
}
