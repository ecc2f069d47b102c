package trellis.kernels.cuda;

import trellis.kernels.Matrix;
import trellis.kernels.Quantize;

/** Launches quantize.cu. */
record CudaQuantizer(CudaDevice device) {
  private static final int THREADS = 256;

  void run(Quantize op) {
    int blocks = 0;
    for (Quantize.Cast cast : op.casts()) {
      if (!Vectors.of(cast.x(), cast.mask(), cast.rounded(), cast.transposed(), cast.signs())
          .areWhole()) {
        throw new IllegalArgumentException("in FP8, strides and offsets must be multiples of 8");
      }
      blocks += tiles(cast.x());
    }
    Quantize.Cast first = op.casts().getFirst();
    device
        .kernel(CudaElementwise.typed("quantize.cu", first.rounded()), "quantize")
        .launch(Grid.of(blocks, THREADS), new Structs(op.casts(), 2), tiles(first.x()));
  }

  private static int tiles(Matrix x) {
    return Quantize.partialRows(x.rows()) * Math.ceilDiv(x.columns(), Quantize.TILE);
  }
}
