package trellis.cli.terminal;

/** One running task, shown on standard error. Any thread may report to it. */
public interface Progress extends AutoCloseable {
  /** Reports how many steps are done in all. */
  void advanceTo(long done);

  /** Sets the figures shown beside the count, such as {@code loss 3.21, 9,800 tokens/s}. */
  void status(String status);

  /** Prints a line that stays, without garbling the display. */
  void log(String line);

  @Override
  void close();
}
