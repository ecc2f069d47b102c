package trellis.pipeline.translate;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import trellis.pipeline.corpus.Languages;

/**
 * A loaded model of any system. Any thread may call it.
 *
 * <p>Its futures are {@link LinkedFuture}s, so cancelling one stops the work behind it. They are
 * completed on threads for text work, where a dependent stage may compute but should not wait.
 */
public interface LineTranslator extends AutoCloseable {
  Languages languages();

  /** How many requests at a time keep it busy. */
  int batchSize();

  /**
   * Checks and encodes a request on the calling thread, and queues its search. There is at least
   * one result, and the best comes first. A blank source gives a blank one.
   *
   * @throws trellis.text.InputException if the request cannot be used
   */
  CompletableFuture<List<Translation>> submit(Sentence request);

  /**
   * Submits requests as one {@link RequestBatch}, from several threads. A request that cannot be
   * used fails its own future alone.
   */
  @SuppressWarnings("FutureReturnValueIgnored")
  default List<CompletableFuture<List<Translation>>> submitAll(List<Sentence> requests) {
    RequestBatch batch = RequestBatch.of(requests);
    batch.startWork();
    try {
      return requests.stream()
          .map(request -> batch.supply(() -> submit(request.withBatch(batch))))
          .map(submitted -> submitted.thenCompose(results -> results))
          .toList();
    } finally {
      batch.endWork();
    }
  }

  /**
   * Waits for the results of all.
   *
   * @throws java.util.concurrent.CancellationException if the thread is interrupted
   */
  default List<List<Translation>> translate(List<Sentence> requests) {
    var all = submitAll(requests);
    try {
      return all.stream().map(LinkedFuture::await).toList();
    } finally {
      all.forEach(future -> future.cancel(false));
    }
  }

  /** Cancels what is still being searched. */
  @Override
  void close();
}
