package trellis.kernels.cpu.runtime;

import java.util.HashMap;
import java.util.Map;
import trellis.kernels.cpu.vector.Floats;

/**
 * The weights in one buffer, as {@link Panels}, kept until the buffer is written. All threads share
 * them, and a search, which multiplies a few rows by the same weights at every step, packs once.
 */
final class PackedWeights {
  private record Key(Floats weights, boolean transposed) {}

  private static final class Copy {
    final float[] panels;
    long version = -1;

    Copy(long length) {
      panels = Heap.floats(length);
    }
  }

  private final Map<Key, Copy> copies = new HashMap<>();
  private final Heap heap;
  private final long limit;
  private long held;
  private long version;

  PackedWeights(Heap heap, int bufferLength) {
    this.heap = heap;
    limit = 4L * bufferLength;
  }

  long bytes() {
    return copies.values().stream()
        .mapToLong(copy -> (long) copy.panels.length * Float.BYTES)
        .sum();
  }

  void invalidate() {
    version++;
  }

  /** The panels of the weights, or of their transpose. */
  float[] panels(Floats weights, boolean transposed, Workers workers) {
    int count = Panels.count(transposed ? weights.rows() : weights.columns());
    int depth = transposed ? weights.columns() : weights.rows();
    Key key = new Key(weights, transposed);
    Copy copy = copies.get(key);
    if (copy == null) {
      copy = add(key, (long) count * Tile.COLUMNS * depth);
    }
    float[] panels = copy.panels;
    if (copy.version != version) {
      if (transposed) {
        Panels.packTransposed(weights, panels, workers);
      } else {
        workers.split(
            depth, weights.columns(), (first, end, _) -> Panels.pack(weights, first, end, panels));
      }
      copy.version = version;
    }
    return panels;
  }

  private Copy add(Key key, long length) {
    // A buffer that is reused in ever new shapes must not collect a copy for each.
    long size = (long) key.weights().rows() * key.weights().columns();
    if (held + size > limit) {
      heap.count(-bytes());
      copies.clear();
      held = 0;
    }
    Copy copy = new Copy(length);
    copies.put(key, copy);
    held += size;
    heap.count(length * Float.BYTES);
    return copy;
  }
}
