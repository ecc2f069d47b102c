package trellis.pipeline.progress;

import java.util.function.Consumer;

/** Follows long work. Any thread may call it. */
public interface ProgressLog {
  /** One long task. */
  interface Task extends AutoCloseable {
    default void advanceTo(long done) {}

    /** The figures to show beside the count. */
    default void status(String status) {}

    @Override
    default void close() {}
  }

  /** Passes on the lines that are worth keeping, and shows no tasks. */
  static ProgressLog ofLines(Consumer<String> lines) {
    return new ProgressLog() {
      @Override
      public void log(String line) {
        lines.accept(line);
      }
    };
  }

  /** Starts a task of {@code total} steps, or of an unknown number if that is negative. */
  default Task begin(String name, long done, long total) {
    return new Task() {};
  }

  /** A line worth keeping. */
  default void log(String line) {}
}
