package trellis.runs;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Other runs, whose finished stages a run may take in place of making its own. */
record Siblings(List<Layout> runs, Consumer<String> log) {
  static final Siblings NONE = new Siblings(List.of(), _ -> {});

  /**
   * Fills {@code outputs} and {@code metrics} from a run that has this stage whole, if any has.
   *
   * @return the working files that came along, which are no outputs of the stage
   */
  Optional<Set<String>> lend(String stage, String key, Outputs outputs, Metrics metrics)
      throws IOException {
    for (Layout run : runs) {
      try {
        Optional<Set<String>> workingFiles = lendFrom(run, stage, key, outputs, metrics);
        if (workingFiles.isPresent()) {
          log.accept("Took the stage '" + stage + "' from " + run.root());
          return workingFiles;
        }
      } catch (RunException damaged) {
        outputs.clear();
        log.accept("Not taking the stage '" + stage + "': " + damaged.getMessage());
      }
    }
    return Optional.empty();
  }

  private static Optional<Set<String>> lendFrom(
      Layout run, String stage, String key, Outputs outputs, Metrics metrics) throws IOException {
    var store = new Store(run);
    Manifest manifest = store.manifest();
    Manifest.Stage theirs = manifest.stages().get(stage);
    if (theirs == null || !theirs.key().equals(key)) {
      return Optional.empty();
    }
    var files = new TreeMap<>(manifest.files());
    files
        .keySet()
        .removeIf(name -> !name.startsWith(stage + "/") || theirs.outputs().containsKey(name));
    Set<String> workingFiles = Set.copyOf(files.keySet());
    files.putAll(theirs.outputs());
    for (var file : files.entrySet()) {
      Path draft = outputs.file(file.getKey());
      store.read(file.getKey(), source -> linkOrCopy(source, draft));
      if (!store.checksum(file.getKey()).equals(file.getValue())) {
        throw new RunException(run.stored(file.getKey()) + " has been replaced");
      }
    }
    List<Metric> history = new Metrics(run).read();
    metrics.replace(stage, history.stream().filter(m -> m.phase().equals(stage)).toList());
    return Optional.of(workingFiles);
  }

  /** A link is safe, since a stored file is replaced by renaming, and never written in place. */
  private static Path linkOrCopy(Path source, Path draft) throws IOException {
    Files.deleteIfExists(draft);
    try {
      return Files.createLink(draft, source);
    } catch (FileSystemException | UnsupportedOperationException noLinkPossible) {
      return Files.copy(source, draft);
    }
  }
}
