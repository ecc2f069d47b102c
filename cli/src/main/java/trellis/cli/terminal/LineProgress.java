package trellis.cli.terminal;

import java.io.PrintWriter;
import java.time.Duration;
import java.util.Locale;
import java.util.function.LongSupplier;

/** Progress in a log file: an occasional plain line, and none at all for a short task. */
final class LineProgress implements Progress {
  private static final long INTERVAL_NANOS = Duration.ofSeconds(15).toNanos();

  private final PrintWriter err;
  private final LongSupplier nanoTime;
  private final String task;
  private final long total;
  private final long started;
  private long lastPrinted;
  private long done;
  private long doneAtFirstStep = -1;
  private long firstStep;
  private boolean lastLineIsStale;
  private String status = "";

  LineProgress(PrintWriter err, LongSupplier nanoTime, String task, long done, long total) {
    this.err = err;
    this.nanoTime = nanoTime;
    this.task = task;
    this.done = done;
    this.total = total;
    started = nanoTime.getAsLong();
    lastPrinted = started;
  }

  @Override
  public synchronized void advanceTo(long done) {
    this.done = done;
    long now = nanoTime.getAsLong();
    if (doneAtFirstStep < 0) {
      // The first step pays for loading and downloading, so the rate is taken from its end.
      doneAtFirstStep = done;
      firstStep = now;
    }
    lastLineIsStale = lastPrinted != started;
    if (now - lastPrinted >= INTERVAL_NANOS) {
      print(now, /* finished= */ false);
    }
  }

  @Override
  public synchronized void status(String status) {
    this.status = status;
  }

  @Override
  public void log(String line) {
    err.println(line);
  }

  @Override
  public synchronized void close() {
    if (lastLineIsStale) {
      print(nanoTime.getAsLong(), /* finished= */ true);
    }
  }

  private void print(long now, boolean finished) {
    var line = new StringBuilder(String.format(Locale.ROOT, "%s: %,d", task, done));
    if (total > 0) {
      line.append(String.format(Locale.ROOT, " of %,d (%d%%)", total, 100 * done / total));
    }
    line.append(" in ").append(clock((now - started) / 1e9));
    if (!finished && done > doneAtFirstStep && done < total) {
      double secondsEach = (now - firstStep) / 1e9 / (done - doneAtFirstStep);
      line.append(", ").append(clock(secondsEach * (total - done)) + " left");
    }
    err.println(status.isEmpty() ? line : line + "; " + status);
    lastPrinted = now;
    lastLineIsStale = false;
  }

  private static String clock(double seconds) {
    long whole = Math.round(seconds);
    return String.format(Locale.ROOT, "%d:%02d:%02d", whole / 3600, whole / 60 % 60, whole % 60);
  }
}
