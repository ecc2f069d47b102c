package trellis.smt.storage;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import trellis.text.Disk;
import trellis.text.InputException;

/** An array of ints in a mapped file, so that the system pages it and the heap does not hold it. */
public final class MappedInts {
  private static final ValueLayout.OfInt INT =
      ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
  private static final ValueLayout.OfLong LONG =
      ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
  private static final int MAGIC = 0x544d5354;
  private static final int VERSION = 1;
  private static final int HEADER_BYTES = 16;
  private static final long WRITE_BYTES = 1 << 24;
  private static final ByteBuffer ZEROS = ByteBuffer.allocateDirect(1 << 18);
  private static final int PAGE_BITS = 30;
  private static final long PAGE_BYTES = 1L << PAGE_BITS;

  private final MemorySegment memory;

  /** The same memory. Until the JIT has done its best, a buffer is much the quicker to index. */
  private final ByteBuffer[] pages;

  private MappedInts(MemorySegment memory) {
    this.memory = memory;
    pages = new ByteBuffer[(int) Math.ceilDiv(memory.byteSize(), PAGE_BYTES)];
    for (int p = 0; p < pages.length; p++) {
      long size = Math.min(PAGE_BYTES, memory.byteSize() - p * PAGE_BYTES);
      pages[p] = memory.asSlice(p * PAGE_BYTES, size).asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
    }
  }

  private ByteBuffer page(long index) {
    return pages[(int) (index >>> (PAGE_BITS - 2))];
  }

  private static int offset(long index) {
    return (int) (4 * index & (PAGE_BYTES - 1));
  }

  /** Zeros in a temporary file, which goes when this object is collected. */
  public static MappedInts zeros(long length, Workspace workspace) {
    try (FileChannel file = workspace.scratchFile()) {
      // The zeros are written, since a full disk would otherwise strike at some later store to
      // memory.
      for (long at = 0; at < 4 * length; at += ZEROS.capacity()) {
        write(file, ZEROS.slice(0, (int) Math.min(ZEROS.capacity(), 4 * length - at)));
      }
      return new MappedInts(file.map(MapMode.READ_WRITE, 0, 4 * length, Arena.ofAuto()));
    } catch (IOException e) {
      throw Disk.failure(workspace.scratch(), e);
    }
  }

  /** Maps, for reading, a file that {@link #save} wrote. */
  public static MappedInts open(Path path) throws IOException {
    try (FileChannel file = FileChannel.open(path)) {
      MemorySegment all = file.map(MapMode.READ_ONLY, 0, file.size(), Arena.ofAuto());
      if (all.byteSize() < HEADER_BYTES
          || all.get(INT, 0) != MAGIC
          || all.get(LONG, 8) * 4 != all.byteSize() - HEADER_BYTES) {
        throw damaged(path);
      }
      if (all.get(INT, 4) != VERSION) {
        throw new InputException(
            path + " has table format " + all.get(INT, 4) + "; this Trellis reads " + VERSION);
      }
      return new MappedInts(all.asSlice(HEADER_BYTES));
    }
  }

  /** The refusal of a stored table, or of its words. */
  public static InputException damaged(Path path) {
    return new InputException(path + " is damaged, or is not a Trellis table");
  }

  /** Writes the first {@code length} ints. */
  public void save(Path path, long length) throws IOException {
    try (FileChannel file = FileChannel.open(path, CREATE, WRITE, TRUNCATE_EXISTING)) {
      ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
      write(file, header.putInt(MAGIC).putInt(VERSION).putLong(length).flip());
      for (long at = 0; at < 4 * length; at += WRITE_BYTES) {
        write(file, memory.asSlice(at, Math.min(WRITE_BYTES, 4 * length - at)).asByteBuffer());
      }
    }
  }

  private static void write(FileChannel file, ByteBuffer bytes) throws IOException {
    while (bytes.hasRemaining()) {
      file.write(bytes);
    }
  }

  /** This array if it has {@code length} ints, or else a longer copy. */
  public MappedInts atLeast(long length, Workspace workspace) {
    if (length <= length()) {
      return this;
    }
    MappedInts longer = zeros(Math.max(length, 2 * length()), workspace);
    longer.memory.copyFrom(memory);
    return longer;
  }

  public long length() {
    return memory.byteSize() / 4;
  }

  public int get(long index) {
    return page(index).getInt(offset(index));
  }

  public void set(long index, int value) {
    page(index).putInt(offset(index), value);
  }

  public float getFloat(long index) {
    return Float.intBitsToFloat(get(index));
  }

  public void setFloat(long index, float value) {
    set(index, Float.floatToRawIntBits(value));
  }

  /** The ints at an even {@code index} and after it, as one long. */
  long getLong(long index) {
    return page(index).getLong(offset(index));
  }

  void setLong(long index, long value) {
    page(index).putLong(offset(index), value);
  }

  public void read(long index, int[] into, int count) {
    MemorySegment.copy(memory, INT, 4 * index, into, 0, count);
  }

  public void write(long index, int[] values, int from, int count) {
    MemorySegment.copy(values, from, memory, INT, 4 * index, count);
  }
}
