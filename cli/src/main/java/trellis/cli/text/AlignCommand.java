package trellis.cli.text;

import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import trellis.cli.options.AlignOptions;
import trellis.cli.options.ThreadOptions;
import trellis.cli.terminal.Terminal;
import trellis.smt.align.Aligner;
import trellis.smt.align.Links;

/** The {@code align} command. */
@Command(
    name = "align",
    description = {
      "Link the words of a tokenised parallel corpus.",
      "Prints a line for each pair, of links source-target, counted from 0."
    },
    sortOptions = false,
    footer = {"", "Example:", "  trellis align train.zh train.en > train.links"})
public final class AlignCommand implements Runnable {
  @Parameters(index = "0", paramLabel = "SOURCE", description = "Words between spaces.")
  Path source;

  @Parameters(index = "1", paramLabel = "TARGET", description = "Its translation, line by line.")
  Path target;

  @Mixin AlignOptions options;

  @Mixin ThreadOptions threads;

  private final Terminal terminal;

  AlignCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    var workspace = threads.workspace(terminal);
    for (Links links : Aligner.align(source, target, options.settings(), workspace)) {
      terminal.out().print(links + "\n");
    }
  }
}
