package trellis.cli.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.Consumer;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.bench.Table;
import trellis.bench.kernels.KernelSuite;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.kernels.Device;

@Command(
    name = "kernels",
    description = {
      "Times each kernel, forward and both ways, in microseconds of the device's time.",
      "Gives the spread, the times with a cold and a warm cache, the host's time to launch, and the"
          + " percentage of the device's measured bandwidth or arithmetic."
    },
    footer = {"", "Example:", "  trellis bench kernels --ops attention,gate -- -i 20 -rf json"})
final class BenchKernelsCommand implements Runnable {
  @Option(
      names = "--ops",
      split = ",",
      paramLabel = "PREFIX",
      description = "Such as attention, attention/causal or attention:256x16. Default: all.")
  List<String> ops = new ArrayList<>();

  @Mixin DeviceOptions devices;
  @Mixin BenchOptions bench;

  private final Terminal terminal;

  BenchKernelsCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    try (Device device = devices.open(terminal);
        Table table = bench.table(terminal)) {
      Consumer<SequencedMap<String, ?>> rows =
          bench.format == Table.Format.TEXT
              ? row -> KernelSuite.byPass(row).forEach(table::add)
              : table::add;
      new KernelSuite(devices.choice(), device, terminal.err()).run(ops, bench.jmh, rows);
    }
  }
}
