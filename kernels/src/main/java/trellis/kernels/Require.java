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

  /** All must have the type and shape of the first. */
  static void alike(String role, Matrix first, @Nullable Matrix... others) {
    for (Matrix other : others) {
      matrix(role, other, first.type(), first.rows(), first.columns());
    }
  }

  /** For an output that is written while its inputs are still being read. */
  static void apart(String role, Matrix output, Matrix... inputs) {
    for (Matrix input : inputs) {
      if (output.overlaps(input)) {
        throw new IllegalArgumentException(role + " must not share memory with another operand");
      }
    }
  }
}
