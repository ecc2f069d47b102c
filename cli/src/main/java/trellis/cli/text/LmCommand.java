package trellis.cli.text;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.cli.options.ThreadOptions;
import trellis.cli.terminal.Terminal;
import trellis.smt.lm.Arpa;
import trellis.smt.lm.KneserNey;
import trellis.smt.lm.NgramPerplexity;
import trellis.smt.storage.Workspace;
import trellis.text.LineReader;

/** The {@code lm} command. */
@Command(
    name = "lm",
    description = "Train or evaluate an n-gram language model, on tokenised text.",
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {LmCommand.Train.class, LmCommand.Evaluate.class},
    footer = {"", "Examples:", LmCommand.TRAIN_EXAMPLE, LmCommand.EVALUATE_EXAMPLE})
public final class LmCommand {
  static final String TRAIN_EXAMPLE = "  trellis lm train --order 4 < train.en > model.arpa";
  static final String EVALUATE_EXAMPLE = "  trellis lm perplexity --model model.arpa < valid.en";

  @Command(
      name = "train",
      description = "Estimate a modified Kneser-Ney model of standard input, and print it as ARPA.",
      footer = {"", "Example:", TRAIN_EXAMPLE})
  static final class Train implements Callable<Integer> {
    @Option(names = "--order", paramLabel = "N", description = "Default: ${DEFAULT-VALUE}.")
    int order = 4;

    @Mixin ThreadOptions threads;

    private final Terminal terminal;

    Train(Terminal terminal) {
      this.terminal = terminal;
    }

    @Override
    public Integer call() throws IOException {
      var workspace = threads.workspace(terminal);
      LineReader text = LineReader.of(terminal.in(), Terminal.INPUT_NAME);
      Arpa.write(KneserNey.train(text, order, workspace), terminal.out(), workspace);
      return 0;
    }
  }

  @Command(
      name = "perplexity",
      description = "Print a model's perplexity on standard input, unknown words included.",
      footer = {"", "Example:", EVALUATE_EXAMPLE})
  static final class Evaluate implements Runnable {
    @Option(names = "--model", required = true, paramLabel = "FILE", description = "An ARPA file.")
    Path model;

    private final Terminal terminal;

    Evaluate(Terminal terminal) {
      this.terminal = terminal;
    }

    @Override
    public void run() {
      NgramPerplexity result =
          NgramPerplexity.of(
              Arpa.read(model, Workspace.temporary(1, terminal.err()::println)),
              LineReader.of(terminal.in(), Terminal.INPUT_NAME));
      terminal
          .out()
          .format(
              Locale.ROOT,
              "perplexity %.4f over %d tokens, %d of them unknown\n",
              result.value(),
              result.tokens(),
              result.unknown());
    }
  }
}
