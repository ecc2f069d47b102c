package trellis.kernels.cpu.runtime;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;

/** An array on the Java heap. */
public final class CpuBuffer implements Buffer {
  private final Heap heap;
  private final DataType type;
  private final int length;
  private @Nullable Object array;
  private @Nullable PackedWeights packed;
  private boolean keepsOneLayout;

  /** Takes the place of the array. */
  private @Nullable PanelledWeights panelled;

  /** Takes its place too, and stays beside it if something reads the values as floats. */
  private @Nullable NarrowWeights narrow;

  CpuBuffer(Heap heap, NarrowWeights weights) {
    this.heap = heap;
    type = DataType.F32;
    length = weights.rows() * weights.columns();
    narrow = weights;
  }

  CpuBuffer(Heap heap, DataType type, int length) {
    this.heap = heap;
    this.type = type;
    this.length = length;
    array =
        switch (type) {
          case I32 -> new int[length];
          case F32 -> new float[length];
          case BF16, FP8, FP8_WIDE, INT8 ->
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

  /** With the repacked copies. */
  long bytes() {
    long own = panelled != null ? panelled.panels().length : array != null ? length : 0;
    return own * type.bytes()
        + (packed == null ? 0 : packed.bytes())
        + (narrow == null ? 0 : narrow.bytes());
  }

  Heap heap() {
    return heap;
  }

  Object array() {
    if (panelled != null) { // Something needs both layouts after all.
      long before = bytes();
      array = panelled.rowAfterRow();
      panelled = null;
      keepsOneLayout = false;
      heap.count(bytes() - before);
    }
    if (array == null && narrow != null) {
      array = narrow.rowAfterRow();
      heap.count(length() * type.bytes());
    }
    if (array == null) {
      throw new IllegalStateException("a buffer was used after it, or its device, was closed");
    }
    return array;
  }

  public static int @Nullable [] integersOf(Buffer buffer) {
    return buffer instanceof CpuBuffer own && own.array instanceof int[] integers ? integers : null;
  }

  /** Lets the first product with all of this buffer replace the array by its panels. */
  public void keepOneLayout() {
    keepsOneLayout = true;
  }

  /** The weights of which this view is the first rows, if they are held only as panels. */
  public @Nullable WeightRows panelled(Matrix view) {
    return panelled != null && panelled.startsWith(view) ? panelled : narrow(view);
  }

  /** The same, if they are held in fewer bits. */
  public @Nullable NarrowWeights narrow(Matrix view) {
    return narrow != null && narrow.startsWith(view) ? narrow : null;
  }

  /**
   * Rounds values as they are written, if this buffer holds only narrow ones and they come in
   * order.
   */
  public boolean appendNarrow(Matrix to, float[] values, Workers workers) {
    return array == null && narrow != null && narrow.append(to, values, workers);
  }

  /** The panels of some weights in this buffer, or of their transpose. */
  public float[] panels(Matrix weights, boolean transposed, Context cpu) {
    boolean whole = transposed && weights.size() == length;
    if (whole && keepsOneLayout && panelled == null) {
      long before = bytes();
      panelled = PanelledWeights.of(cpu.input(weights), cpu.workers());
      array = null;
      heap.count(bytes() - before);
    }
    if (whole && panelled != null && panelled.startsWith(weights)) {
      return panelled.panels();
    }
    if (packed == null) {
      packed = new PackedWeights(heap, length);
    }
    return packed.panels(cpu.input(weights), transposed, cpu.workers());
  }

  void markWritten() {
    if (packed != null) {
      packed.invalidate();
    }
    dropNarrow();
  }

  private void dropNarrow() {
    if (narrow != null) {
      heap.count(-narrow.bytes());
      narrow = null;
    }
  }

  @Override
  public void close() {
    if (array != null || panelled != null || narrow != null) {
      dropNarrow();
      heap.release(this);
      panelled = null;
      array = null;
      packed = null;
    }
  }
}
