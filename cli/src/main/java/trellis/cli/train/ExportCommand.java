package trellis.cli.train;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import trellis.cli.options.Systems;
import trellis.cli.terminal.Terminal;
import trellis.nmt.huggingface.HuggingFaceExport;
import trellis.nmt.huggingface.PeftExport;
import trellis.nmt.pipeline.RunSettings;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.export.ExportedModel;
import trellis.pipeline.export.NewFolder;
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

  @Option(
      names = "--format",
      paramLabel = "trellis|hf",
      description =
          "hf is for Transformers and CTranslate2's converter, and takes no template encoder."
              + " Default: trellis.")
  Format format = Format.TRELLIS;

  @Option(
      names = "--adapter",
      description = "With --format hf: write only the adapters of --lora-rank, for PEFT.")
  boolean adapter;

  enum Format {
    TRELLIS,
    HF
  }

  private final Terminal terminal;

  ExportCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    RunFolder run = RunFolder.openReadOnly(folder);
    TranslationSystem system = Systems.of(run);
    if (format == Format.HF && !system.usesDevice()) {
      throw new InputException(
          "--format hf takes a Transformer, and not a '" + system.name() + "' run");
    }
    if (adapter) {
      if (format != Format.HF) {
        throw new InputException("--adapter needs --format hf");
      }
      NewFolder.fill(out, PeftExport.of(RunSettings.checkpointOf(run))::writeTo);
      terminal
          .err()
          .println("Wrote " + out + ". PEFT loads it onto the model that was fine-tuned.");
      return ExitCode.OK;
    }
    var converted =
        format == Format.HF ? new HuggingFaceExport(RunSettings.checkpointOf(run)) : null;
    ExportedModel model = chosen(system, run);
    List<String> notes = List.of();
    if (converted != null) {
      NewFolder.fill(out, converted::writeTo);
      notes = converted.notes();
    } else {
      model.write(out);
    }
    terminal.err().println("Wrote " + out + ". " + model.reveals());
    notes.forEach(terminal.err()::println);
    return ExitCode.OK;
  }

  private ExportedModel chosen(TranslationSystem system, RunFolder run) {
    Optional<ExportedModel> whole = system.exportWithMemory(run);
    if (whole.isEmpty() && withMemory) {
      throw new InputException(folder + " holds no memory, so leave out --with-memory");
    }
    if (format == Format.HF && withMemory) {
      throw new InputException("--format hf has no place for a memory, so leave out --with-memory");
    }
    if (whole.isPresent() && format != Format.HF && withMemory == withoutMemory) {
      throw new InputException(
          folder
              + " uses its corpus as a memory: give either --with-memory, which ships that text, or"
              + " --without-memory");
    }
    return withMemory ? whole.orElseThrow() : system.export(run);
  }
}
