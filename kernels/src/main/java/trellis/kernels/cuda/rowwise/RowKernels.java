package trellis.kernels.cuda.rowwise;

import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.Vectors;

/** Sizes the kernels that are built on row.cuh, where one block owns one row. */
record RowKernels(KernelSource source, int threads) {
  private static final int VECTORS_A_THREAD = 5;
  private static final int MAX_THREADS = 512;

  static RowKernels of(String file, Matrix x, Matrix... others) {
    Vectors moved = Vectors.of((Object[]) others).areWhole() ? Vectors.of(x) : new Vectors(1);
    int vectors = x.columns() / moved.length();
    int threads = Math.clamp(32L * Math.ceilDiv(vectors, 32 * VECTORS_A_THREAD), 32, MAX_THREADS);
    return new RowKernels(
        moved
            .configure(KernelSource.builtIn(file))
            .define("THREADS", threads)
            .define("VECTORS", Math.ceilDiv(vectors, threads))
            .define("EXACT", vectors % threads == 0),
        threads);
  }

  Grid grid(Matrix x) {
    return Grid.of(x.rows(), threads);
  }
}
