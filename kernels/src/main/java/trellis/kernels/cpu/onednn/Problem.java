package trellis.kernels.cpu.onednn;

/**
 * {@code c = a b}, for dense a [rows, depth], b [depth, columns] and c [rows, columns].
 *
 * @param left how a is stored, which is never packed
 */
public record Problem(Method method, int rows, int depth, int columns, Order left, Order right) {
  /** How a factor is stored. */
  public enum Order {
    BY_ROWS,
    BY_COLUMNS,

    /** As {@link OneDnn#packing} says. */
    PACKED
  }

  // A record's own two are slow until the JIT has compiled them, and a search asks thousands of
  // times before that.
  @Override
  public int hashCode() {
    return (rows * 31 + depth) * 31 + columns;
  }

  @Override
  public boolean equals(Object any) {
    return any instanceof Problem other
        && method == other.method
        && rows == other.rows
        && depth == other.depth
        && columns == other.columns
        && left == other.left
        && right == other.right;
  }
}
