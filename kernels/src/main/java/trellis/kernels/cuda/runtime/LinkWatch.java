package trellis.kernels.cuda.runtime;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Asks now and then whether the links between ranks hold. If one fails and no process dies, every
 * rank waits for its GPU for ever, so only another thread can tell.
 */
public final class LinkWatch implements AutoCloseable {
  private boolean closed;

  public LinkWatch(
      Supplier<Optional<String>> failure, Duration interval, Consumer<String> onFailure) {
    Thread.ofPlatform()
        .daemon()
        .name("link watch")
        .start(
            () -> {
              while (holds(failure, onFailure)) {
                LockSupport.parkNanos(interval.toNanos());
              }
            });
  }

  private synchronized boolean holds(
      Supplier<Optional<String>> failure, Consumer<String> onFailure) {
    if (closed) {
      return false;
    }
    Optional<String> found = failure.get();
    found.ifPresent(onFailure);
    return found.isEmpty();
  }

  /** Once this returns, nothing more is asked. */
  @Override
  public synchronized void close() {
    closed = true;
  }
}
