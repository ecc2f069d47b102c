package trellis.cli.train;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import trellis.cli.options.Systems;
import trellis.cli.terminal.Terminal;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.export.ExportedModel;
import trellis.runs.RunFolder;
import trellis.text.InputException;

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

  @Option(
      names = "--with-memory",
      description = "Include the corpus, in plain text, of a run that uses it as a memory.")
  boolean withMemory;

  @Option(
      names = "--without-memory",
      description = "Leave that corpus out; translate --memory can give another.")
  boolean withoutMemory;

  private final Terminal terminal;

  ExportCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    RunFolder run = RunFolder.openReadOnly(folder);
    ExportedModel model = chosen(Systems.of(run), run);
    model.write(out);
    terminal.err().println("Wrote " + out + ". " + model.reveals());
    return ExitCode.OK;
  }

  private ExportedModel chosen(TranslationSystem system, RunFolder run) {
    Optional<ExportedModel> whole = system.exportWithMemory(run);
    if (whole.isEmpty() && withMemory) {
      throw new InputException(folder + " holds no memory, so leave out --with-memory");
    }
    if (whole.isPresent() && withMemory == withoutMemory) {
      throw new InputException(
          folder
              + " uses its corpus as a memory: give either --with-memory, which ships that text, or"
              + " --without-memory");
    }
    return withMemory ? whole.orElseThrow() : system.export(run);
  }
}
