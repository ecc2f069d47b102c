package trellis.pipeline.translate;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;

/**
 * Translates lines as they come: a typed line at once, and a file in batches. While one batch is
 * searched, the next is read and prepared, and the last is decoded and written.
 */
public record RequestStream(BatchTranslator translator, RequestReader input) {
  /** Bounds a batch's memory, however long its lines. */
  private static final int BATCH_CHARACTERS = 8 << 20;

  /**
   * How long all lines took, from the first read to the last write, and the search's part of it.
   */
  public record Totals(long lines, double seconds, double searchSeconds) {}

  /** The lines before a fault are still translated, and then the fault is thrown. */
  private record Batch(
      BatchTranslator.Prepared prepared, boolean last, @Nullable InputException fault) {}

  /** Hands each batch's results to {@code sink}, in order, on another thread. */
  public Totals run(Consumer<List<List<TranslationResult>>> sink) {
    long start = System.nanoTime();
    long searching = 0;
    // Daemons, since a read of the keyboard cannot be interrupted.
    ExecutorService helpers = Executors.newCachedThreadPool(Thread.ofPlatform().daemon().factory());
    try {
      CompletableFuture<Batch> next = CompletableFuture.supplyAsync(this::read, helpers);
      CompletableFuture<Void> written = CompletableFuture.completedFuture(null);
      for (Batch batch = next.join(); ; batch = next.join()) {
        if (!batch.last()) {
          next = CompletableFuture.supplyAsync(this::read, helpers);
        }
        long before = System.nanoTime();
        Supplier<List<List<TranslationResult>>> found = batch.prepared().search();
        searching += System.nanoTime() - before;
        written.join();
        written = CompletableFuture.runAsync(() -> sink.accept(found.get()), helpers);
        if (batch.last()) {
          written.join();
          if (batch.fault() != null) {
            throw batch.fault();
          }
          return new Totals(
              input.source().lineNumber(), (System.nanoTime() - start) / 1e9, searching / 1e9);
        }
      }
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    } finally {
      helpers.shutdown();
    }
  }

  private Batch read() {
    long firstLine = input.source().lineNumber() + 1;
    List<TranslationRequest> requests = new ArrayList<>();
    InputException fault = null;
    try {
      long characters = 0;
      for (TranslationRequest request = input.next(); request != null; request = input.next()) {
        requests.add(request);
        characters += request.source().length();
        if (requests.size() == translator.batchSize()
            || characters > BATCH_CHARACTERS
            || !input.source().ready()) {
          break;
        }
      }
    } catch (InputException e) {
      fault = e;
    }
    try {
      return new Batch(translator.prepare(requests), fault != null || requests.isEmpty(), fault);
    } catch (InputException someLineIsBad) {
      for (int i = 0; i < requests.size(); i++) {
        try {
          translator.prepare(requests.subList(i, i + 1));
        } catch (InputException e) {
          return new Batch(
              translator.prepare(requests.subList(0, i)), true, input.locate(firstLine + i, e));
        }
      }
      throw someLineIsBad;
    }
  }
}
