package trellis.nmt.demo;

import java.nio.file.Path;
import java.util.List;
import trellis.kernels.Device;
import trellis.nmt.Monitor;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.pipeline.NmtTraining;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.pipeline.TemplateSettings;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.training.Schedule;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.results.RunResults;

/** The whole soft-template pipeline on the {@link DemoCorpus}, sized for two cores. */
public final class Demo {
  private static final Recipe RECIPE =
      new Recipe(
          1000,
          100,
          new ModelSettings(2, 64, 128, 4, 0.05f, true),
          new Schedule(1200, 1024, 1, 6e-3f, 150, 0.1f, 1e-4f, 0, 0, 0, 0),
          TemplateSettings.DEFAULT,
          0,
          SearchSettings.DEFAULT,
          1);

  private Demo() {}

  /** Writes the corpus to {@code folder/demo-corpus}, and trains in {@code folder/run}. */
  public static RunResults run(Path folder, Device device, int threads, Monitor monitor) {
    Path corpus = folder.resolve("demo-corpus");
    DemoCorpus.write(corpus);
    var files =
        new TrainingCorpus(
            new Languages("de", "en", false),
            split(corpus, "train"),
            split(corpus, "valid"),
            split(corpus, "test"));
    return new NmtTraining(files, RECIPE, null, device, threads, monitor)
        .run(folder.resolve("run"), NmtTraining.Stage.SCORE)
        .orElseThrow();
  }

  private static CorpusSplit split(Path corpus, String name) {
    return CorpusSplit.of(
        name, corpus.resolve(name + ".de"), List.of(corpus.resolve(name + ".en")), null);
  }
}
