package trellis.smt.storage;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import trellis.text.InputException;

/**
 * What a job may use. None of it changes a result.
 *
 * @param scratch a folder for temporary files, which are unlinked as soon as they are open
 * @param log takes lines of progress
 */
public record Workspace(int threads, Path scratch, Consumer<String> log) {
  /** Derivations are walked recursively, and a binarised flat tree is as deep as it is long. */
  private static final long STACK_BYTES = 256L << 20;

  private static final int MAX_THREADS = 4096;

  public Workspace {
    if (threads < 1 || threads > MAX_THREADS) {
      throw new InputException(
          "the number of threads must be from 1 to " + MAX_THREADS + ", not " + threads);
    }
  }

  /** A workspace in the system's temporary folder. */
  public static Workspace temporary(int threads, Consumer<String> log) {
    return new Workspace(threads, Path.of(System.getProperty("java.io.tmpdir")), log);
  }

  /** Logs a line, with its numbers written alike in every locale. */
  @SuppressWarnings("AnnotateFormatMethod")
  public void log(String format, Object... values) {
    log.accept(String.format(Locale.ROOT, format, values));
  }

  /** Makes threads whose stacks hold any derivation. */
  public static Thread.Builder.OfPlatform deepThreads() {
    return Thread.ofPlatform().daemon().stackSize(STACK_BYTES);
  }

  /** Runs tasks 0 to {@code count - 1}. Each thread gets a worker of its own. */
  public void forEach(int count, Supplier<IntConsumer> workers) {
    var next = new AtomicInteger();
    var failure = new AtomicReference<Throwable>();
    Runnable loop =
        () -> {
          IntConsumer worker = workers.get();
          for (int task = next.getAndIncrement(); task < count; task = next.getAndIncrement()) {
            worker.accept(task);
          }
        };
    Thread.Builder builder =
        deepThreads()
            .uncaughtExceptionHandler(
                (_, thrown) -> {
                  failure.compareAndSet(null, thrown);
                  next.set(count);
                });
    var started = new ArrayList<Thread>();
    for (int t = 0; t < Math.min(threads, count); t++) {
      started.add(builder.start(loop));
    }
    try {
      for (Thread thread : started) {
        thread.join();
      }
    } catch (InterruptedException e) {
      next.set(count);
      Thread.currentThread().interrupt();
      throw new CancellationException("the work was interrupted");
    }
    switch (failure.get()) {
      case null -> {}
      case RuntimeException e -> throw e;
      case Error e -> throw e;
      case Throwable e -> throw new IllegalStateException(e);
    }
  }

  /** The results of tasks 0 to {@code count - 1}, in order. */
  @SuppressWarnings("unchecked")
  public <T> List<T> map(int count, IntFunction<T> task) {
    var results = new Object[count];
    forEach(count, () -> i -> results[i] = task.apply(i));
    return (List<T>) Arrays.asList(results);
  }

  /** Hands the tasks' results to {@code sink} in order, holding only a few at a time. */
  public <T> void stream(int count, IntFunction<T> task, Consumer<T> sink) {
    int wave = 2 * threads;
    for (int start = 0; start < count; start += wave) {
      int first = start;
      map(Math.min(wave, count - start), i -> task.apply(first + i)).forEach(sink);
    }
  }

  FileChannel scratchFile() {
    try {
      Path file = Files.createTempFile(scratch, "trellis", ".scratch");
      return FileChannel.open(file, READ, WRITE, DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
