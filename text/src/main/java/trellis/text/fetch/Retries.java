package trellis.text.fetch;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import org.jspecify.annotations.Nullable;

/** How long one download waits after a failure that may pass, and when it gives up. */
final class Retries {
  /** Passes time. */
  interface Pause {
    void pass(Duration time) throws InterruptedException;
  }

  private static final int MOST_IN_A_ROW = 5;
  private static final Duration LONGEST_WAIT = Duration.ofMinutes(10);

  private final Pause pause;
  private int failures;

  Retries(Pause pause) {
    this.pause = pause;
  }

  /** Some data came. */
  void reset() {
    failures = 0;
  }

  /**
   * Waits as a server's {@code Retry-After} asks, or else twice as long each time. Throws the
   * failure once there have been too many.
   */
  void waitAfter(IOException failure, @Nullable String retryAfter) throws IOException {
    if (failures == MOST_IN_A_ROW) {
      throw failure;
    }
    Duration wait = asked(retryAfter, Duration.ofSeconds(1L << failures++));
    if (wait.compareTo(LONGEST_WAIT) > 0) {
      throw new IOException(
          "%s, and asks to wait %d minutes".formatted(failure.getMessage(), wait.toMinutes()));
    }
    pass(pause, wait.isNegative() ? Duration.ZERO : wait);
  }

  static void pass(Pause pause, Duration time) throws InterruptedIOException {
    try {
      pause.pass(time);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("it was interrupted");
    }
  }

  /** The header is a number of seconds, or a date. */
  private static Duration asked(@Nullable String retryAfter, Duration otherwise) {
    String value = retryAfter == null ? "" : retryAfter.strip();
    if (value.matches("\\d{1,12}")) {
      return Duration.ofSeconds(Long.parseLong(value));
    }
    try {
      return Duration.between(
          Instant.now(), DateTimeFormatter.RFC_1123_DATE_TIME.parse(value, Instant::from));
    } catch (DateTimeParseException e) {
      return otherwise;
    }
  }
}
