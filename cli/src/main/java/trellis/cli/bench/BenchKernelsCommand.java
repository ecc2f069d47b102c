package trellis.cli.bench;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.Consumer;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.bench.Table;
import trellis.bench.custom.CustomKernels;
import trellis.bench.custom.CustomKernels.Entrant;
import trellis.bench.kernels.KernelSuite;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.AttentionChoice;
import trellis.text.InputException;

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

  @Option(
      names = "--kernel",
      paramLabel = "FILE",
      description = "Instead, check and rank your own norm, softmax, gate or matmul. Repeatable.")
  List<Path> kernels = new ArrayList<>();

  @Option(
      names = "--shapes",
      split = ",",
      paramLabel = "SHAPE",
      description = "For --kernel: ROWSxWIDTH, or for a matmul ROWSxWIDTHxCOLUMNS.")
  List<String> shapes = new ArrayList<>();

  @Mixin CheckOptions checks;
  @Mixin DeviceOptions devices;
  @Mixin BenchOptions bench;

  private final Terminal terminal;

  BenchKernelsCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    devices.refuseIntegers();
    if (kernels.isEmpty()
        ? !shapes.isEmpty() || checks.tolerance() > 0
        : !ops.isEmpty() || !bench.jmh.isEmpty()) {
      throw new InputException(
          kernels.isEmpty()
              ? "--shapes and --tolerance need --kernel"
              : "--kernel takes neither --ops nor JMH's options");
    }
    if (kernels.isEmpty()) {
      timeBuiltIn();
    } else {
      rankOwn();
    }
  }

  private void rankOwn() {
    List<Entrant> own =
        kernels.stream().map(file -> Entrant.of(file, AttentionChoice.readCode(file))).toList();
    List<String> rejected;
    try (Device device = devices.open(terminal);
        Table table = bench.table(terminal)) {
      // As text, the log has already said why each was rejected.
      rejected =
          new CustomKernels(checks.rig(devices, device, terminal))
              .run(
                  own,
                  shapes,
                  checks.tolerance(),
                  row -> {
                    if (bench.format == Table.Format.JSONL || !row.containsKey("error")) {
                      table.add(row);
                    }
                  });
    }
    if (!rejected.isEmpty()) {
      throw new InputException("rejected: " + String.join(", ", rejected));
    }
  }

  private void timeBuiltIn() {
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
