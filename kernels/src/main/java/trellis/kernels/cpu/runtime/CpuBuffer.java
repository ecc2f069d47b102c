package trellis.kernels.cpu.runtime;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;

/** An array on the Java heap. */
public final class CpuBuffer implements Buffer, Heap.Holding {
  private final Heap heap;
  private final DataType type;
  private final int length;
  private @Nullable Object array;
  private long version;
  private Runnable whenClosed = () -> {};

  CpuBuffer(Heap heap, DataType type, int length) {
    this.heap = heap;
    this.type = type;
    this.length = length;
    array =
        switch (type) {
          case I32 -> new int[length];
          case F32 -> new float[length];
          case BF16 -> new short[length]; // Only a cache of attention has these two.
          case FP8 -> new byte[length];
          case FP8_WIDE ->
              throw new IllegalArgumentException(
                  "the CPU computes in F32, and has no " + type + " buffers");
        };
  }

  @Override
  public DataType type() {
    return type;
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public long bytes() {
    return length() * type.bytes();
  }

  Heap heap() {
    return heap;
  }

  Object array() {
    if (array == null) {
      throw new IllegalStateException("a buffer was used after it, or its device, was closed");
    }
    return array;
  }

  public static int @Nullable [] integersOf(Buffer buffer) {
    return buffer instanceof CpuBuffer own && own.array instanceof int[] integers ? integers : null;
  }

  /** Changes whenever the values may have, which outdates copies of them. */
  public long version() {
    return version;
  }

  void markWritten() {
    version++;
  }

  /** For the one who keeps such copies. */
  public void whenClosed(Runnable action) {
    whenClosed = action;
  }

  @Override
  public void close() {
    if (array != null) {
      heap.release(this);
      array = null;
      whenClosed.run();
    }
  }
}
