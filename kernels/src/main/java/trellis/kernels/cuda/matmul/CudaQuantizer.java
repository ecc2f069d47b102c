package trellis.kernels.cuda.matmul;

import trellis.kernels.Matrix;
import trellis.kernels.Quantize;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.ElementTypes;
import trellis.kernels.cuda.runtime.Structs;
import trellis.kernels.cuda.runtime.Vectors;

/** Launches quantize.cu. */
public record CudaQuantizer(CudaContext device) {
  private static final int THREADS = 256;

  public void run(Quantize op) {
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
        .kernel(ElementTypes.typed("quantize.cu", first.rounded()), "quantize")
        .launch(Grid.of(blocks, THREADS), new Structs(op.casts(), 2), tiles(first.x()));
  }

  private static int tiles(Matrix x) {
    return Quantize.partialRows(x.rows()) * Math.ceilDiv(x.columns(), Quantize.TILE);
  }
}
