package trellis.kernels.cpu;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;

/** An array on the Java heap. */
final class CpuBuffer implements Buffer {
  private final Heap heap;
  private final DataType type;
  private final int length;
  private @Nullable Object array;
  private @Nullable PackedWeights packed;

  CpuBuffer(Heap heap, DataType type, int length) {
    this.heap = heap;
    this.type = type;
    this.length = length;
    array = type == DataType.I32 ? new int[length] : new float[length];
  }

  @Override
  public DataType type() {
    return type;
  }

  @Override
  public long length() {
    return length;
  }

  /** With the repacked copies. */
  long bytes() {
    return length() * type.bytes() + (packed == null ? 0 : packed.bytes());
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

  static int @Nullable [] integersOf(Buffer buffer) {
    return buffer instanceof CpuBuffer own && own.array instanceof int[] integers ? integers : null;
  }

  /** The repacked copies of the weights that lie in this buffer. */
  PackedWeights packed() {
    if (packed == null) {
      packed = new PackedWeights(heap, length);
    }
    return packed;
  }

  void markWritten() {
    if (packed != null) {
      packed.invalidate();
    }
  }

  @Override
  public void close() {
    if (array != null) {
      heap.release(this);
      array = null;
      packed = null;
    }
  }
}
