package trellis.kernels;

/** A run of elements in a device's memory. A new buffer's contents are undefined. */
public interface Buffer extends AutoCloseable {
  DataType type();

  /** The number of elements. */
  long length();

  /** The same memory as elements of another type. Only a GPU's buffers of floats allow it. */
  default Buffer as(DataType other) {
    if (other != type()) {
      throw new IllegalArgumentException("this buffer of " + type() + " cannot hold " + other);
    }
    return this;
  }

  /** The buffer that was allocated: this one, unless {@link #as} made it. */
  default Buffer storage() {
    return this;
  }

  /** Frees the memory. Any later use throws {@link IllegalStateException}. */
  @Override
  void close();
}
