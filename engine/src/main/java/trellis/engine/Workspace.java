package trellis.engine;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/**
 * The memory that tapes borrow, one tape at a time. It is reused but never freed until the
 * workspace is closed, so work that was captured from a tape stays valid until then.
 */
public final class Workspace implements AutoCloseable {
  private static final int ANY_LANE = -1;

  /** Every block starts at a multiple of this many bytes, which suits any kernel. */
  private static final int ALIGNMENT = 256;

  /** A smaller share of a block is not cut from it, since it could spoil the block for long. */
  private static final int FINEST_CUT = 32;

  /** A buffer, or a piece of one, in bytes. */
  private static final class Block {
    final Buffer buffer;
    final long start;
    long bytes;
    int users;

    /** The lane that may reuse it without waiting. */
    int lane = ANY_LANE;

    Block(Buffer buffer, long start, long bytes) {
      this.buffer = buffer;
      this.start = start;
      this.bytes = bytes;
    }
  }

  private final Device device;
  private final boolean pooled;
  private final boolean cuts;
  private final Map<Buffer, NavigableMap<Long, Block>> blocks = new LinkedHashMap<>();
  private final Set<Block> lent = new LinkedHashSet<>();

  /** The free blocks that this tape has used, and the buffers that it has not. */
  private final List<Block> givenBack = new ArrayList<>(), untouched = new ArrayList<>();

  private long lentBytes;
  private long mostLentBytes;
  private long expectedBytes;
  private boolean hasServed;
  private boolean inUse;
  private boolean closed;

  /** Pools its memory, unless the system property {@code trellis.pool} is {@code off}. */
  public Workspace(Device device) {
    this(device, !"off".equals(System.getProperty("trellis.pool")));
  }

  /**
   * Without pooling, a GPU's matrices each get an exact allocation that is never reused, so that a
   * memory checker sees every overrun. The CPU's arrays are always pooled.
   */
  public Workspace(Device device, boolean pooled) {
    this.device = device;
    this.cuts = pooled && device.kind() == Device.Kind.GPU;
    this.pooled = pooled || device.kind() == Device.Kind.CPU;
  }

  public Device device() {
    return device;
  }

  synchronized void begin() {
    requireOpen();
    if (inUse) {
      throw new IllegalStateException("another tape is still open on this workspace");
    }
    inUse = true;
  }

  /** Takes everything back. All lanes must have been joined. */
  synchronized void end() {
    Set<Buffer> used = new LinkedHashSet<>();
    givenBack.forEach(block -> used.add(block.buffer));
    lent.forEach(block -> used.add(block.buffer));
    lent.forEach(block -> block.users = 0);
    for (Buffer buffer : pooled ? used : Set.<Buffer>of()) {
      untouched.add(whole(buffer));
    }
    lent.clear();
    givenBack.clear();
    lentBytes = 0;
    mostLentBytes = 0;
    expectedBytes = 0;
    hasServed = true;
    inUse = false;
  }

  Matrix take(DataType type, int rows, int columns, int lane) {
    requireOpen();
    if (rows < 0 || columns < 0) {
      throw new IllegalArgumentException("there is no shape [" + rows + ", " + columns + "]");
    }
    long length = (long) rows * columns;
    long bytes = Math.max(1, Math.ceilDiv(length * type.bytes(), ALIGNMENT)) * ALIGNMENT;
    if (bytes >= expectedBytes) {
      expectedBytes = 0;
    }
    // What this tape gave back comes first. So a program that runs again makes the same choices,
    // and finds an untouched buffer wherever it allocated one.
    Block block = removeSmallest(givenBack, suits(type, bytes, lane));
    if (block == null) {
      block = removeSmallest(untouched, b -> holds(b, type, bytes) && b.bytes <= 2 * bytes);
    }
    if (block == null) {
      block = whole(device.allocate(type, pooled ? withSlack(bytes) / type.bytes() : length));
    }
    if (isShared(type) && block.bytes > bytes) {
      Block rest = new Block(block.buffer, block.start + bytes, block.bytes - bytes);
      rest.lane = block.lane;
      block.bytes = bytes;
      piecesOf(block).put(rest.start, rest);
      givenBack.add(rest);
    }
    block.users = 1;
    lent.add(block);
    lentBytes += block.bytes;
    mostLentBytes = Math.max(mostLentBytes, lentBytes);
    return new Matrix(block.buffer.as(type), block.start / type.bytes(), rows, columns, columns);
  }

