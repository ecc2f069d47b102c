package trellis.pipeline.stages;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import trellis.engine.ranks.Ranks;
import trellis.pipeline.corpus.Census;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.export.ExportedModel;
import trellis.pipeline.progress.ProgressLog;
import trellis.pipeline.results.RunResults;
import trellis.runs.RunException;
import trellis.runs.RunFolder;

/**
 * A run in training. Every rank reads its folder, and the writer alone locks and changes it. Its
 * scores are deleted as soon as a setting or an earlier stage changes.
 */
public record SharedRun(RunFolder folder, Ranks ranks) implements AutoCloseable {
  /** NFS may show a host what it cached up to a minute ago. */
  private static final Duration PATIENCE = Duration.ofSeconds(90);

  private static final byte[] NEEDED = {1};

  /** The writer alone calls {@code forTraining}. */
  public static SharedRun open(Path path, Ranks ranks, Supplier<RunFolder> forTraining) {
    RunFolder run = null;
    if (ranks.isWriter()) {
      Optional<JsonNode> before = existing(path).map(RunFolder::settings);
      run = forTraining.get();
      if (!before.equals(Optional.of(run.settings()))) {
        RunResults.discard(run);
      }
    }
    catchUp(path, ranks);
    return new SharedRun(run != null ? run : RunFolder.openReadOnly(path), ranks);
  }

  /** The run that training into a folder would resume, if it holds one. */
  public static Optional<RunFolder> existing(Path path) {
    Optional<RunFolder> run =
        Optional.of(path).filter(RunFolder::holdsRun).map(RunFolder::openReadOnly);
    if (run.filter(ExportedModel::isIn).isPresent()) {
      throw new RunException(
          path + " holds an exported model, which cannot resume; train into another folder");
    }
    return run;
  }

  /** Counts what is amiss in the corpus, and logs it. */
  public void takeCensus(TrainingCorpus corpus, ProgressLog progress) {
    if (ranks.isWriter()) {
      folder.stage(
          "census",
          List.of(corpus.checksums()),
          InputFile.reading(
              TrainingCorpus.filesOf(corpus.splits()),
              outputs -> outputs.json(Census.NAME, Census.of(corpus))));
      progress.log(folder.readJson(Census.NAME, Census.class).summary());
    }
  }

  /** A stage that the writer runs alone. Returns, to the writer, whether it was not done yet. */
  public boolean stage(String name, List<?> key, RunFolder.Producer producer) {
    return stage(name, key, producer, () -> {});
  }

  /** If the writer has to run a stage, the other ranks run {@code help} meanwhile. */
  public boolean stage(String name, List<?> key, RunFolder.Producer producer, Runnable help) {
    boolean needed = ranks.isWriter() && !folder.isDone(name, key);
    if (ranks.isWriter()) {
      var announced = new AtomicBoolean();
      if (needed) {
        RunResults.discard(folder);
        folder.stage(
            name,
            key,
            outputs -> {
              announced.set(true);
              ranks.fromWriter(NEEDED);
              producer.produce(outputs);
            });
      }
      if (!announced.get()) {
        ranks.fromWriter(new byte[0]);
      }
    } else if (ranks.awaitWriter().length > 0) {
      help.run();
    }
    catchUp(folder.path(), ranks);
    return needed;
  }

  @Override
  public void close() {
    folder.close();
  }

  /** Returns once every rank sees the folder as the writer does. */
  private static void catchUp(Path folder, Ranks ranks) {
    byte[] seen = RunFolder.version(folder).getBytes(UTF_8);
    String written = new String(ranks.fromWriter(seen), UTF_8);
    long start = System.nanoTime();
    while (!RunFolder.version(folder).equals(written)) {
      if (System.nanoTime() - start > PATIENCE.toNanos()) {
        throw new RunException(
            folder + " is not the folder that rank 0 writes: all ranks need one file system");
      }
      LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
    }
    ranks.meet();
  }
}
