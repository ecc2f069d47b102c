package trellis.kernels.cuda;

import trellis.kernels.Softmax;

/** Launches softmax.cu. */
record CudaSoftmax(CudaDevice device) {
  void forward(Softmax.Forward op) {
    CudaMemory.requireVectors(op.y());
    RowKernels rows = RowKernels.of("softmax.cu", op.x());
    device.kernel(rows.source(), "softmax_forward").launch(rows.grid(op.x()), op.x(), op.y());
  }

  void backward(Softmax.Backward op) {
    CudaMemory.requireVectors(op.dy(), op.dx());
    RowKernels rows = RowKernels.of("softmax.cu", op.y());
    device
        .kernel(rows.source(), "softmax_backward")
        .launch(rows.grid(op.y()), op.y(), op.dy(), op.dx());
  }
}
