package trellis.cli.bench;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.bench.models.Timeline;
import trellis.cli.terminal.Terminal;
import trellis.text.InputException;

@Command(
    name = "train",
    description = "Times whole updates on random sentences of equal length, and gives the median.",
    footer = {"", "Example:", "  trellis bench train --cases small,small+t --format jsonl"})
final class BenchTrainCommand implements Runnable {
  @Option(names = "--profile", description = "Instead, time each operation of one update.")
  boolean profile;

  @Option(
      names = "--trace",
      paramLabel = "FILE",
      description = "With --profile: write a timeline that Perfetto opens.")
  @Nullable Path trace;

  @Mixin ModelBenchOptions models;

  private final Terminal terminal;

  BenchTrainCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    models.devices.refuseIntegers();
    if (trace != null && !profile) {
      throw new InputException("--trace needs --profile");
    }
    models.run(
        terminal,
        (suites, table) -> {
          if (profile) {
            Timeline timeline = suites.profile(models.cases, table::add);
            if (trace != null) {
              timeline.write(trace);
            }
          } else {
            suites.train(models.cases, table::add);
          }
        });
  }
}
