package trellis.kernels.cuda;

import trellis.kernels.Loss;

/** Launches loss.cu. */
record CudaLoss(CudaDevice device) {
  private static final KernelSource TOTAL = KernelSource.builtIn("loss_total.cu");
  private static final int TOTAL_THREADS = 1024;

  void smoothed(Loss.Smoothed op) {
    RowKernels rows = RowKernels.of("loss.cu", op.logits());
    device
        .kernel(rows.source(), "smoothed_loss")
        .launch(
            rows.grid(op.logits()),
            op.logits(),
            op.gradient() ? op.logits() : null,
            op.targets(),
            op.classes(),
            op.smoothing(),
            op.losses());
  }

  void consistent(Loss.Consistent op) {
    RowKernels rows = RowKernels.of("consistent_loss.cu", op.logits());
    device
        .kernel(rows.source(), "consistent_loss")
        .launch(
            rows.grid(op.logits()),
            op.logits(),
            op.targets(),
            op.twins(),
            op.classes(),
            op.smoothing(),
            op.weight(),
            op.losses());
  }

  void total(Loss.Total op) {
    device.kernel(TOTAL, "loss_total").launch(Grid.of(1, TOTAL_THREADS), op.losses(), op.totals());
  }
}
