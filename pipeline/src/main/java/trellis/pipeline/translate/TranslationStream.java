package trellis.pipeline.translate;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.translate.Requests.Entry;
import trellis.text.InputException;

/**
 * Translates lines as they come: a typed line at once, and a file in batches. While one batch is
 * searched, the next is read and prepared, and the last is checked and written.
 */
public record TranslationStream(LineTranslator translator, Requests input) {
  /** Bounds a batch's memory, however long its lines. */
  private static final int BATCH_CHARACTERS = 8 << 20;

  private static final int BATCHES_IN_FLIGHT = 3;

  /** How long all lines took, from the first read to the last write. */
  public record Totals(long lines, double seconds) {}

  /** The lines before a fault are still translated, and then the fault is thrown. */
  private record Submitted(
      List<Entry> entries,
      List<CompletableFuture<List<Translation>>> results,
      @Nullable InputException fault) {
    boolean isLast() {
      return fault != null || entries.isEmpty();
    }

    void cancel() {
      results.forEach(result -> result.cancel(false));
    }
  }

  /** Hands each batch's entries and results to {@code sink}, in order. */
  @SuppressWarnings("FutureReturnValueIgnored")
  public Totals run(BiConsumer<List<Entry>, List<List<Translation>>> sink) {
    long start = System.nanoTime();
    // A daemon, since a read of the keyboard cannot be interrupted.
    ExecutorService reader = HostThreads.pool(1, Thread.ofPlatform().name("trellis-reader"));
    Deque<CompletableFuture<Submitted>> batches = new ArrayDeque<>();
    batches.add(CompletableFuture.supplyAsync(this::read, reader));
    try {
      while (true) {
        while (batches.size() < BATCHES_IN_FLIGHT) {
          batches.add(readAfter(batches.getLast(), reader));
        }
        Submitted batch = LinkedFuture.await(batches.getFirst());
        write(batch, sink);
        if (batch.isLast()) {
          return new Totals(input.source().lineNumber(), (System.nanoTime() - start) / 1e9);
        }
        batches.removeFirst();
      }
    } finally {
      reader.shutdown();
      batches.forEach(batch -> batch.thenAccept(Submitted::cancel));
    }
  }

  private CompletableFuture<Submitted> readAfter(
      CompletableFuture<Submitted> earlier, ExecutorService reader) {
    return earlier.thenApplyAsync(batch -> batch.isLast() ? batch : read(), reader);
  }

  private Submitted read() {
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
    return new Submitted(
        entries, translator.submitAll(entries.stream().map(Entry::request).toList()), fault);
  }

  private void write(Submitted batch, BiConsumer<List<Entry>, List<List<Translation>>> sink) {
    List<Entry> entries = new ArrayList<>();
    List<List<Translation>> results = new ArrayList<>();
    InputException fault = batch.fault();
    try {
      for (int i = 0; i < batch.entries().size(); i++) {
        collect(batch.entries().get(i), batch.results().get(i), entries, results);
      }
    } catch (InputException e) {
      fault = e;
    }
    sink.accept(entries, results);
    if (fault != null) {
      throw fault;
    }
  }

  private void collect(
      Entry entry,
      Future<List<Translation>> found,
      List<Entry> entries,
      List<List<Translation>> results) {
    try {
      results.add(LinkedFuture.await(found));
      entries.add(entry);
    } catch (InputException refusal) {
      entries.add(input.refuse(entry, refusal));
      results.add(List.of());
    }
  }
}
