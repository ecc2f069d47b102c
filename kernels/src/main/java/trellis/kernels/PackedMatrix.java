package trellis.kernels;

/** Weights that never change, in the layout that a device's products read fastest. */
public record PackedMatrix(Storage storage, int rows, int columns) implements WeightMatrix {
  /** A device's memory that holds a whole packed matrix. */
  public interface Storage extends AutoCloseable {
    WeightType type();

    long bytes();

    /** Frees the memory. Any later use throws {@link IllegalStateException}. */
    @Override
    void close();
  }

  @Override
  public long bytes() {
    return storage.bytes();
  }

  @Override
  public PackedMatrix firstRows(int count) {
    if (count < 0 || count > rows) {
      throw new IllegalArgumentException(count + " rows lie outside " + this);
    }
    return new PackedMatrix(storage, count, columns);
  }

  @Override
  public String toString() {
    return "packed " + storage.type() + "[" + rows + ", " + columns + "]";
  }
}
