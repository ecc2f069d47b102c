package trellis.kernels.cuda.runtime;

import trellis.kernels.Matrix;
import trellis.kernels.cuda.foreign.Driver;

/**
 * A kernel argument through which the copy engine of sm_90 moves boxes of a matrix to and from
 * shared memory. A box is 128 bytes wide, and swizzled as {@code wgmma} wants it. A copy can stop
 * at any row, such as a sequence's end: the rest of its box reads as zeros, and is not written.
 *
 * <p>The kernel includes {@code hopper.cuh}, and declares the parameter as {@code const
 * __grid_constant__ TensorMap}.
 *
 * @param boxRows from 1 to 256
 */
public record TensorMap(Matrix matrix, int boxRows) {
  public TensorMap {
    if (boxRows < 1 || boxRows > Driver.MAX_BOX_ROWS) {
      throw new IllegalArgumentException("a box has from 1 to 256 rows, not " + boxRows);
    }
    int bytes = matrix.type().bytes();
    if ((matrix.offset() | matrix.stride()) * bytes % 16 != 0) {
      throw new IllegalArgumentException(
          "a tensor map's rows must start at multiples of 16 bytes, unlike those of " + matrix);
    }
  }
}
