package trellis.pipeline.translate;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/**
 * Requests that were submitted together, and a count of the work that is under way for them.
 *
 * <p>A device searches a batch's requests only when no work is under way that could add to them. So
 * it can sort them by length, and which lines share a step does not depend on the timing of
 * threads: in bf16 that could change an output. Meanwhile it searches other batches.
 */
public final class RequestBatch implements Executor {
  /** Of a request that was submitted by itself. It is urgent, and waits for no other. */
  public static final RequestBatch NONE = new RequestBatch(true);

  /** About a page. More text than this is bulk work, which urgent requests overtake. */
  private static final int URGENT_CHARACTERS = 2000;

  private final boolean urgent;
  private final List<Runnable> waiting = new ArrayList<>();
  private int underWay;

  private RequestBatch(boolean urgent) {
    this.urgent = urgent;
  }

  /** An empty batch that urgent requests overtake. */
  public static RequestBatch bulk() {
    return new RequestBatch(false);
  }

  static RequestBatch of(List<Sentence> requests) {
    long characters = requests.stream().mapToLong(request -> request.source().length()).sum();
    return new RequestBatch(characters <= URGENT_CHARACTERS);
  }

  public boolean isUrgent() {
    return urgent;
  }

  /** Runs text work for this batch on another thread. */
  @Override
  public void execute(Runnable task) {
    execute(HostThreads.TEXT, task);
  }

  private void execute(HostThreads workers, Runnable task) {
    startWork();
    workers.execute(
        urgent,
        () -> {
          try {
            task.run();
          } finally {
            endWork();
          }
        });
  }

  /** The result of text work for this batch. */
  public <T> CompletableFuture<T> supply(Supplier<T> task) {
    return supply(HostThreads.TEXT, task);
  }

  /** The same, on a system's own threads. */
  public <T> CompletableFuture<T> supply(HostThreads workers, Supplier<T> task) {
    return LinkedFuture.supply(work -> execute(workers, work), task);
  }

  /** Counts work that this class does not run, until {@link #endWork}. */
  @SuppressWarnings("ReferenceEquality")
  public void startWork() {
    if (this != NONE) {
      synchronized (this) {
        underWay++;
      }
    }
  }

  @SuppressWarnings("ReferenceEquality")
  public void endWork() {
    if (this == NONE) {
      return;
    }
    List<Runnable> due;
    synchronized (this) {
      if (--underWay > 0) {
        return;
      }
      due = List.copyOf(waiting);
      waiting.clear();
    }
    due.forEach(Runnable::run);
  }

  /** Runs a brief action once no work is under way, which may be now. */
  public void whenIdle(Runnable action) {
    synchronized (this) {
      if (underWay > 0) {
        waiting.add(action);
        return;
      }
    }
    action.run();
  }
}
