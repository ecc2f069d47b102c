package trellis.cli.options;

import picocli.CommandLine.Option;
import trellis.cli.terminal.Terminal;
import trellis.smt.storage.Workspace;

/** The option of every command that spreads text over threads, and needs no device. */
public final class ThreadOptions {
  @Option(names = "--threads", paramLabel = "N", description = "Default: one for each core.")
  public int count = Runtime.getRuntime().availableProcessors();

  public Workspace workspace(Terminal terminal) {
    return Workspace.temporary(count, terminal.err()::println);
  }

  /** How many lines at a time keep so many threads busy. */
  public static int batchLines(int threads) {
    return 256 * Math.min(threads, 256);
  }
}
