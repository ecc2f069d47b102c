package trellis.kernels.cuda;

import trellis.kernels.Matrix;
import trellis.kernels.Quantize;

/** Launches quantize.cu. */
record CudaQuantizer(CudaDevice device) {
  private static final int THREADS = 256;

  void run(Quantize op) {
    if (!Vectors.of(op.x(), op.mask(), op.rounded(), op.transposed()).areWhole()) {
      throw new IllegalArgumentException("in FP8, strides and offsets must be multiples of 8");
    }
    Matrix x = op.x();
    device
        .kernel(CudaElementwise.typed("quantize.cu", op.rounded()), "quantize")
        .launch(
            new Grid(
                Quantize.partialRows(x.rows()),
                Math.ceilDiv(x.columns(), Quantize.TILE),
                THREADS,
                0),
            op);
  }
}
