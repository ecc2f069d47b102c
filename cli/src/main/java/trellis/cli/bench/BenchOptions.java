package trellis.cli.bench;

import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import trellis.bench.Table;
import trellis.cli.terminal.Terminal;

/** The options of every benchmark that runs on JMH. */
final class BenchOptions {
  @Option(names = "--format", paramLabel = "text|jsonl", description = "Default: text.")
  Table.Format format = Table.Format.TEXT;

  @Parameters(
      paramLabel = "-- JMH_OPTION",
      description = "JMH's own options, such as: -- -i 10 -rf json -rff results.json")
  List<String> jmh = new ArrayList<>();

  Table table(Terminal terminal) {
    return new Table(format, terminal.out());
  }
}
