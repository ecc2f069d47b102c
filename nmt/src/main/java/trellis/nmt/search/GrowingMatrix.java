package trellis.nmt.search;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/** Activations that searches of every size share. They move only when they have to grow. */
final class GrowingMatrix implements AutoCloseable {
  private final Device device;
  private final int columns;
  private @Nullable Buffer buffer;

  GrowingMatrix(Device device, int columns) {
    this.device = device;
    this.columns = columns;
  }

  /** Returns whether the memory moved, which ends its contents and every view of it. */
  boolean ensure(int rows) {
    long length = (long) rows * columns;
    if (buffer != null && buffer.length() >= length) {
      return false;
    }
    long doubled = buffer == null ? 0 : Math.min(2 * buffer.length(), length + (1 << 24));
    close();
    buffer = device.allocate(device.precision(), Math.max(length, doubled));
    return true;
  }

  Matrix all() {
    if (buffer == null) {
      throw new IllegalStateException("no memory has been asked for");
    }
    return Matrix.of(buffer, (int) (buffer.length() / columns), columns);
  }

  @Override
  public void close() {
    if (buffer != null) {
      buffer.close();
      buffer = null;
    }
  }
}
