package trellis.kernels.cpu.matmul;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import trellis.kernels.Matrix;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.runtime.CpuBuffer;
import trellis.kernels.cpu.runtime.Heap;
import trellis.kernels.cpu.vector.Floats;

/**
 * The {@link Panels} of weights that can change, each kept until its buffer is written. All threads
 * share them, and a search during training packs once.
 */
final class PanelCache {
  /** A buffer that is reused in ever new shapes keeps copies of at most this times its length. */
  private static final int MOST_COPIES = 4;

  private record Key(Floats weights, boolean transposed) {}

  private static final class Copy {
    final float[] panels;
    long version = -1;

    Copy(long length) {
      panels = Heap.floats(length);
    }
  }

  private final class OfBuffer {
    final Map<Key, Copy> copies = new HashMap<>();
    long values;
    long bytes;

    void clear() {
      cpu.heap().count(-bytes);
      copies.clear();
      values = 0;
      bytes = 0;
    }
  }

  private final Context cpu;
  private final Map<CpuBuffer, OfBuffer> buffers = new ConcurrentHashMap<>();

  PanelCache(Context cpu) {
    this.cpu = cpu;
  }

  /** The panels of some weights, or of their transpose. */
  float[] panels(Matrix matrix, boolean transposed) {
    Floats weights = cpu.input(matrix);
    CpuBuffer buffer = cpu.buffer(matrix);
    Copy copy = copyOf(buffer, new Key(weights, transposed));
    float[] panels = copy.panels;
    if (copy.version != buffer.version()) {
      if (transposed) {
        Panels.packTransposed(weights, panels, cpu.workers());
      } else {
        cpu.split(
            weights.rows(),
            weights.columns(),
            (first, end, _) -> Panels.pack(weights, first, end, panels));
      }
      copy.version = buffer.version();
    }
    return panels;
  }

  private Copy copyOf(CpuBuffer buffer, Key key) {
    OfBuffer kept = buffers.computeIfAbsent(buffer, _ -> new OfBuffer());
    Copy copy = kept.copies.get(key);
    if (copy == null) {
      buffer.whenClosed(() -> buffers.remove(buffer).clear());
      int rows = key.weights().rows();
      int columns = key.weights().columns();
      long values = (long) rows * columns;
      if (kept.values + values > MOST_COPIES * buffer.length()) {
        kept.clear();
      }
      long length =
          (long) Tile.COLUMNS
              * (key.transposed()
                  ? (long) Panels.count(rows) * columns
                  : (long) Panels.count(columns) * rows);
      copy = new Copy(length);
      kept.copies.put(key, copy);
      kept.values += values;
      kept.bytes += length * Float.BYTES;
      cpu.heap().count(length * Float.BYTES);
    }
    return copy;
  }
}
