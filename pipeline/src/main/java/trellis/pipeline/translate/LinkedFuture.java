package trellis.pipeline.translate;

import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A future that cancels what it waits for when it is cancelled or times out, which a plain {@link
 * CompletableFuture} does not. The futures that are derived from it do the same, so giving up on a
 * translation reaches its search through any chain of stages.
 */
public final class LinkedFuture<T> extends CompletableFuture<T> {
  private volatile List<? extends Future<?>> awaited = List.of();

  /** The start of a chain whose first value is at hand. */
  public static <T> CompletableFuture<T> completed(T value) {
    var future = new LinkedFuture<T>();
    future.complete(value);
    return future;
  }

  /** A task's result. The task is skipped if the future is cancelled first. */
  public static <T> CompletableFuture<T> supply(Executor executor, Supplier<T> task) {
    return new LinkedFuture<T>().completeAsync(task, executor);
  }

  /** The results of all, in their order. */
  public static <T> CompletableFuture<List<T>> all(List<CompletableFuture<T>> parts) {
    if (parts.size() == 1) {
      return parts.getFirst().thenApply(List::of);
    }
    var all = new LinkedFuture<List<T>>();
    all.waitFor(parts);
    all.follow(
        allOf(parts.toArray(CompletableFuture[]::new))
            .thenApply(_ -> parts.stream().map(CompletableFuture::join).toList()));
    return all;
  }

  /**
   * Waits for a result, and throws a failure as it was first thrown.
   *
   * @throws CancellationException if the thread is interrupted, which cancels the future
   */
  public static <T> T await(Future<T> future) {
    try {
      return future.get();
    } catch (InterruptedException e) {
      future.cancel(false);
      Thread.currentThread().interrupt();
      throw new CancellationException("the translation was interrupted");
    } catch (ExecutionException e) {
      switch (e.getCause()) {
        case RuntimeException cause -> throw cause;
        case Error cause -> throw cause;
        case null, default -> throw new CompletionException(e.getCause());
      }
    }
  }

  @Override
  public <U> CompletableFuture<U> newIncompleteFuture() {
    return dependent();
  }

  private <U> LinkedFuture<U> dependent() {
    var next = new LinkedFuture<U>();
    next.waitFor(List.of(this));
    return next;
  }

  @Override
  public <U> CompletableFuture<U> thenCompose(
      Function<? super T, ? extends CompletionStage<U>> stage) {
    LinkedFuture<U> next = dependent();
    next.follow(
        super.thenCompose(
            value -> {
              CompletableFuture<U> second = stage.apply(value).toCompletableFuture();
              next.waitFor(List.of(second));
              return second;
            }));
    return next;
  }

  private void waitFor(List<? extends Future<?>> others) {
    awaited = others;
    if (isDone()) {
      cancelAwaited();
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void follow(CompletableFuture<T> other) {
    other.whenComplete(this::settle);
  }

  private void settle(T value, @Nullable Throwable failure) {
    awaited = List.of();
    if (failure == null) {
      complete(value);
    } else {
      completeExceptionally(failure);
    }
  }

  @Override
  public boolean cancel(boolean mayInterrupt) {
    return isDone() ? isCancelled() : completeExceptionally(new CancellationException());
  }

  @Override
  public boolean completeExceptionally(Throwable failure) {
    boolean first = super.completeExceptionally(failure);
    cancelAwaited();
    return first;
  }

  private void cancelAwaited() {
    awaited.forEach(future -> future.cancel(false));
  }
}
