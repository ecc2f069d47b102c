package trellis.nmt.search;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Beams;
import trellis.pipeline.translate.RequestBatch;

/**
 * One beam search, or one sample, for one slot.
 *
 * @param nbest the most hypotheses of its result
 * @param listener is told each token as it is chosen
 * @param batch on whose threads the result is completed; null for the searching thread
 */
record Job(
    Request request,
    Kind kind,
    Beams.Draw draw,
    int seed,
    int nbest,
    @Nullable IntConsumer listener,
    @Nullable RequestBatch batch,
    CompletableFuture<List<Hypothesis>> result) {
  /** What the jobs of one step must have in common. */
  record Kind(int beam, float lengthPenalty, boolean draws, boolean templated) {}

  /** The rows that its source takes in an encoder or, if that is longer, its template. */
  int rows() {
    return Math.max(sourceRows(), templateRows());
  }

  int sourceRows() {
    return request.source().length + 1;
  }

  int templateRows() {
    return request.template() == null ? 0 : request.template().length + 1;
  }

  boolean isCancelled() {
    return result.isDone();
  }

  /** Runs what completes its result, and perhaps those of other jobs of its batch. */
  void complete(Runnable completion) {
    if (batch == null) {
      completion.run();
    } else {
      batch.execute(completion);
    }
  }

  void fail(Throwable failure) {
    complete(() -> result.completeExceptionally(failure));
  }
}
