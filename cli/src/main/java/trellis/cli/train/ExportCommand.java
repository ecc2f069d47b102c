package trellis.cli.train;

import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import trellis.cli.options.Systems;
import trellis.cli.terminal.Terminal;
import trellis.pipeline.export.ExportedModel;
import trellis.runs.RunFolder;

/** The {@code export} command. */
@Command(
    name = "export",
    description = {
      "Write a run's model alone, with no corpus, references, examples or optimiser state.",
      "translate and --finetune-from-model take it. An unfinished run gives its best checkpoint."
    },
    footer = {"", "Example:", "  trellis export run --out model"})
public final class ExportCommand implements Callable<Integer> {
  @Parameters(paramLabel = "RUN", description = "A run of any system.")
  Path folder;

  @Option(
      names = "--out",
      required = true,
      paramLabel = "DIR",
      description = "A new or empty folder.")
  Path out;

  private final Terminal terminal;

  ExportCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    RunFolder run = RunFolder.openReadOnly(folder);
    ExportedModel model = Systems.of(run).export(run);
    model.write(out);
    terminal.err().println("Wrote " + out + ". " + model.reveals());
    return ExitCode.OK;
  }
}
