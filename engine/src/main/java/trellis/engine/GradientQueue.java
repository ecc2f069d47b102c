package trellis.engine;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Matrix;

/** Holds parameters' gradients back until there are enough of them to fill the device. */
final class GradientQueue {
  /** With more, what they read would be kept for long, and the last of them would start late. */
  private static final int MAX_ENTRIES = 18;

  record Entry(List<Parameter> parameters, List<Matrix> reads, Tape.GradientOp op) {
    long weights() {
      Parameter first = parameters.getFirst();
      return first.rows() == 1 ? 0 : (long) first.rows() * first.columns();
    }
  }

  private final Workspace workspace;
  private final long capacity;
  private final Consumer<List<Entry>> start;
  private final List<Entry> entries = new ArrayList<>();
  private long weights;
  private @Nullable List<Entry> held;

  GradientQueue(Workspace workspace, Consumer<List<Entry>> start) {
    this.workspace = workspace;
    this.capacity = workspace.device().gradientBatchWeights();
    this.start = start;
  }

  /**
   * Takes the entries that some work adds only after that work, which may yet write what they read.
   */
  void holdDuring(Runnable work, IntSupplier lane) {
    List<Entry> added = new ArrayList<>();
    held = added;
    try {
      work.run();
    } finally {
      held = null;
    }
    added.forEach(entry -> add(entry, lane.getAsInt()));
  }

  void add(Entry entry, int lane) {
    if (held != null) {
      held.add(entry);
      return;
    }
    if (weights + entry.weights() > capacity
        || entries.stream()
            .anyMatch(e -> !Collections.disjoint(e.parameters(), entry.parameters()))) {
      flush(lane);
    }
    entry.reads().forEach(workspace::retain);
    entries.add(entry);
    weights += entry.weights();
    if (10 * weights >= 9 * capacity || entries.size() == MAX_ENTRIES) {
      flush(lane);
    }
  }

  /** Call it on the lane that added the entries. */
  void flush(int lane) {
    if (!entries.isEmpty()) {
      start.accept(List.copyOf(entries));
      entries.forEach(entry -> entry.reads().forEach(read -> workspace.release(read, lane)));
      entries.clear();
      weights = 0;
    }
  }
}
