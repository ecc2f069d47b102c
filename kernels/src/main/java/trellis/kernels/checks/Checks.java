package trellis.kernels.checks;

import java.util.Set;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.TensorSource;

/** What every back end requires of allocations and transfers. */
public final class Checks {
  private Checks() {}

  /** Refuses a length that no buffer can have. */
  public static void requireLength(long length) {
    if (length < 0 || length > Long.MAX_VALUE / Long.BYTES) {
      throw new IllegalArgumentException("a buffer cannot have " + length + " elements");
    }
  }

  /** Refuses weights that no device can pack. */
  public static void requireWeights(TensorSource from) {
    if (from.rows() < 1
        || from.columns() < 1
        || (long) from.rows() * from.columns() > Integer.MAX_VALUE - 8) {
      throw new IllegalArgumentException(
          "a matrix of weights has from 1 to 2^31 values, unlike [%d, %d]"
              .formatted(from.rows(), from.columns()));
    }
  }

  /** Refuses a copy between a matrix and an array that does not suit it. */
  public static void requireTransfer(Matrix matrix, boolean integers, int arrayLength) {
    Set<DataType> suitable = integers ? Set.of(DataType.I32) : Set.of(DataType.F32, DataType.BF16);
    if (!suitable.contains(matrix.type())) {
      throw new IllegalArgumentException(
          matrix + " does not hold " + (integers ? "ints" : "floats"));
    }
    if (matrix.size() > arrayLength) {
      throw new IllegalArgumentException(
          "an array of " + arrayLength + " is too short for " + matrix);
    }
  }
}
