package trellis.nmt.search;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.WeakHashMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import trellis.kernels.Device;
import trellis.pipeline.translate.HostThreads;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.RequestBatch;

/**
 * The one thread that searches on a device, for all of its models. It gives queues their turns.
 *
 * <p>Urgent jobs go first, in steps of their own, since a step of a file's many rows takes several
 * times as long. Bulk work keeps a fifth of the time, and its shortest queue goes first.
 */
public final class Scheduler {
  private static final Map<Device, Scheduler> OF_DEVICE = new WeakHashMap<>();

  /** Urgent work may take so many times as long as the last turn of bulk work before the next. */
  private static final int URGENT_SHARE = 4;

  /** Each bulk queue that has started holds its own slots. */
  private static final int MOST_STARTED = 2;

  /** A new request may have to wait for this many steps of a GPU. */
  private static final int MOST_STEPS_OF_TURN = 8;

  private record Sender(SlotStore store, RequestBatch batch) {}

  private record UrgentKey(SlotStore store, Job.Kind kind, int lengthClass) {}

  private record Bulk(BulkQueue queue, RequestBatch batch) {}

  private final Executor thread = HostThreads.pool(1, Thread.ofPlatform().name("trellis-search"));
  private final AtomicLong busyNanos = new AtomicLong();

  /** The jobs whose batch may still get more. */
  private final Map<Sender, List<Job>> held = new HashMap<>();

  // Only the thread touches the rest.
  private final SequencedMap<UrgentKey, UrgentQueue> urgent = new LinkedHashMap<>();
  private final List<Bulk> bulk = new ArrayList<>();
  private boolean turnIsDue;
  private long urgentCredit;

  private Scheduler() {}

  public static synchronized Scheduler of(Device device) {
    return OF_DEVICE.computeIfAbsent(device, _ -> new Scheduler());
  }

  /** Runs other work on the device between two turns, and waits for it. */
  public <T> T call(Supplier<T> work) {
    return LinkedFuture.await(LinkedFuture.supply(thread, work));
  }

  /** How long it has searched so far. */
  public double busySeconds() {
    return busyNanos.get() / 1e9;
  }

  void submit(SlotStore store, List<Job> jobs, RequestBatch batch) {
    var sender = new Sender(store, batch);
    boolean first;
    synchronized (held) {
      first = !held.containsKey(sender);
      held.computeIfAbsent(sender, _ -> new ArrayList<>()).addAll(jobs);
    }
    if (first) {
      batch.whenIdle(
          () -> {
            batch.startWork();
            thread.execute(() -> enqueue(sender));
          });
    }
  }

  private void enqueue(Sender sender) {
    List<Job> jobs;
    synchronized (held) {
      jobs = Objects.requireNonNull(held.remove(sender));
    }
    if (sender.store().isClosed()) {
      jobs.forEach(job -> job.fail(closed()));
    } else if (sender.batch().isUrgent()) {
      jobs.stream().sorted(BulkQueue.LONGEST_FIRST).forEach(job -> enqueueUrgent(sender, job));
    } else {
      for (BulkQueue queue : BulkQueue.of(sender.store(), jobs)) {
        sender.batch().startWork();
        bulk.add(new Bulk(queue, sender.batch()));
      }
    }
    sender.batch().endWork();
    requestTurn();
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void enqueueUrgent(Sender sender, Job job) {
    sender.batch().startWork();
    job.result().whenComplete((_, _) -> sender.batch().endWork());
    var key = new UrgentKey(sender.store(), job.kind(), UrgentQueue.lengthClass(job));
    urgent.computeIfAbsent(key, _ -> new UrgentQueue(sender.store(), job.kind())).add(job);
  }

  /** Each turn is a task of its own, so that new jobs and other work come in between. */
  private void requestTurn() {
    if (!turnIsDue && !(urgent.isEmpty() && bulk.isEmpty())) {
      turnIsDue = true;
      thread.execute(this::turn);
    }
  }

  private void turn() {
    long start = System.nanoTime();
    try {
      if (!urgent.isEmpty() && (bulk.isEmpty() || urgentCredit > 0)) {
        var next = urgent.pollFirstEntry();
        urgent.putLast(next.getKey(), next.getValue());
        next.getValue().turn(MOST_STEPS_OF_TURN);
        boolean waitsForMemory = next.getValue().active.isEmpty() && !next.getValue().isEmpty();
        urgentCredit = waitsForMemory ? 0 : Math.max(0, urgentCredit - (System.nanoTime() - start));
      } else if (!bulk.isEmpty()) {
        nextBulk().ifPresent(queue -> queue.turn(MOST_STEPS_OF_TURN));
        urgentCredit = 1 + URGENT_SHARE * (System.nanoTime() - start);
      }
    } finally {
      busyNanos.addAndGet(System.nanoTime() - start);
      turnIsDue = false;
      removeEmpty();
      requestTurn();
    }
  }

  private Optional<BulkQueue> nextBulk() {
    List<BulkQueue> all = bulk.stream().map(Bulk::queue).toList();
    boolean mayStart = all.stream().filter(BulkQueue::hasStarted).count() < MOST_STARTED;
    return all.stream()
        .filter(queue -> mayStart || queue.hasStarted())
        .sorted(Comparator.comparingInt(BulkQueue::size))
        .filter(BulkQueue::isReady)
        .findFirst();
  }

  private void removeEmpty() {
    urgent.values().removeIf(JobQueue::isEmpty);
    List<Bulk> done = bulk.stream().filter(each -> each.queue().isEmpty()).toList();
    bulk.removeAll(done);
    done.forEach(each -> each.batch().endWork());
  }

  /** Cancels a decoder's jobs, and frees its memory. */
  void close(SlotStore store) {
    Runnable close =
        () -> {
          Stream.concat(urgent.values().stream(), bulk.stream().map(Bulk::queue))
              .filter(queue -> queue.store.equals(store))
              .forEach(queue -> queue.fail(closed()));
          removeEmpty();
          store.close();
        };
    CompletableFuture.runAsync(close, thread).join();
  }

  private static CancellationException closed() {
    return new CancellationException("the model was closed");
  }
}
