package trellis.kernels.cuda.runtime;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;

/**
 * How many elements a kernel that is built on vector.cuh moves at a time: eight where its operands
 * are aligned, and otherwise one. So one source serves every width.
 */
public record Vectors(int length) {
  private static final int THREADS = 256;

  /** For these operands. Whatever is not a matrix is passed over. */
  public static Vectors of(@Nullable Object... operands) {
    for (Object operand : operands) {
      if (operand instanceof Matrix m
          && (m.offset() | m.columns() | m.stride()) % CudaMemory.VECTOR != 0) {
        return new Vectors(1);
      }
    }
    return new Vectors(CudaMemory.VECTOR);
  }

  public boolean areWhole() {
    return length == CudaMemory.VECTOR;
  }

  public KernelSource configure(KernelSource source) {
    return areWhole() ? source : source.define("UNALIGNED", 1);
  }

  /** One thread for each vector of a matrix. */
  public Grid grid(Matrix x) {
    return Grid.covering(x.size(), THREADS * length, THREADS);
  }
}
