package trellis.engine;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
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

  private static final class Block {
    final Buffer buffer;
    int users;

    /** The lane that last used it, and so may reuse it without waiting. */
    int lane = ANY_LANE;

    Block(Buffer buffer) {
      this.buffer = buffer;
    }
  }

  private final Device device;
  private final boolean pooled;
  private final IdentityHashMap<Buffer, Block> blocks = new IdentityHashMap<>();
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
    for (Block block : blocks.values()) {
      if (block.users > 0 && pooled) {
        free.add(block);
      }
      block.users = 0;
      block.lane = ANY_LANE;
    }
    inUse = false;
  }

  Matrix take(DataType type, int rows, int columns, int lane) {
    requireOpen();
    if (rows < 0 || columns < 0) {
      throw new IllegalArgumentException("there is no shape [" + rows + ", " + columns + "]");
    }
    long length = (long) rows * columns;
    int best = -1;
    long bestLength = 2 * rounded(length) + 1;
    // From the end, since what was freed last is likeliest to be in the cache.
    for (int i = free.size() - 1; i >= 0; i--) {
      Block block = free.get(i);
      long candidate = block.buffer.length();
      if (block.buffer.type() == type
          && (block.lane == lane || block.lane == ANY_LANE)
          && candidate >= length
          && candidate < bestLength) {
        best = i;
        bestLength = candidate;
      }
    }
    Block block =
        best >= 0
            ? free.remove(best)
            : new Block(device.allocate(type, pooled ? rounded(length) : length));
    blocks.put(block.buffer, block);
    block.users = 1;
    return Matrix.of(block.buffer, rows, columns);
  }

  /** Rounds up by at most a thirty-second, so that varying shapes need few sizes. */
  private static long rounded(long length) {
    long unit = Math.max(64, Long.highestOneBit(length) / 32);
    return Math.ceilDiv(length, unit) * unit;
  }

  /** Like {@link #release}, it passes over memory that is not the workspace's. */
  void retain(Matrix matrix) {
    Block block = blocks.get(matrix.buffer());
    if (block != null) {
      if (block.users == 0) {
        throw new IllegalStateException(matrix + " is closed: its scope or its tape has ended");
      }
      block.users++;
    }
  }

  void release(Matrix matrix, int lane) {
    Block block = blocks.get(matrix.buffer());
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
