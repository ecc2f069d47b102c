package trellis.cli.results;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import trellis.cli.options.BootstrapOptions;
import trellis.cli.terminal.Terminal;
import trellis.report.PerplexityComparison;
import trellis.report.RunComparison;

/** The {@code compare} command. */
@Command(
    name = "compare",
    description = {
      "Compare finished runs of any system, on the same sentences.",
      "Prints BLEU, its 95%% interval, and the p-value of the difference from the first run."
    },
    sortOptions = false,
    footer = {"", "Example:", "  trellis compare models/phrase models/tat models/transformer"})
public final class CompareCommand implements Runnable {
  enum Split {
    VALID,
    TEST
  }

  @Parameters(arity = "1..*", paramLabel = "RUN", description = "The first is the baseline.")
  List<Path> folders;

  @Option(
      names = "--split",
      paramLabel = "valid|test",
      description = "Default: test, or valid if the first run has no test set.")
  @Nullable Split split;

  @Option(
      names = "--variants",
      description = "Add a row for each further output that a run stores, such as its oracle's.")
  boolean variants;

  @Option(names = "--lowercase", description = "Ignore case.")
  boolean lowercase;

  @Mixin BootstrapOptions resampling = new BootstrapOptions();

  private final Terminal terminal;

  CompareCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  /** The table of a sweep's runs on one set, with every variant. */
  public static void print(List<Path> runs, String split, Terminal terminal) {
    terminal
        .out()
        .print(
            PerplexityComparison.suits(runs.getFirst())
                ? PerplexityComparison.table(runs, split)
                : RunComparison.of(runs, split, true, false, new BootstrapOptions().bootstrap())
                    .table());
  }

  @Override
  public void run() {
    String name = split == null ? null : split.name().toLowerCase(Locale.ROOT);
    terminal
        .out()
        .print(
            PerplexityComparison.suits(folders.getFirst())
                ? PerplexityComparison.table(folders, name)
                : RunComparison.of(folders, name, variants, lowercase, resampling.bootstrap())
                    .table());
  }
}
