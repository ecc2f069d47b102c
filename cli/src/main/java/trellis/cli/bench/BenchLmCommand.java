package trellis.cli.bench;

import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.bench.Table;
import trellis.bench.models.LanguageSuite;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.kernels.Device;
import trellis.text.InputException;

@Command(
    name = "lm",
    description = "Times a language model with random weights, and gives the median.",
    footer = {
      "",
      "Example:",
      "  trellis bench lm --cases 135m --work decode:1,prefill:512 --precision int8"
    })
final class BenchLmCommand implements Runnable {
  @Option(
      names = "--cases",
      split = ",",
      paramLabel = "CASE",
      description = "135m, 1b, 1.8b or check. Default: 135m.")
  List<String> cases = List.of("135m");

  @Option(
      names = "--work",
      split = ",",
      paramLabel = "WORK",
      description =
          "decode:N is a greedy step of N sequences; prefill:N reads a prompt of N tokens; train:N"
              + " and lora:N are an update of N sequences of 1,024 tokens. Default: decode:1.")
  List<String> work = List.of("decode:1");

  @Option(
      names = "--seconds",
      paramLabel = "X",
      description = "The least time for each of five rounds. Default: 0.2 on a GPU, 1 on the CPU.")
  @Nullable Double seconds;

  @Option(names = "--format", paramLabel = "text|jsonl", description = "Default: text.")
  Table.Format format = Table.Format.TEXT;

  @Mixin DeviceOptions devices;

  private final Terminal terminal;

  BenchLmCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    if (seconds != null && !(seconds >= 0 && seconds <= 3600)) {
      throw new InputException("--seconds must be from 0 to 3600");
    }
    var suite = new LanguageSuite(cases, work);
    if (suite.trainsAll()) {
      devices.refuseIntegers();
    }
    double round;
    try (Device device = devices.open(terminal)) {
      round = seconds != null ? seconds : device.kind() == Device.Kind.GPU ? 0.2 : 1;
    }
    try (Table table = new Table(format, terminal.out())) {
      suite.run(devices.choice()::open, round, table::add);
    }
  }
}
