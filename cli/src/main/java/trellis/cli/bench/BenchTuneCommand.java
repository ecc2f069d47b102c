package trellis.cli.bench;

import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.bench.Table;
import trellis.bench.models.TuningSweep;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;

@Command(
    name = "tune",
    description = "Checks and times every candidate for a GPU's kernels, and keeps the fastest.",
    footer = {"", "Example:", "  trellis bench tune --cases small,base --sentences 1,64"})
final class BenchTuneCommand implements Runnable {
  @Option(
      names = "--cases",
      split = ",",
      paramLabel = "CASE",
      description = ModelBenchOptions.CASES)
  List<String> cases = List.of("tiny");

  @Option(
      names = "--sentences",
      split = ",",
      paramLabel = "N",
      description = "Also tune searches of so many sentences.")
  List<Integer> sentences = List.of();

  @Option(names = "--format", paramLabel = "text|jsonl", description = "Default: text.")
  Table.Format format = Table.Format.TEXT;

  @Mixin DeviceOptions devices;

  private final Terminal terminal;

  BenchTuneCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    devices.refuseIntegers();
    try (Table table = new Table(format, terminal.out())) {
      TuningSweep.run(devices.choice(), cases, sentences, table::add);
    }
  }
}
