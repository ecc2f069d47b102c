package trellis.pipeline.translate;

import java.util.List;
import java.util.function.Supplier;
import trellis.pipeline.corpus.Languages;

/**
 * A loaded model of any system. Any thread may call it.
 *
 * <p>A batch goes through three steps, so that a stream can prepare the next batch and write the
 * last while the device searches this one.
 */
public interface BatchTranslator extends AutoCloseable {
  /** Requests that are ready for search. */
  interface Prepared {
    /**
     * Searches now, and leaves the making of text to whoever asks for the results. Each request has
     * at least one, and the best comes first. A blank source gives a blank one.
     *
     * @throws java.util.concurrent.CancellationException if the thread is interrupted
     */
    Supplier<List<List<TranslationResult>>> search();
  }

  Languages languages();

  /** How many requests at a time keep it busy. */
  int batchSize();

  /**
   * Checks and encodes requests. It does not wait for other threads' searches.
   *
   * @throws trellis.text.InputException if one of them cannot be used
   */
  Prepared prepare(List<TranslationRequest> requests);

  /** All three steps at once. */
  default List<List<TranslationResult>> translate(List<TranslationRequest> requests) {
    return prepare(requests).search().get();
  }

  @Override
  void close();
}
