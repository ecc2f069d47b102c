package trellis.endtoend;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.pipeline.RunSettings;
import trellis.pipeline.results.RunResults;
import trellis.runs.Checksums;
import trellis.runs.RunFolder;

/** Looks into run folders. */
final class Runs {
  static final String MODEL = "model.safetensors";

  private Runs() {}

  /** The checksum of a file as it lies on the disk. */
  static String bits(Path run, String name) {
    return Checksums.of(run.resolve(name));
  }

  static Recipe recipe(Path run) {
    return RunFolder.openReadOnly(run).settings(RunSettings.class).recipe();
  }

  static RunResults results(Path run) {
    return RunFolder.openReadOnly(run).readJson(RunResults.NAME, RunResults.class);
  }

  /** One figure of a phase, at each validation. */
  static List<Double> series(Path run, String phase, String figure) {
    return RunFolder.openReadOnly(run).metrics().stream()
        .filter(metric -> metric.phase().equals(phase))
        .flatMap(metric -> metric.number(figure).stream().boxed())
        .toList();
  }

  /** The checksum of every file in a folder. */
  static Map<Path, String> contents(Path folder) throws IOException {
    Map<Path, String> contents = new TreeMap<>();
    try (Stream<Path> files = Files.walk(folder)) {
      files.filter(Files::isRegularFile).forEach(file -> contents.put(file, Checksums.of(file)));
    }
    return contents;
  }

  static Path copy(Path from, Path to) throws IOException {
    try (Stream<Path> files = Files.walk(from)) {
      for (Path file : files.toList()) {
        Files.copy(file, to.resolve(from.relativize(file).toString()));
      }
    }
    return to;
  }
}
