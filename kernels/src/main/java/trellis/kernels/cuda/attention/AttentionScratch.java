package trellis.kernels.cuda.attention;

import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.matmul.Stacks;
import trellis.kernels.cuda.runtime.CudaContext;

/** What one launch of a pass leaves for the next. Each lane has one matrix of each. */
@SuppressWarnings("EnumOrdinal") // Any distinct numbers will do.
enum AttentionScratch {
  QUERIES,
  KEYS,
  SUMS,
  OUTPUTS,
  POSITIONS,
  ROUTES,
  PARTS,
  QUERY_SUMS,
  ROW_FACTORS,
  COLUMN_FACTORS;

  /** A matrix of the working type. */
  Matrix activations(CudaContext device, long rows, int columns) {
    // Unfused attention's own scratch counts from 0.
    return Stacks.of(device).scratch(-1 - ordinal(), rows, columns);
  }

  /** A matrix of elements of 32 bits, which only kernels read, as floats or as integers. */
  Matrix words(CudaContext device, long rows, int columns) {
    Matrix room = activations(device, rows, columns * Float.BYTES / device.precision().bytes());
    return Matrix.of(room.buffer().as(DataType.F32), room.rows(), columns);
  }
}
