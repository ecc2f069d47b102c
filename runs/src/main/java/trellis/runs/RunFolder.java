package trellis.runs;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The folder of one training run: its settings, stored files, finished stages and metrics.
 *
 * <p>A write is atomic and durable, and a read is verified by checksum. The folder names nothing
 * outside itself, so it can be moved. Methods may be called from any thread. They throw {@link
 * RunException} for a folder that is wrong, and {@link UncheckedIOException} for a disk that fails.
 */
public final class RunFolder implements AutoCloseable {
  /** Writes files that are stored together. */
  @FunctionalInterface
  public interface Producer {
    void produce(Outputs outputs) throws IOException;
  }

  /** Writes one file, which does not exist yet. */
  @FunctionalInterface
  public interface FileWriter {
    void write(Path file) throws IOException;
  }

  /** Reads one verified file. */
  @FunctionalInterface
  public interface FileReader<T> {
    T read(Path file) throws IOException;
  }

  /** What a folder with no run may hold: a start that was cut short, and what systems leave. */
  private static final Set<String> HARMLESS =
      Set.of(Layout.LOCK, Layout.STAGING, "lost+found", ".DS_Store");

  private final Layout layout;
  private final Store store;
  private final Metrics metrics;
  private final @Nullable FolderLock lock;
  private volatile Siblings siblings = Siblings.NONE;

  private RunFolder(Layout layout, @Nullable FolderLock lock) {
    this.layout = layout;
    this.lock = lock;
    store = new Store(layout);
    metrics = new Metrics(layout);
  }

  /**
   * Starts a run in a new or empty folder, or resumes the same run, and locks it until closed.
   *
   * @param settings a record or map, which may nest; a resumed run must have equal ones
   * @param mayChange the settings that may differ on resuming, each a field's name at any depth
   *     ({@code maxUpdate}) or a path to it ({@code schedule.maxUpdate}); new values are stored
   */
  public static RunFolder openForTraining(Path folder, Object settings, Set<String> mayChange) {
    return openForTraining(folder, settings, mayChange, _ -> settings);
  }

  /**
   * As above, but a run that resumes stores what {@code resumed} gives, which may still refuse it.
   */
  public static RunFolder openForTraining(
      Path folder, Object settings, Set<String> mayChange, Function<RunFolder, Object> resumed) {
    var layout = new Layout(folder);
    Settings.of(settings); // What cannot be stored is refused before a folder is made.
    return io(
        layout,
        () -> {
          refuseOtherFiles(layout);
          Files.createDirectories(folder.toAbsolutePath());
          var run = new RunFolder(layout, FolderLock.take(layout));
          try {
            run.adopt(settings, mayChange, resumed);
            return run;
          } catch (IOException | RuntimeException e) {
            run.close();
            throw e;
          }
        });
  }

  /** Opens a run, which may be live or on a read-only disk. It need not be closed. */
  public static RunFolder openReadOnly(Path folder) {
    var layout = new Layout(folder);
    if (!Files.exists(folder)) {
      throw new RunException(folder + ": no such folder");
    }
    if (!layout.holdsRun()) {
      throw new RunException(folder + " is not a run folder: it has no " + Manifest.NAME);
    }
    return new RunFolder(layout, null);
  }

  /** Whether a folder holds a run, finished or not. */
  public static boolean holdsRun(Path folder) {
    return new Layout(folder).holdsRun();
  }

  private static void refuseOtherFiles(Layout layout) throws IOException {
    Path folder = layout.root();
    if (!Files.exists(folder) || layout.holdsRun()) {
      return;
    }
    if (!Files.isDirectory(folder)) {
      throw new RunException(folder + " is a file; a run needs a new or empty folder");
    }
    try (Stream<Path> files = Files.list(folder)) {
      Optional<Path> other =
          files.map(Path::getFileName).filter(f -> !HARMLESS.contains(f.toString())).findAny();
      if (other.isPresent()) {
        throw new RunException(
            "%s holds other files, such as %s; a run needs a new or empty folder"
                .formatted(folder, other.get()));
      }
    }
  }

