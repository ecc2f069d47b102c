package trellis.engine;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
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

  /** Every piece of a buffer starts at a multiple of this, which suits any kernel. */
  private static final int ALIGNMENT = 128;

  /** A buffer, or a piece of one. */
  private static final class Block {
    final Buffer buffer;
    final long start;
    long length;
    int users;

    /** The lane that last used it, and so may reuse it without waiting. */
    int lane = ANY_LANE;

    Block(Buffer buffer, long start, long length) {
      this.buffer = buffer;
      this.start = start;
      this.length = length;
    }
  }

  private final Device device;
  private final boolean pooled;
  private final boolean splits;
  private final Map<Buffer, TreeMap<Long, Block>> blocks = new LinkedHashMap<>();
  private final List<Block> free = new ArrayList<>();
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
    this.splits = pooled && device.kind() == Device.Kind.GPU;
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
    for (TreeMap<Long, Block> pieces : blocks.values()) {
      Block whole = pieces.firstEntry().getValue();
      if (pooled && (whole.users > 0 || pieces.size() > 1)) {
        free.removeAll(pieces.values());
        free.add(whole);
      }
      pieces.tailMap(0L, false).clear();
      whole.length = whole.buffer.length();
      whole.users = 0;
      whole.lane = ANY_LANE;
    }
    inUse = false;
  }

  Matrix take(DataType type, int rows, int columns, int lane) {
    requireOpen();
    if (rows < 0 || columns < 0) {
      throw new IllegalArgumentException("there is no shape [" + rows + ", " + columns + "]");
    }
    long length = (long) rows * columns;
    Block block = smallestFree(type, length, lane);
    if (block != null && block.length <= 2 * rounded(length)) {
      free.remove(block);
    } else if (block != null
        && splits
        && type != DataType.I32
        && block.lane == lane
        && block.length <= 4 * length) {
      // Only what this tape gave back is cut up, and not finely, so that larger matrices find room.
      Block rest =
          new Block(block.buffer, block.start + rounded(length), block.length - rounded(length));
      rest.lane = lane;
      block.length -= rest.length;
      free.set(free.indexOf(block), add(rest));
    } else {
      Buffer buffer = device.allocate(type, pooled ? rounded(length) : length);
      block = add(new Block(buffer, 0, buffer.length()));
    }
    block.users = 1;
    return new Matrix(block.buffer, block.start, rows, columns, columns);
  }

  private @Nullable Block smallestFree(DataType type, long length, int lane) {
    Block best = null;
    // From the end, since what was freed last is likeliest to be in the cache.
    for (Block block : free.reversed()) {
      if (block.buffer.type() == type
          && (block.lane == lane || block.lane == ANY_LANE)
          && block.length >= length
          && (best == null || block.length < best.length)) {
        best = block;
      }
    }
    return best;
  }

  private Block add(Block block) {
    blocks.computeIfAbsent(block.buffer, _ -> new TreeMap<>()).put(block.start, block);
    return block;
  }

  private @Nullable Block blockOf(Matrix matrix) {
    TreeMap<Long, Block> pieces = blocks.get(matrix.buffer());
    return pieces == null ? null : pieces.floorEntry(matrix.offset()).getValue();
  }

  /** Rounds up by at most a thirty-second, so that varying shapes need few sizes. */
  private static long rounded(long length) {
    long unit = Math.max(ALIGNMENT, Long.highestOneBit(length) / 32);
    return Math.ceilDiv(length, unit) * unit;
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
    if (block != null && --block.users == 0 && pooled) {
      block.lane = lane;
      free.add(block);
    }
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
    free.clear();
  }
}
