package trellis.nmt.search;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Beams;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.RequestBatch;

/**
 * Beam search or sampling with any {@link Decoder}. A request's result is its best hypotheses, or
 * its samples, best first.
 *
 * <p>Any thread may {@link #submit} requests to the device's {@link Scheduler}. A thread that has
 * the search to itself, as training does, may instead run the same queues with {@link #search}.
 */
public final class BeamSearch implements AutoCloseable {
  /** So many requests for each slot make a batch whose ragged end costs little. */
  private static final int REQUESTS_OF_SLOT = 32;

  private final SearchSettings defaults;
  private final SlotStore store;
  private final Scheduler scheduler;

  /**
   * Closing the search closes the decoder.
   *
   * @param defaults for the requests that bring no settings
   */
  public BeamSearch(Decoder decoder, SearchSettings defaults) {
    this.defaults = defaults;
    store = new SlotStore(decoder);
    scheduler = Scheduler.of(decoder.device());
  }

  /** How many requests at a time keep the device busy. */
  public int batchSize() {
    return REQUESTS_OF_SLOT * store.mostSlots(defaults.sampling() == null ? defaults.beam() : 1);
  }

  /** Queues a request, whose result is completed on one of its batch's threads. */
  public CompletableFuture<List<Hypothesis>> submit(Request request, RequestBatch batch) {
    return submit(jobs(request, null, batch), batch);
  }

  /**
   * The same, and tells a listener the tokens of the best output. A greedy search or a lone sample
   * gives each as it is chosen, on the device's thread, so the listener must be quick. Other
   * searches give them all at the end.
   */
  public CompletableFuture<List<Hypothesis>> submit(
      Request request, RequestBatch batch, IntConsumer listener) {
    SearchSettings settings = settingsOf(request);
    if ((settings.sampling() == null ? settings.beam() : settings.nbest()) == 1) {
      return submit(jobs(request, listener, batch), batch);
    }
    return submit(request, batch)
        .thenApply(
            found -> {
              found.stream().limit(1).flatMapToInt(h -> Arrays.stream(h.ids())).forEach(listener);
              return found;
            });
  }

  private CompletableFuture<List<Hypothesis>> submit(List<Job> jobs, RequestBatch batch) {
    CompletableFuture<List<Hypothesis>> result = resultOf(jobs);
    scheduler.submit(store, jobs, batch);
    return result;
  }

  /**
   * Searches on the calling thread, and returns each request's result.
   *
   * @throws CancellationException if the thread is interrupted
   */
  public List<List<Hypothesis>> search(List<Request> requests) {
    List<List<Job>> jobs = requests.stream().map(request -> jobs(request, null, null)).toList();
    for (BulkQueue queue : BulkQueue.of(store, jobs.stream().flatMap(List::stream).toList())) {
      while (!queue.isEmpty()) {
        if (Thread.currentThread().isInterrupted()) {
          var interrupted = new CancellationException("the search was interrupted");
          queue.fail(interrupted);
          throw interrupted;
        }
        queue.turn(Integer.MAX_VALUE);
      }
    }
    return jobs.stream().map(own -> LinkedFuture.await(resultOf(own))).toList();
  }

  private SearchSettings settingsOf(Request request) {
    return Objects.requireNonNullElse(request.search(), defaults);
  }

  private List<Job> jobs(
      Request request, @Nullable IntConsumer listener, @Nullable RequestBatch batch) {
    SearchSettings settings = settingsOf(request);
    Sampling sampling = settings.sampling();
    var kind =
        new Job.Kind(
            sampling == null ? settings.beam() : 1,
            settings.lengthPenalty(),
            sampling != null,
            request.template() != null);
    Beams.Draw draw = sampling == null ? Beams.Draw.NONE : sampling.draw();
    List<Job> jobs = new ArrayList<>();
    while (jobs.size() < (sampling == null ? 1 : settings.nbest())) {
      int seed = sampling == null ? 0 : Long.hashCode(sampling.seedOf(request, jobs.size()));
      jobs.add(
          new Job(
              request, kind, draw, seed, settings.nbest(), listener, batch, new LinkedFuture<>()));
    }
    store.requireRoom(jobs.getFirst());
    return jobs;
  }

  private static CompletableFuture<List<Hypothesis>> resultOf(List<Job> jobs) {
    if (jobs.size() == 1) {
      return jobs.getFirst().result();
    }
    return LinkedFuture.all(jobs.stream().map(Job::result).toList())
        .thenApply(
            samples ->
                samples.stream().flatMap(List::stream).sorted(Hypothesis.BEST_FIRST).toList());
  }

  /** Cancels what is still being searched. */
  @Override
  public void close() {
    scheduler.close(store);
  }
}
