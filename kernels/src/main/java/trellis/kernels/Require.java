package trellis.kernels;

import org.jspecify.annotations.Nullable;

/** The checks that operations make of their operands. An absent operand passes. */
final class Require {
  private Require() {}

  static void matrix(String role, @Nullable Matrix matrix, DataType type, int rows, int columns) {
    if (matrix != null
        && (matrix.type() != type || matrix.rows() != rows || matrix.columns() != columns)) {
      throw new IllegalArgumentException(
          role + " must be " + type + "[" + rows + ", " + columns + "], but is " + matrix);
    }
  }

  /** The type of the activations that meet some weights. Packed ones take any. */
  static DataType typeFor(WeightMatrix weights, Matrix activations) {
    return weights instanceof Matrix plain ? plain.type() : activations.type();
  }

  /** All must have the type and shape of the first. */
  static void alike(String role, Matrix first, @Nullable Matrix... others) {
    for (Matrix other : others) {
      matrix(role, other, first.type(), first.rows(), first.columns());
    }
  }

  /** For an output that is written while its inputs are still being read. */
  static void apart(String role, Matrix output, WeightMatrix... inputs) {
    for (WeightMatrix input : inputs) {
      if (input instanceof Matrix plain && output.overlaps(plain)) {
        throw new IllegalArgumentException(role + " must not share memory with another operand");
      }
    }
  }
}
