package trellis.kernels.cpu.matmul;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import trellis.kernels.PackedMatrix;
import trellis.kernels.TensorSource;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.runtime.Heap;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;

/** The storage of a {@link PackedMatrix} on the CPU, with the product that reads it. */
public abstract class CpuWeights implements PackedMatrix.Storage, Heap.Holding {
  /**
   * All memory, by address. The JIT drops a constant segment's checks of its class and life, so
   * kernels read through this one. The device's lock keeps weights open while they do.
   */
  static final MemorySegment MEMORY = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  /** Masking an address with this shows the JIT that it lies within {@link #MEMORY}. */
  static final long ADDRESS_BITS = (1L << 62) - 1;

  /** Values are read this many at a time, which the second-level cache holds. */
  private static final int CHUNK = 1 << 16;

  final int rows;
  final int columns;
  final Arena arena = Arena.ofShared();
  private final Heap heap;

  CpuWeights(TensorSource from, Context cpu) {
    rows = from.rows();
    columns = from.columns();
    heap = cpu.heap();
  }

  /** The open weights behind a matrix of this device's. */
  @SuppressWarnings("ReferenceEquality")
  public static CpuWeights of(PackedMatrix matrix, Context cpu) {
    if (!(matrix.storage() instanceof CpuWeights weights) || weights.heap != cpu.heap()) {
      throw new IllegalArgumentException(matrix + " lies on another device");
    }
    if (!weights.arena.scope().isAlive()) {
      throw new IllegalStateException(matrix + " was used after it, or its device, was closed");
    }
    return weights;
  }

  /** Takes {@link #bytes} of memory, and fills them. */
  abstract void fill(TensorSource from, Context cpu);

  abstract void multiply(LiveRows product, Context cpu);

  /** Writes the values that a row stands for. Several threads may do so at once. */
  public abstract void copyRow(int row, float[] to, int at, Scratch scratch);

  final CpuWeights load(TensorSource from, Context cpu) {
    heap.hold(this);
    try {
      fill(from, cpu);
      return this;
    } catch (RuntimeException | OutOfMemoryError e) {
      close();
      throw e instanceof RuntimeException failure ? failure : Heap.full(bytes());
    }
  }

  /** Takes some of a source's rows. Several threads call it at once. */
  interface PanelReader {
    void accept(int firstRow, Floats values, Scratch scratch);
  }

  /** Reads a source once, in panels of so many rows. The last may have fewer. */
  final void eachPanel(TensorSource from, int panelRows, Context cpu, PanelReader reader) {
    int chunkRows = Math.ceilDiv(CHUNK, panelRows * columns) * panelRows;
    cpu.split(
        Math.ceilDiv(rows, chunkRows),
        4L * CHUNK,
        (first, end, scratch) -> {
          float[] values = scratch.floats(2, chunkRows * columns);
          for (int row = first * chunkRows; row < Math.min(rows, end * chunkRows); ) {
            int count = Math.min(chunkRows, rows - row);
            from.read(row * columns, count * columns, values);
            for (int i = 0; i < count; i += panelRows) {
              int n = Math.min(panelRows, count - i);
              reader.accept(row + i, new Floats(values, i * columns, n, columns, columns), scratch);
            }
            row += count;
          }
        });
  }

  @Override
  public void close() {
    synchronized (heap.lock()) {
      if (arena.scope().isAlive()) {
        heap.release(this);
        arena.close();
      }
    }
  }
}
