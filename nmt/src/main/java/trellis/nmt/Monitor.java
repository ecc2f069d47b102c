package trellis.nmt;

import java.util.function.BooleanSupplier;
import trellis.pipeline.progress.ProgressLog;

/** Follows neural training, and may ask it to stop. Any thread may call it. */
public interface Monitor extends ProgressLog {
  /** Shows nothing, and never stops. */
  Monitor SILENT = new Monitor() {};

  /** Training was asked to stop, has saved its state, and can be resumed. */
  final class Stopped extends RuntimeException {
    public Stopped(int update) {
      super("stopped and saved at update " + update + "; the same command resumes");
    }
  }

  /** Shows progress in a log, and stops when {@code stop} says so. */
  static Monitor of(ProgressLog progress, BooleanSupplier stop) {
    return new Monitor() {
      @Override
      public Task begin(String name, long done, long total) {
        return progress.begin(name, done, total);
      }

      @Override
      public void log(String line) {
        progress.log(line);
      }

      @Override
      public boolean shouldStop() {
        return stop.getAsBoolean();
      }
    };
  }

  /** Training asks after each update. */
  default boolean shouldStop() {
    return false;
  }
}
