package trellis.cli.terminal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;

/**
 * A command's three streams, all UTF-8. A command that declares a constructor taking a {@code
 * Terminal} is given one.
 *
 * @param out results; buffered, and flushed when the command ends. A failed write throws.
 * @param err progress and messages; flushed by {@code println}
 * @param columns the width of the screen that shows {@code err}, or 0 for a file or pipe
 * @param showsResults whether {@code out} goes to a screen too
 */
public record Terminal(
    InputStream in, PrintWriter out, PrintWriter err, int columns, boolean showsResults) {
  /** The name of standard input in messages. */
  public static final String INPUT_NAME = "standard input";

  /** Streams with no screen behind them, for running a command in this process. */
  public static Terminal of(InputStream in, OutputStream out, OutputStream err) {
    return of(in, out, err, 0, /* showsResults= */ false);
  }

  private static Terminal of(
      InputStream in, OutputStream out, OutputStream err, int columns, boolean showsResults) {
    return new Terminal(
        in,
        strictWriter(out, "standard output"),
        new PrintWriter(err, true, UTF_8),
        columns,
        showsResults);
  }

  /** A writer of results, whose failed writes throw with the stream's name. */
  public static PrintWriter strictWriter(OutputStream out, String name) {
    return new PrintWriter(new ResultStream(out, name), false, UTF_8);
  }

  /** This process's streams. Java cannot tell if stderr is a screen, so the launcher says. */
  public static Terminal system() {
    return of(
        System.in,
        new FileOutputStream(FileDescriptor.out),
        new FileOutputStream(FileDescriptor.err),
        Integer.getInteger("trellis.columns", 0),
        Boolean.getBoolean("trellis.showsResults"));
  }

  /** Starts showing a task of {@code total} steps, or of an unknown number if that is negative. */
  public Progress progress(String task, long total) {
    return progress(task, 0, total);
  }

  /** For a command that prints results as it goes: a bar would be drawn across them on a screen. */
  public Progress progressBesideResults(String task) {
    // With a clock that stands still, only messages are printed.
    return showsResults ? new LineProgress(err, () -> 0, task, 0, -1) : progress(task, -1);
  }

  /** Starts showing a resumed task, whose first {@code done} steps say nothing of its speed. */
  public Progress progress(String task, long done, long total) {
    return columns > 0
        ? new BarProgress(err, columns, task, done, total)
        : new LineProgress(err, System::nanoTime, task, done, total);
  }
}
