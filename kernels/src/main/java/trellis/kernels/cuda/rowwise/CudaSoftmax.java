package trellis.kernels.cuda.rowwise;

import trellis.kernels.Softmax;
import trellis.kernels.cuda.runtime.CudaContext;

/** Launches softmax.cu. */
public record CudaSoftmax(CudaContext device) {
  public void forward(Softmax.Forward op) {

    RowKernels rows = RowKernels.of("softmax.cu", op.x(), op.y());
    device.kernel(rows.source(), "softmax_forward").launch(rows.grid(op.x()), op.x(), op.y());
  }

  public void backward(Softmax.Backward op) {

    RowKernels rows = RowKernels.of("softmax.cu", op.y(), op.dy(), op.dx());
    device
        .kernel(rows.source(), "softmax_backward")
        .launch(rows.grid(op.y()), op.y(), op.dy(), op.dx());
  }
}
