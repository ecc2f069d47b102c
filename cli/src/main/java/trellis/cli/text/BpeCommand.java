package trellis.cli.text;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import trellis.cli.terminal.Terminal;
import trellis.text.LineReader;
import trellis.text.subword.Bpe;
import trellis.text.subword.WordCounts;

/** The {@code bpe} command. */
@Command(
    name = "bpe",
    description = "Learns and applies byte-pair encoding, in subword-nmt's formats.",
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {BpeCommand.Learn.class, BpeCommand.Apply.class},
    footer = {"", "Example:", BpeCommand.LEARN_EXAMPLE, BpeCommand.APPLY_EXAMPLE})
public final class BpeCommand {
  static final String LEARN_EXAMPLE =
      "  cat train.de train.en | trellis bpe learn --merges 10000 > codes";
  static final String APPLY_EXAMPLE = "  trellis bpe apply --codes codes < test.de > test.bpe.de";

  private BpeCommand() {}

  @Command(
      name = "learn",
      description = "Learns merges from the words of standard input, and prints them.",
      footer = {"", "Example:", LEARN_EXAMPLE})
  static final class Learn implements Runnable {
    @Option(
        names = "--merges",
        paramLabel = "N",
        description = "The most merges to learn (default: ${DEFAULT-VALUE}).")
    int merges = 10_000;

    private final Terminal terminal;

    Learn(Terminal terminal) {
      this.terminal = terminal;
    }

    @Override
    public void run() {
      var counts = new WordCounts();
      counts.addAll(LineReader.of(terminal.in(), Terminal.INPUT_NAME));
      Bpe bpe = Bpe.learn(counts.asMap(), merges);
      terminal.out().print(bpe.codes());
      if (bpe.merges().size() < merges) {
        terminal
            .err()
            .println(
                "stopped after " + bpe.merges().size() + " merges: no other pair occurs twice");
      }
    }
  }

  @Command(
      name = "apply",
      description = "Splits the words of standard input. sed 's/@@ //g' joins them again.",
      footer = {"", "Example:", APPLY_EXAMPLE})
  static final class Apply implements Runnable {
    @Option(
        names = "--codes",
        required = true,
        paramLabel = "FILE",
        description = "Merges from 'bpe learn' or from subword-nmt.")
    Path codes;

    private final Terminal terminal;

    Apply(Terminal terminal) {
      this.terminal = terminal;
    }

    @Override
    public void run() {
      try {
        Bpe.read(codes).apply(LineReader.of(terminal.in(), Terminal.INPUT_NAME), terminal.out());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
