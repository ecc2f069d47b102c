package trellis.kernels.cuda.matmul;

import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.ElementTypes;
import trellis.kernels.cuda.runtime.Vectors;

/** Launches product_plain.cu, for the products whose operands are not aligned for the library. */
public record PlainProduct(CudaContext device) {
  private static final int TILE = 64;
  private static final int THREADS = 256;

  static boolean isNeededFor(Product p) {
    return !Vectors.of(p.a(), p.b(), p.out(), p.bias(), p.sumsOfA()).areWhole();
  }

  public void run(Product product) {
    Matrix out = product.out();
    KernelSource source =
        ElementTypes.typed("product_plain.cu", out)
            .define("TILE", TILE)
            .define("TRANSPOSE_A", product.transposeA())
            .define("TRANSPOSE_B", product.transposeB());
    int tiles = Math.ceilDiv(out.rows(), TILE) * Math.ceilDiv(out.columns(), TILE);
    device
        .kernel(source, "product_plain")
        .launch(
            Grid.of(tiles, THREADS),
            product.a(),
            product.b(),
            out,
            product.accumulate(),
            product.bias(),
            product.relu());
  }
}
