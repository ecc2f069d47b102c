package trellis.cli.bench;

import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import trellis.bench.Table;
import trellis.bench.memory.MemorySuite;
import trellis.cli.terminal.Terminal;
import trellis.text.Lines;

@Command(
    name = "memory",
    description = "Times look-ups in a translation memory, and checks them against brute force.",
    footer = {"", "Example:", "  trellis bench memory train.en valid.en --sentences 1000000"})
final class BenchMemoryCommand implements Runnable {
  @Parameters(index = "0", paramLabel = "CORPUS", description = "The sentences to store.")
  Path corpus;

  @Parameters(index = "1", paramLabel = "QUERIES", description = "The sentences to look up.")
  Path queries;

  @Option(
      names = "--sentences",
      paramLabel = "N",
      description = "Grow the corpus to this size, by joining halves of its sentences.")
  int sentences;

  @Option(names = "--format", paramLabel = "text|jsonl", description = "Default: text.")
  Table.Format format = Table.Format.TEXT;

  private final Terminal terminal;

  BenchMemoryCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    try (Table table = new Table(format, terminal.out())) {
      table.add(new MemorySuite(Lines.read(corpus), Lines.read(queries), sentences).run());
    }
  }
}
