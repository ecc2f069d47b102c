package trellis.pipeline.translate;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.translate.Requests.Entry;
import trellis.text.InputException;

/**
 * Translates lines as they come: a typed line at once, and a file in batches. While one batch is
 * searched, the next is read and prepared, and the last is decoded and written.
 */
public record RequestStream(BatchTranslator translator, Requests input) {
  /** Bounds a batch's memory, however long its lines. */
  private static final int BATCH_CHARACTERS = 8 << 20;

  /**
   * How long all lines took, from the first read to the last write, and the search's part of it.
   */
  public record Totals(long lines, double seconds, double searchSeconds) {}

  /** The lines before a fault are still translated, and then the fault is thrown. */
  private record Batch(
      List<Entry> entries, BatchTranslator.Prepared prepared, @Nullable InputException fault) {
    boolean last() {
      return fault != null || entries.isEmpty();
    }
  }

  /** Hands each batch's entries and results to {@code sink}, in order, on another thread. */
  public Totals run(BiConsumer<List<Entry>, List<List<TranslationResult>>> sink) {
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
        List<Entry> entries = batch.entries();
        written = CompletableFuture.runAsync(() -> sink.accept(entries, found.get()), helpers);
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
    List<Entry> entries = new ArrayList<>();
    InputException fault = null;
    try {
      long characters = 0;
      for (Entry entry = input.next(); entry != null; entry = input.next()) {
        entries.add(entry);
        characters += entry.request().source().length();
        if (entries.size() == translator.batchSize()
            || characters > BATCH_CHARACTERS
            || !input.source().ready()) {
          break;
        }
      }
    } catch (InputException e) {
      fault = e;
    }
    try {
      return batch(entries, fault);
    } catch (InputException someLineIsBad) {
      List<Entry> checked = new ArrayList<>();
      try {
        entries.forEach(entry -> checked.add(checked(entry)));
      } catch (InputException e) {
        fault = e;
      }
      return batch(checked, fault);
    }
  }

  private Batch batch(List<Entry> entries, @Nullable InputException fault) {
    return new Batch(
        entries, translator.prepare(entries.stream().map(Entry::request).toList()), fault);
  }

  private Entry checked(Entry entry) {
    try {
      translator.prepare(List.of(entry.request()));
      return entry;
    } catch (InputException refusal) {
      return input.refuse(entry, refusal);
    }
  }
}
