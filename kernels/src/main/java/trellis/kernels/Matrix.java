package trellis.kernels;

/**
 * A row-major view of a buffer. A vector is a matrix of one row.
 *
 * @param offset the index in the buffer of the first element
 * @param stride the distance between rows, in elements
 */
public record Matrix(Buffer buffer, long offset, int rows, int columns, int stride)
    implements WeightMatrix {
  public Matrix {
    long end = rows == 0 ? offset : offset + (long) (rows - 1) * stride + columns;
    if (offset < 0 || rows < 0 || columns < 0 || stride < columns || end > buffer.length()) {
      throw new IllegalArgumentException(
          "a [%d, %d] view with stride %d at %d does not fit a buffer of %d elements"
              .formatted(rows, columns, stride, offset, buffer.length()));
    }
  }

  /** A dense view of the start of a buffer. */
  public static Matrix of(Buffer buffer, int rows, int columns) {
    return new Matrix(buffer, 0, rows, columns, columns);
  }

  public DataType type() {
    return buffer.type();
  }

  /** The number of elements in view. */
  @Override
  public long size() {
    return (long) rows * columns;
  }

  /** The number of bytes in view. */
  @Override
  public long bytes() {
    return size() * type().bytes();
  }

  /** Where the first element lies in the buffer. */
  public long firstByte() {
    return offset * type().bytes();
  }

  /** Whether the rows follow each other with no gap. */
  public boolean isDense() {
    return stride == columns || rows <= 1;
  }

  /** A view of {@code count} rows. */
  public Matrix rows(int first, int count) {
    requireWithin(first, count, rows);
    return new Matrix(buffer, offset + (long) first * stride, count, columns, stride);
  }

  @Override
  public Matrix firstRows(int count) {
    return rows(0, count);
  }

  /** A view of {@code count} columns. */
  public Matrix columns(int first, int count) {
    requireWithin(first, count, columns);
    return new Matrix(buffer, offset + first, rows, count, stride);
  }

  /** The same elements in another shape. */
  public Matrix reshape(int newRows, int newColumns) {
    if (!isDense() || (long) newRows * newColumns != size()) {
      throw new IllegalArgumentException(
          "cannot view " + this + " as [" + newRows + ", " + newColumns + "]");
    }
    return new Matrix(buffer, offset, newRows, newColumns, newColumns);
  }

  /** Throws unless this matrix has the given shape. {@code role} names it in the message. */
  public void requireShape(String role, int expectedRows, int expectedColumns) {
    if (rows != expectedRows || columns != expectedColumns) {
      throw new IllegalArgumentException(
          role + " must be [" + expectedRows + ", " + expectedColumns + "], but is " + this);
    }
  }

  /**
   * Whether two views have an element in common. With unequal strides or types, whether they may
   * have.
   */
  public boolean overlaps(Matrix other) {
    if (!buffer.storage().equals(other.buffer.storage()) || size() == 0 || other.size() == 0) {
      return false;
    }
    if (other.firstByte() < firstByte()) {
      return other.overlaps(this);
    }
    long distance = other.firstByte() / type().bytes() - offset;
    long column = distance % stride;
    boolean alike = stride == other.stride && type() == other.type();
    boolean inGap = alike && column >= columns && column + other.columns <= stride;
    return distance < (long) (rows - 1) * stride + columns && !inGap;
  }

  private void requireWithin(int first, int count, int limit) {
    if (first < 0 || count < 0 || count > limit - first) {
      throw new IllegalArgumentException(count + " from " + first + " lie outside " + this);
    }
  }

  @Override
  public String toString() {
    return type() + "[" + rows + ", " + columns + "]";
  }
}
