package trellis.kernels;

/** Another buffer's memory as elements of another type, for back ends' {@link Buffer#as}. */
public record RetypedBuffer(Buffer storage, DataType type) implements Buffer {
  public static Buffer of(Buffer storage, DataType type) {
    if (type == storage.type()) {
      return storage;
    }
    if (type == DataType.I32 || storage.type() == DataType.I32) {
      throw new IllegalArgumentException("indices cannot share their buffer with another type");
    }
    return new RetypedBuffer(storage, type);
  }

  @Override
  public long length() {
    return storage.length() * storage.type().bytes() / type.bytes();
  }

  @Override
  public Buffer as(DataType other) {
    return storage.as(other);
  }

  @Override
  public void close() {
    storage.close();
  }
}
