package trellis.examples.translate;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.Device;
import trellis.kernels.testing.Backend;
import trellis.nmt.Monitor;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.pipeline.NmtTraining;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.training.Schedule;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.corpus.TrainingCorpus;

class TranslateInParallelTest {
  private static final List<String> GERMAN = List.of("eins", "zwei", "drei", "vier", "eins zwei");
  private static final List<String> ENGLISH = List.of("one", "two", "three", "four", "one two");

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_BF16"})
  void threadsShareOneTranslator(Backend backend, @TempDir Path folder) throws IOException {
    try (Device device = backend.open();
        Device cpu = Backend.CPU.open()) {
      Path source = Files.write(folder.resolve("de"), GERMAN);
      List<Path> target = List.of(Files.write(folder.resolve("en"), ENGLISH));
      var files =
          new TrainingCorpus(
              new Languages("de", "en", false),
              CorpusSplit.of("train", source, target, null),
              CorpusSplit.of("valid", source, target, null),
              null);
      var recipe =
          new Recipe(
              100,
              10,
              new ModelSettings(1, 32, 32, 2, 0, true),
              new Schedule(100, 64, 1, 0.01f, 10, 0, 0, 0, 0, 100, 0),
              null,
              0,
              SearchSettings.DEFAULT,
              1);
      new NmtTraining(files, recipe, null, cpu, 1, Monitor.SILENT)
          .run(folder.resolve("run"), NmtTraining.Stage.MODEL);
      assertEquals(ENGLISH, TranslateInParallel.translate(folder.resolve("run"), device, GERMAN));
    }
  }

  @Test
  void coreNlpIsNotNeeded() {
    assertThrows(ClassNotFoundException.class, () -> Class.forName("edu.stanford.nlp.trees.Tree"));
  }
}
