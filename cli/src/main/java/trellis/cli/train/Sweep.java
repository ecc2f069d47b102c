package trellis.cli.train;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.ExitCode;
import trellis.cli.options.Workbench;
import trellis.cli.results.CompareCommand;
import trellis.cli.terminal.Terminal;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.text.InputException;

/** Trains several runs side by side under one folder, and compares them. */
record Sweep(Path folder, List<TrainCommand> runs, Terminal terminal) {
  /** A run that fails, as by diverging, does not cost the others their turn. */
  int train(Workbench workbench) throws IOException {
    if (RunFolder.holdsRun(folder) || Files.isRegularFile(folder)) {
      throw new RunException(folder + " is a run or a file; a sweep needs a folder for its runs");
    }
    var log =
        new Terminal(terminal.in(), terminal.err(), terminal.err(), terminal.columns(), false);
    List<Path> finished = new ArrayList<>();
    for (int i = 0; i < runs.size(); i++) {
      TrainCommand run = runs.get(i);
      terminal.err().println("Run " + (i + 1) + " of " + runs.size() + ": " + run.out);
      try {
        run.train(workbench.resources(run.devices), siblings(run.out), log);
        terminal.err().flush();
        finished.add(run.out);
      } catch (InputException e) {
        if (!RunFolder.holdsRun(run.out)) {
          throw e; // The corpus is at fault, and is the next run's too.
        }
        terminal.err().println("trellis: " + run.out + ": " + e.getMessage());
      }
    }
    if (!finished.isEmpty() && runs.getFirst().scores()) {
      CompareCommand.print(finished, "valid", terminal);
      if (!runs.getFirst().corpus.test.isEmpty()) {
        terminal.out().print("\n");
        CompareCommand.print(finished, "test", terminal);
      }
    }
    return finished.size() == runs.size() ? ExitCode.OK : ExitCode.USAGE;
  }

  /** The folder's other runs, those of earlier sweeps included. */
  private List<Path> siblings(Path run) throws IOException {
    if (!Files.exists(folder)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(folder)) {
      return entries
          .filter(other -> !other.equals(run) && RunFolder.holdsRun(other))
          .filter(other -> arithmetic(other).equals(arithmetic(run)))
          .sorted()
          .toList();
    }
  }

  /** Runs that are meant to compare devices share nothing. */
  private static List<String> arithmetic(Path run) {
    return Stream.of(String.valueOf(run.getFileName()).split(","))
        .filter(part -> part.matches("(device|precision|gemm|streams)=.*"))
        .toList();
  }
}
