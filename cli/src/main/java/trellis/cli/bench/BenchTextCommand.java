package trellis.cli.bench;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.bench.Table;
import trellis.bench.text.TextSuite;
import trellis.cli.terminal.Terminal;

@Command(
    name = "text",
    description = "Times BPE, tokenising and scoring, on generated text or on your own.",
    footer = {"", "Example:", "  trellis bench text --corpus train.de -- -wi 3"})
final class BenchTextCommand implements Runnable {
  @Option(names = "--corpus", paramLabel = "FILE", description = "Sentences for BPE.")
  @Nullable Path corpus;

  @Option(names = "--ref", paramLabel = "FILE", description = "References to score against.")
  @Nullable Path reference;

  @Option(names = "--hypotheses", paramLabel = "FILE", description = "Translations of those.")
  @Nullable Path hypotheses;

  @Mixin BenchOptions bench;

  private final Terminal terminal;

  BenchTextCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    try (Table table = bench.table(terminal)) {
      new TextSuite(corpus, reference, hypotheses).run(bench.jmh, terminal.err(), table::add);
    }
  }
}