  /** Whether matrices of this type share buffers with others. Indices are checked by buffer. */
  private boolean isShared(DataType type) {
    return cuts && type != DataType.I32;
  }

  private boolean holds(Block block, DataType type, long bytes) {
    DataType own = block.buffer.type();
    return block.bytes >= bytes && (own == type || (isShared(own) && isShared(type)));
  }

  private Predicate<Block> suits(DataType type, long bytes, int lane) {
    long most = (isShared(type) ? FINEST_CUT : 2) * bytes;
    return b ->
        holds(b, type, bytes)
            && b.bytes <= most
            && (b.lane == lane || b.lane == ANY_LANE)
            && (b.bytes < expectedBytes || b.bytes - bytes >= expectedBytes);
  }

  private static @Nullable Block removeSmallest(List<Block> free, Predicate<Block> suitable) {
    Block best = null;
    // From the end, since what was freed last is likeliest to be in the cache.
    for (Block block : free.reversed()) {
      if ((best == null || block.bytes < best.bytes) && suitable.test(block)) {
        best = block;
      }
    }
    free.remove(best);
    return best;
  }

  private Block whole(Buffer buffer) {
    Block block = new Block(buffer, 0, buffer.length() * buffer.type().bytes());
    blocks.put(buffer, new TreeMap<>(Map.of(0L, block)));
    return block;
  }

  /** A later tape that needs more shows that shapes vary. With 3% to spare they need few sizes. */
  private long withSlack(long bytes) {
    long unit = Math.max(ALIGNMENT, Long.highestOneBit(bytes) / 32);
    return hasServed ? Math.ceilDiv(bytes, unit) * unit : bytes;
  }

  private NavigableMap<Long, Block> piecesOf(Block block) {
    return Objects.requireNonNull(blocks.get(block.buffer));
  }

  private @Nullable Block blockOf(Matrix matrix) {
    NavigableMap<Long, Block> pieces = blocks.get(matrix.buffer().storage());
    // An empty view may start where the next block does.
    return pieces == null || matrix.size() == 0
        ? null
        : pieces.floorEntry(matrix.firstByte()).getValue();
  }

  /** Like {@link #release}, it passes over memory that is not the workspace's. */
  void retain(Matrix matrix) {
    Block block = blockOf(matrix);
    if (block != null) {
      if (block.users == 0) {
        throw new IllegalStateException(matrix + " is closed: its scope or its tape has ended");
      }
      block.users++;
    }
  }

  void release(Matrix matrix, int lane) {
    Block block = blockOf(matrix);
    if (block == null || --block.users != 0) {
      return;
    }
    lent.remove(block);
    lentBytes -= block.bytes;
    if (pooled) {
      block.lane = lane;
      givenBack.add(block);
      NavigableMap<Long, Block> pieces = piecesOf(block);
      merge(block, pieces.get(block.start + block.bytes), lane);
      if (block.start > 0) {
        merge(pieces.lowerEntry(block.start).getValue(), block, lane);
      }
    }
  }

  /** Makes two neighbours one, if a lane may reuse both. */
  private void merge(Block first, @Nullable Block next, int lane) {
    Predicate<Block> isFree = b -> b.users == 0 && (b.lane == lane || b.lane == ANY_LANE);
    if (next != null && isFree.test(first) && isFree.test(next)) {
      first.bytes += next.bytes;
      first.lane = lane;
      piecesOf(first).remove(next.start);
      givenBack.remove(next);
    }
  }

  /** Lets any lane reuse what one has given back. The others must wait for its work so far. */
  void shareFreeBlocksOf(int lane) {
    givenBack.stream().filter(b -> b.lane == lane).forEach(b -> b.lane = ANY_LANE);
  }

  /** Until a matrix of this size is taken, no free block that could hold it is cut too short. */
  void keepRoomFor(long bytes) {
    expectedBytes = cuts ? bytes : 0;
  }

  long lentBytes() {
    return lentBytes;
  }

  /** The most that this tape has had at once. */
  long mostLentBytes() {
    return mostLentBytes;
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("this workspace is closed");
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    blocks.keySet().forEach(Buffer::close);
    blocks.clear();
    List.of(lent, givenBack, untouched).forEach(Collection::clear);
  }
}
