package trellis.kernels.cpu.runtime;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.checks.Checks;

/** The live buffers of one device. */
public final class Heap implements AutoCloseable {
  private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 1024;

  private final Set<CpuBuffer> buffers = new HashSet<>();
  private long used;
  private long peak;
  private boolean closed;

  public CpuBuffer allocate(DataType type, long length) {
    return allocate(length, length * type.bytes(), () -> new CpuBuffer(this, type, (int) length));
  }

  public CpuBuffer allocateNarrow(int rows, int columns, Arithmetic arithmetic) {
    long length = (long) rows * columns;
    return allocate(
        length,
        length * arithmetic.precision().bytes(),
        () -> new CpuBuffer(this, arithmetic.weights(rows, columns)));
  }

  private synchronized CpuBuffer allocate(long length, long bytes, Supplier<CpuBuffer> create) {
    if (closed) {
      throw new IllegalStateException("the device is closed");
    }
    Checks.requireLength(length);
    if (length > LONGEST_ARRAY) {
      throw new DeviceException.OutOfMemory("a Java array", bytes);
    }
    CpuBuffer buffer;
    try {
      buffer = create.get();
    } catch (OutOfMemoryError e) {
      throw full(bytes);
    }
    buffers.add(buffer);
    count(buffer.bytes());
    return buffer;
  }

  /** Counts bytes as taken or, if negative, as freed. */
  synchronized void count(long bytes) {
    used += bytes;
    peak = Math.max(peak, used);
  }

  /** An array that its owner counts. */
  static float[] floats(long length) {
    try {
      return new float[(int) Math.min(length, Integer.MAX_VALUE)];
    } catch (OutOfMemoryError e) {
      throw full(length * Float.BYTES);
    }
  }

  static DeviceException.OutOfMemory full(long bytes) {
    return new DeviceException.OutOfMemory("the Java heap", bytes);
  }

  synchronized void release(CpuBuffer buffer) {
    if (buffers.remove(buffer)) {
      count(-buffer.bytes());
    }
  }

  public synchronized Device.Memory memory() {
    Runtime runtime = Runtime.getRuntime();
    long taken = runtime.totalMemory() - runtime.freeMemory();
    return new Device.Memory(used, peak, runtime.maxMemory() - taken);
  }

  @Override
  public synchronized void close() {
    closed = true;
    List.copyOf(buffers).forEach(CpuBuffer::close);
  }
}