  private void adopt(Object given, Set<String> mayChange, Function<RunFolder, Object> resumed)
      throws IOException {
    Settings stored = layout.holdsRun() ? readJson(Settings.NAME, Settings.class) : null;
    Optional<String> conflict =
        stored == null ? Optional.empty() : stored.conflictWith(given, mayChange);
    if (conflict.isPresent()) {
      throw new RunException(
          "%s holds another run: %s. Repeat its settings to resume it, or choose another folder"
              .formatted(path(), conflict.get()));
    }
    Settings asked = Settings.of(stored == null ? given : resumed.apply(this));
    store.recover();
    if (!asked.equals(stored)) {
      writeJson(Settings.NAME, asked);
    }
  }

  public Path path() {
    return layout.root();
  }

  /** The run's settings, for a reader that does not know their type. */
  public JsonNode settings() {
    return readJson(Settings.NAME, Settings.class).settings();
  }

  /** The run's settings. Those that {@code type} has no field for are passed over. */
  public <T> T settings(Class<T> type) {
    return settings(type, _ -> {});
  }

  /** The same, after {@code migration} has edited what an earlier release stored. */
  public <T> T settings(Class<T> type, Consumer<JsonNode> migration) {
    JsonNode stored = settings();
    migration.accept(stored);
    try {
      return Json.MAPPER.treeToValue(stored, type);
    } catch (JsonProcessingException e) {
      throw new RunException(
          path().resolve(Settings.NAME)
              + " is damaged, or of another kind of run: "
              + Json.reason(e),
          e);
    }
  }

  /**
   * From now on, takes a stage from the first of these runs that finished it with an equal key. Its
   * files are hard links or copies, so each run still stands alone. The metrics whose phase is the
   * stage's name come along, and so do the working files under that name, such as a state to resume
   * from.
   *
   * @param log is told of each stage that is taken
   */
  public void shareStagesOf(List<Path> runs, Consumer<String> log) {
    siblings = new Siblings(runs.stream().map(run -> openReadOnly(run).layout).toList(), log);
  }

  /**
   * Runs a stage, unless it already ran with an equal key and its outputs are still whole.
   *
   * @param key all that the outputs depend on: values that JSON can hold, the {@link #checksum} of
   *     earlier outputs, and input files, each a {@link Path} that counts by its content alone
   * @return whether the outputs are new to this run
   */
  public boolean stage(String name, List<?> key, Producer producer) {
    String digest = digest(key);
    if (isDone(name, digest)) {
      return false;
    }
    Manifest.Stage last = io(layout, store::manifest).stages().get(name);
    Set<String> outdated = new HashSet<>(last == null ? Set.of() : last.outputs().keySet());
    Set<String> workingFiles = new HashSet<>();
    commit(
        outputs -> {
          Optional<Set<String>> lent = siblings.lend(name, digest, outputs, metrics);
          if (lent.isPresent()) {
            workingFiles.addAll(lent.get());
            names().stream().filter(file -> file.startsWith(name + "/")).forEach(outdated::add);
          } else {
            producer.produce(outputs);
          }
        },
        written -> {
          var made = new TreeMap<>(written);
          made.keySet().removeAll(workingFiles);
          return manifest ->
              manifest
                  .withFiles(Map.of(), outdated)
                  .withStage(name, new Manifest.Stage(digest, made));
        });
    return true;
  }

  /** Whether {@link #stage} would have nothing to do. */
  public boolean isDone(String name, List<?> key) {
    return isDone(name, digest(key));
  }

  private boolean isDone(String name, String digest) {
    Manifest.Stage last = io(layout, store::manifest).stages().get(name);
    return last != null
        && last.key().equals(digest)
        && io(layout, () -> store.holds(last.outputs()));
  }

