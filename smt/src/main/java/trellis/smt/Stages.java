package trellis.smt;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.settings.Records;
import trellis.pipeline.stages.SharedRun;
import trellis.runs.AddedComponents;

/** Runs a run's stages, each unless it is done already, or another run has done the same. */
final class Stages {
  /** Makes a stage's files, each where {@code files} says for its name. */
  interface Work {
    void make(Function<String, Path> files) throws IOException;
  }

  private final SharedRun run;
  private final Consumer<String> log;

  Stages(SharedRun run, Consumer<String> log) {
    this.run = run;
    this.log = log;
  }

  /**
   * A key as text. It holds the names of records, so renaming one makes stored runs repeat a stage.
   */
  static String text(@Nullable Object key) {
    return switch (key) {
      case List<?> parts -> parts.stream().map(Stages::text).toList().toString();
      case Record settings ->
          Stream.of(settings.getClass().getRecordComponents())
              .filter(part -> !AddedComponents.isOmitted(part, Records.get(settings, part)))
              .map(part -> part.getName() + "=" + text(Records.get(settings, part)))
              .collect(joining(", ", settings.getClass().getSimpleName() + "[", "]"));
      case null, default -> String.valueOf(key);
    };
  }

  /** {@code inputs} are checksums and settings: all that the files depend on. */
  void run(String name, List<?> inputs, Work work) {
    run(name, inputs, List.of(), work);
  }

  /** For a stage that reads some of the user's files. */
  void run(String name, List<?> inputs, List<InputFile> read, Work work) {
    run(name, inputs, read, work, () -> {});
  }

  /** For a stage in which the other ranks {@code help}. */
  void run(String name, List<?> inputs, List<InputFile> read, Work work, Runnable help) {
    String key = StoredRun.VERSION + " " + text(inputs);

    long started = System.nanoTime();
    boolean ran =
        run.stage(
            name, List.of(key), InputFile.reading(read, outputs -> work.make(outputs::file)), help);
    double seconds = (System.nanoTime() - started) / 1e9;
    log.accept(name + (ran ? String.format(Locale.ROOT, ": %.1f s", seconds) : ": done already"));
  }
}
