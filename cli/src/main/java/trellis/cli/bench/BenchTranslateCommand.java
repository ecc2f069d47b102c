package trellis.cli.bench;

import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.cli.terminal.Terminal;

@Command(
    name = "translate",
    description =
        "Times beam 5 on random weights, with each output as long as its source, and gives the"
            + " median.",
    footer = {"", "Example:", "  trellis bench translate --cases small,base --sentences 1,64"})
final class BenchTranslateCommand implements Runnable {
  @Option(names = "--sentences", split = ",", paramLabel = "N", description = "Default: 1,64.")
  List<Integer> sentences = List.of(1, 64);

  @Mixin ModelBenchOptions models;

  private final Terminal terminal;

  BenchTranslateCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    models.run(terminal, (suites, table) -> suites.translate(models.cases, sentences, table::add));
  }
}