  private static String digest(List<?> key) {
    List<?> contents =
        key.stream().map(part -> part instanceof Path file ? Checksums.of(file) : part).toList();
    return Checksums.of(Json.tree(contents).toString().getBytes(UTF_8));
  }

  /** Stores or replaces several files in one step, such as weights and their optimiser's state. */
  public void writeAll(Producer producer) {
    commit(producer, _ -> UnaryOperator.identity());
  }

  /** Stores or replaces a file. */
  public void write(String name, FileWriter writer) {
    writeAll(outputs -> writer.write(outputs.file(name)));
  }

  public void writeJson(String name, Object value) {
    writeAll(outputs -> outputs.json(name, value));
  }

  /** Deletes a stored file, if there is one. */
  public void delete(String name) {
    deleteAll(List.of(name));
  }

  /** Deletes stored files in one step. */
  public void deleteAll(List<String> names) {
    commit(_ -> {}, _ -> manifest -> manifest.withFiles(Map.of(), names));
  }

  private void commit(
      Producer producer, Function<Map<String, String>, UnaryOperator<Manifest>> change) {
    var outputs = new Outputs(layout);
    change(
        () -> {
          try {
            producer.produce(outputs);
            Map<String, String> written = outputs.seal();
            store.commit(outputs, written, change.apply(written));
          } catch (UncheckedIOException e) {
            // A producer's bare failure to write is of this folder. Any other has named its place.
            IOException cause = e.getCause();
            if (cause != null
                && cause.getCause() == null
                && cause.toString().equals(e.getMessage())) {
              throw cause;
            }
            throw e;
          } finally {
            outputs.clear();
          }
        });
  }

  /** A checksum of what a folder stores, which every commit changes; empty if it holds no run. */
  public static String version(Path folder) {
    var layout = new Layout(folder);
    return layout.holdsRun() ? Checksums.of(layout.inside(Manifest.NAME)) : "";
  }

  /** The names of the stored files, in order. */
  public List<String> names() {
    return List.copyOf(io(layout, store::manifest).files().keySet());
  }

  public boolean has(String name) {
    return names().contains(name);
  }

  /** The recorded checksum of a stored file, for a later stage's key. The file is not read. */
  public String checksum(String name) {
    return io(layout, () -> store.checksum(name));
  }

  /** Verifies a stored file and reads it. If a live run replaces it meanwhile, reads it again. */
  public <T> T read(String name, FileReader<T> reader) {
    return io(layout, () -> store.read(name, reader));
  }

  public <T> T readJson(String name, Class<T> type) {
    return read(name, file -> Json.read(file, type));
  }

  /** Verifies a stored file and says where it lies. For one that may be replaced, {@link #read}. */
  public Path file(String name) {
    return read(name, file -> file);
  }

  /** Adds a line to {@code metrics.jsonl}, with the fields of a record or map. */
  public void appendMetric(String phase, long update, Object values) {
    change(() -> metrics.append(phase, update, values));
  }

  /** Drops a phase's metrics past the update that it resumes from, as they will be made again. */
  public void truncateMetrics(String phase, long lastUpdate) {
    change(() -> metrics.truncate(phase, lastUpdate));
  }

  public List<Metric> metrics() {
    return io(layout, metrics::read);
  }

  @Override
  public void close() {
    if (lock != null && lock.isHeld()) {
      change(lock::close);
    }
  }

  private interface Query<T> {
    T get() throws IOException;
  }

  private interface Change {
    void make() throws IOException;
  }

  private void change(Change change) {
    if (lock == null || !lock.isHeld()) {
      throw new IllegalStateException(path() + " is not open for training");
    }
    io(
        layout,
        () -> {
          change.make();
          return change;
        });
  }

  private static <T> T io(Layout layout, Query<T> query) {
    try {
      return query.get();
    } catch (FileSystemException e) {
      throw new UncheckedIOException(e);
    } catch (IOException e) {
      // "No space left on device" does not say where.
      throw new UncheckedIOException(new IOException(layout.root() + ": " + e.getMessage(), e));
    }
  }
}
