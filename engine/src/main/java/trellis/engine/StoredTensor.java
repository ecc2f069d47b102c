package trellis.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Optional;
import java.util.function.Supplier;
import trellis.kernels.TensorSource;

/** A matrix in a mapped file. Only the values that are asked for are read. */
public final class StoredTensor implements TensorSource {
  private static final ValueLayout.OfFloat FLOAT =
      ValueLayout.JAVA_FLOAT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfShort SHORT =
      ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(LITTLE_ENDIAN);

  /** How the values are stored, by safetensors' names. F32 holds each of the others exactly. */
  public enum Type {
    F32(4),
    F16(2),
    BF16(2);

    private final int bytes;

    Type(int bytes) {
      this.bytes = bytes;
    }

    /** The size of one value. */
    public int bytes() {
      return bytes;
    }
  }

  private final Type type;
  private final int rows;
  private final int columns;
  private final MemorySegment data;
  private final Supplier<Optional<String>> id;

  /** A view of little-endian values, row after row. */
  public StoredTensor(Type type, int rows, int columns, MemorySegment data) {
    this(type, rows, columns, data, Optional::empty);
  }

  /** The same, with what gives the {@link #contentId} of those bytes. */
  public StoredTensor(
      Type type, int rows, int columns, MemorySegment data, Supplier<Optional<String>> id) {
    this.id = id;
    this.type = type;
    this.rows = rows;
    this.columns = columns;
    this.data = data;
  }

  public Type type() {
    return type;
  }

  /** All the values, in the Java heap. */
  public HostTensor toHost() {
    return HostTensor.of(this);
  }

  @Override
  public int rows() {
    return rows;
  }

  @Override
  public int columns() {
    return columns;
  }

  @Override
  public Optional<String> contentId() {
    return id.get().map(bytes -> type + " " + rows + "x" + columns + " " + bytes);
  }

  @Override
  public void read(int first, int count, float[] into) {
    MemorySegment from = data.asSlice((long) first * type.bytes(), (long) count * type.bytes());
    switch (type) {
      case F32 -> MemorySegment.copy(from, FLOAT, 0, into, 0, count);
      case F16 -> {
        for (int i = 0; i < count; i++) {
          into[i] = Float.float16ToFloat(from.getAtIndex(SHORT, i));
        }
      }
      case BF16 -> {
        for (int i = 0; i < count; i++) {
          into[i] = Float.intBitsToFloat(from.getAtIndex(SHORT, i) << 16);
        }
      }
    }
    // Or a model would count twice in the process's memory. The system's cache keeps the pages.
    if (from.isMapped()) {
      from.unload();
    }
  }
}
