package trellis.cli.terminal;

import java.io.PrintWriter;
import java.time.Duration;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;

/** Progress on a screen: one line, redrawn in place. */
final class BarProgress implements Progress {
  private static final String ERASE_LINE = "\r\033[K";

  private final PrintWriter err;
  private final ProgressBar bar;

  BarProgress(PrintWriter err, int columns, String task, long done, long total) {
    this.err = err;
    // Our own consumer, since the library's would probe the terminal through native code.
    var consumer = new DelegatingProgressBarConsumer(line -> draw(err, line), columns - 1);
    bar =
        new ProgressBarBuilder()
            .setTaskName(task)
            .setInitialMax(total)
            .startsFrom(done, Duration.ZERO)
            .setStyle(ProgressBarStyle.ASCII)
            .setUpdateIntervalMillis(250)
            .continuousUpdate()
            .setConsumer(consumer)
            .build();
  }

  private static void draw(PrintWriter err, String line) {
    err.print(ERASE_LINE + line);
    err.flush();
  }

  @Override
  public void advanceTo(long done) {
    bar.stepTo(done);
  }

  @Override
  public void status(String status) {
    bar.setExtraMessage(status);
  }

  @Override
  public void log(String line) {
    draw(err, line + "\n");
  }

  @Override
  public void close() {
    bar.close();
    err.println();
  }
}
