package trellis.cli.bench;

import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.cli.terminal.Terminal;

@Command(
    name = "train",
    description = "Times whole updates on random sentences of equal length, and gives the median.",
    footer = {"", "Example:", "  trellis bench train --cases small,small+t --format jsonl"})
final class BenchTrainCommand implements Runnable {
  @Option(names = "--profile", description = "Instead, time each operation of one update.")
  boolean profile;

  @Mixin ModelBenchOptions models;

  private final Terminal terminal;

  BenchTrainCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    models.run(
        terminal,
        (suites, table) -> {
          if (profile) {
            suites.profile(models.cases, table::add);
          } else {
            suites.train(models.cases, table::add);
          }
        });
  }
}
