package trellis.cli.bench;

import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import trellis.bench.SpeedComparison;
import trellis.bench.Table;
import trellis.cli.terminal.Terminal;
import trellis.text.InputException;

@Command(
    name = "compare",
    description = {
      "Shows what changed beyond the noise between two runs of any suite, as JSON lines.",
      "Exits with 1 if anything became slower, or fails now."
    },
    footer = {"", "Example:", "  trellis bench compare before.jsonl after.jsonl"})
final class BenchCompareCommand implements Callable<Integer> {
  @Parameters(index = "0", paramLabel = "BEFORE", description = "The earlier run.")
  Path before;

  @Parameters(index = "1", paramLabel = "AFTER", description = "The later run.")
  Path after;

  @Option(
      names = "--threshold",
      paramLabel = "PERCENT",
      description = "The least change that counts, however small the spreads. Default: 3.")
  double threshold = 3;

  @Option(names = "--format", paramLabel = "text|jsonl", description = "Default: text.")
  Table.Format format = Table.Format.TEXT;

  private final Terminal terminal;

  BenchCompareCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() {
    if (!(threshold >= 0 && threshold <= 1000)) {
      throw new InputException("--threshold must be from 0 to 1000");
    }
    SpeedComparison comparison = new SpeedComparison(before, after, threshold);
    try (Table table = new Table(format, terminal.out())) {
      comparison.rows().forEach(table::add);
    }
    if (comparison.devices().size() > 1) {
      terminal.err().println("These ran on different devices: " + comparison.devices());
    }
    terminal.err().println("Regressions: " + comparison.regressions());
    return comparison.regressions() == 0 ? ExitCode.OK : ExitCode.SOFTWARE;
  }
}
