package trellis.cli.terminal;

import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import trellis.nmt.Monitor;

/** Shows training on standard error. Ctrl-C or SIGTERM lets it save before the process ends. */
public final class TerminalMonitor implements Monitor, AutoCloseable {
  private final Terminal terminal;
  private final CountDownLatch closed = new CountDownLatch(1);
  private final Thread hook = new Thread(this::stopAndWait);
  private volatile @Nullable Progress current;
  private volatile boolean stopping;
  private volatile boolean training;

  public TerminalMonitor(Terminal terminal) {
    this.terminal = terminal;
    Runtime.getRuntime().addShutdownHook(hook);
  }

  // Other stages have nothing to save, and are simply cut off.
  private void stopAndWait() {
    stopping = true;
    try {
      if (training) {
        closed.await();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  public Task begin(String name, long done, long total) {
    if (stopping) {
      closed.countDown(); // The signal came as a training ended, and all of that is saved by now.
    }
    Progress progress = terminal.progress(name, done, total);
    current = progress;
    return new Task() {
      @Override
      public void advanceTo(long steps) {
        progress.advanceTo(steps);
      }

      @Override
      public void status(String status) {
        progress.status(status);
      }

      @Override
      public void close() {
        current = null;
        training = false;
        progress.close();
      }
    };
  }

  @Override
  public void log(String line) {
    Progress progress = current;
    if (progress != null) {
      progress.log(line);
    } else {
      terminal.err().println(line);
    }
  }

  @Override
  public boolean shouldStop() {
    training = true;
    return stopping;
  }

  @Override
  public void close() {
    closed.countDown();
    if (!stopping) {
      Runtime.getRuntime().removeShutdownHook(hook);
    }
  }
}
