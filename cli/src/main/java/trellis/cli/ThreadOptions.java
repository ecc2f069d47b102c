package trellis.cli;

import picocli.CommandLine.Option;
import trellis.smt.storage.Workspace;

/** The option of every command that spreads text over threads, and needs no device. */
final class ThreadOptions {
  @Option(names = "--threads", paramLabel = "N", description = "Default: one for each core.")
  int count = Runtime.getRuntime().availableProcessors();

  Workspace workspace(Terminal terminal) {
    return Workspace.temporary(count, terminal.err()::println);
  }

  /** How many lines at a time keep so many threads busy. */
  static int batchLines(int threads) {
    return 256 * Math.min(threads, 256);
  }
}
