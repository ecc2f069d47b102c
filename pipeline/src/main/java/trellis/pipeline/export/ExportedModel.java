package trellis.pipeline.export;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import trellis.runs.Outputs;
import trellis.runs.RunFolder;

/**
 * All that translating needs of a run, and nothing else. It is stored as a run's files are, with a
 * manifest of checksums, so that whatever opens a run opens it too.
 *
 * @param settings with no checksum of the run's data
 * @param files writes the model's files
 * @param reveals what can still be learnt from them of the training text, for the user
 */
public record ExportedModel(Record settings, RunFolder.Producer files, String reveals) {
  private static final String MARK = "exported.txt";

  /** Whether a folder holds an exported model, and not a run. */
  public static boolean isIn(RunFolder folder) {
    return folder.has(MARK);
  }

  /** Fills a new or empty folder, whole or not at all. */
  public void write(Path folder) throws IOException {
    NewFolder.fill(
        folder,
        draft -> {
          try (RunFolder model = RunFolder.openForTraining(draft, settings, Set.of())) {
            model.writeAll(this::produce);
          }
        });
  }

  private void produce(Outputs outputs) throws IOException {
    files.produce(outputs);
    Files.writeString(
        outputs.file(MARK), "A model for 'trellis translate --model'. " + reveals + "\n");
  }
}
