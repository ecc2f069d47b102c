package trellis.kernels.cpu.onednn;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.stream.IntStream;
import trellis.kernels.foreign.NativeLibrary;

/**
 * The layout in which oneDNN wants weights [outputs, inputs]. A weight's place is the sum of an
 * offset for its output and one for its input.
 */
public final class Packing {
  private static final int QUERY_STRIDES = 14;
  private static final int QUERY_BLOCK_COUNT = 263;
  private static final int QUERY_BLOCK_SIZES = 264;
  private static final int QUERY_BLOCK_AXES = 265;
  private static final int MOST_AXES = 12;

  private final long descriptor;
  private final int bytes;
  private final int[] outputOffsets;
  private final int[] inputOffsets;
  private final int[] wordOffsets;

  Packing(NativeLibrary dnnl, long descriptor, Problem of) {
    this.descriptor = descriptor;
    bytes = dnnl.status("dnnl_memory_desc_get_size", descriptor);
    int outputAxis = of.method() == Method.INT8_CONVOLUTION ? 0 : 1;
    outputOffsets = offsets(dnnl, outputAxis, of.columns(), of.method().bytes());
    inputOffsets = offsets(dnnl, 1 - outputAxis, of.depth(), of.method().bytes());
    int together = Integer.BYTES / of.method().bytes();
    wordOffsets = new int[of.depth() / together];
    Arrays.setAll(wordOffsets, word -> inputOffsets[word * together]);
  }

  /** Blocks nest, the last innermost, and an axis's stride leads from one nest to the next. */
  private int[] offsets(NativeLibrary dnnl, int axis, int length, int elementBytes) {
    int blocks = (int) query(dnnl, QUERY_BLOCK_COUNT);
    long[] sizes = axes(query(dnnl, QUERY_BLOCK_SIZES));
    long[] axes = axes(query(dnnl, QUERY_BLOCK_AXES));
    long stride = axes(query(dnnl, QUERY_STRIDES))[axis];
    int[] offsets = new int[length];
    for (int i = 0; i < length; i++) {
      long rest = i;
      long offset = 0;
      long step = 1;
      for (int block = blocks - 1; block >= 0; step *= sizes[block--]) {
        if (axes[block] == axis) {
          offset += rest % sizes[block] * step;
          rest /= sizes[block];
        }
      }
      offsets[i] = Math.toIntExact((offset + rest * stride) * elementBytes);
    }
    return offsets;
  }

  private long query(NativeLibrary dnnl, int what) {
    return dnnl.query("dnnl_memory_desc_query", descriptor, what);
  }

  private static long[] axes(long address) {
    return MemorySegment.ofAddress(address).reinterpret(MOST_AXES * Long.BYTES).toArray(JAVA_LONG);
  }

  long descriptor() {
    return descriptor;
  }

  /** With the padding, which must hold zeros. */
  public int bytes() {
    return bytes;
  }

  /** Where a weight lies, in bytes. */
  public int offset(int output, int input) {
    return outputOffsets[output] + inputOffsets[input];
  }

  /** Copies an output's weights from the start of a segment into their places. */
  public void put(int output, MemorySegment row, MemorySegment packed) {
    int first = outputOffsets[output];
    for (int word = 0; word < wordOffsets.length; word++) {
      packed.set(JAVA_INT, first + wordOffsets[word], row.getAtIndex(JAVA_INT, word));
    }
  }

  /** Where each four bytes of an output's weights lie, from its first. Do not change it. */
  public int[] wordOffsets() {
    return wordOffsets;
  }

  /** Whether the words of each so many outputs lie side by side, as a vector's lanes do. */
  public boolean keepsOutputsTogether(int lanes) {
    return IntStream.range(0, outputOffsets.length)
        .allMatch(
            i -> outputOffsets[i] == outputOffsets[i - i % lanes] + i % lanes * Integer.BYTES);
  }

  /** Differs between layouts. */
  @Override
  public String toString() {
    return bytes + ":" + Arrays.hashCode(outputOffsets) + ":" + Arrays.hashCode(inputOffsets);
  }

  /** Whether the inputs that fill an int stay together, which {@link #put} counts on. */
  boolean keepsWords() {
    int together = inputOffsets.length / wordOffsets.length;
    return IntStream.range(0, inputOffsets.length)
        .allMatch(
            i ->
                inputOffsets[i]
                    == wordOffsets[i / together] + i % together * (Integer.BYTES / together));
  }
}
