package trellis.cli.bench;

import java.util.List;
import java.util.function.BiConsumer;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.bench.Table;
import trellis.bench.models.ModelSuites;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.kernels.Device;

/** The options of the benchmarks of whole models. */
final class ModelBenchOptions {
  static final String CASES = "tiny, small, base, big or check; +t adds templates. Default: tiny.";

  @Option(names = "--cases", split = ",", paramLabel = "CASE", description = CASES)
  List<String> cases = List.of("tiny");

  @Mixin DeviceOptions devices;
  @Mixin BenchOptions bench;

  void run(Terminal terminal, BiConsumer<ModelSuites, Table> benchmark) {
    try (Device device = devices.open(terminal);
        Table table = bench.table(terminal)) {
      benchmark.accept(new ModelSuites(devices.choice(), device, bench.jmh, terminal.err()), table);
    }
  }
}
