package trellis.nmt.search;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import trellis.kernels.Device;
import trellis.pipeline.translate.Batch;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Workers;

/** The one thread that searches on a device, for all of its models. */
public final class Scheduler {
  private static final Map<Device, Scheduler> OF_DEVICE = new WeakHashMap<>();

  private record Job(Request request, CompletableFuture<List<Hypothesis>> result) {}

  private record Key(BeamSearch search, Batch batch) {}

  private final Executor thread = Workers.pool(1, Thread.ofPlatform().name("trellis-search"));
  private final Map<Key, List<Job>> held = new HashMap<>();
  private final AtomicLong busyNanos = new AtomicLong();

  private Scheduler() {}

  public static synchronized Scheduler of(Device device) {
    return OF_DEVICE.computeIfAbsent(device, _ -> new Scheduler());
  }

  CompletableFuture<List<Hypothesis>> submit(BeamSearch search, Request request, Batch batch) {
    var job = new Job(request, new LinkedFuture<>());
    var key = new Key(search, batch);
    boolean first;
    synchronized (held) {
      first = !held.containsKey(key);
      held.computeIfAbsent(key, _ -> new ArrayList<>()).add(job);
    }
    if (first) {
      batch.whenIdle(
          () -> {
            batch.startWork();
            thread.execute(() -> run(key));
          });
    }
    return job.result();
  }

  private void run(Key key) {
    List<Job> all;
    synchronized (held) {
      all = held.remove(key);
    }
    List<Job> jobs =
        all == null ? List.of() : all.stream().filter(job -> !job.result().isDone()).toList();
    long start = System.nanoTime();
    try {
      if (key.search().isClosed()) {
        throw new CancellationException("the model was closed");
      }
      var found = key.search().search(jobs.stream().map(Job::request).toList()).iterator();
      for (Job job : jobs) {
        List<Hypothesis> hypotheses = found.next();
        key.batch().execute(() -> job.result().complete(hypotheses));
      }
    } catch (RuntimeException | Error e) {
      jobs.forEach(job -> key.batch().execute(() -> job.result().completeExceptionally(e)));
    } finally {
      busyNanos.addAndGet(System.nanoTime() - start);
      key.batch().endWork();
    }
  }

  /** Runs other work on the device between two steps, and waits for it. */
  public <T> T call(Supplier<T> work) {
    return LinkedFuture.await(LinkedFuture.supply(thread, work));
  }

  /** How long it has searched so far. */
  public double busySeconds() {
    return busyNanos.get() / 1e9;
  }

  void close(BeamSearch search) {
    CompletableFuture.runAsync(search::free, thread).join();
  }
}
