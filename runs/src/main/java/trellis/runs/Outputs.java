package trellis.runs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/** Files being written for a run folder. They enter it together, or not at all. */
public final class Outputs {
  private final Layout layout;
  private final String draftId = UUID.randomUUID().toString();
  private final Map<String, Path> drafts = new TreeMap<>();

  private final List<Path> scratch = new ArrayList<>();

  Outputs(Layout layout) {
    this.layout = layout;
  }

  /**
   * Where to write what will be stored as {@code name}: letters, digits and {@code _.-}, with
   * {@code /} for subfolders. The file does not exist yet.
   */
  public synchronized Path file(String name) {
    layout.stored(name);
    return drafts.computeIfAbsent(name, _ -> layout.staged(draftId, name));
  }

  /** Writes a record, map or list as JSON, for {@link RunFolder#readJson}. */
  public void json(String name, Object value) throws IOException {
    Json.MAPPER.writerWithDefaultPrettyPrinter().writeValue(file(name).toFile(), value);
  }

  /** A new folder beside the run's files, which is deleted when the writing ends. */
  public synchronized Path scratchFolder() throws IOException {
    scratch.add(Files.createDirectory(layout.staged(draftId, "scratch" + scratch.size())));
    return scratch.getLast();
  }

  /** Makes the drafts durable, and returns their checksums by name. */
  synchronized Map<String, String> seal() throws IOException {
    Map<String, String> checksums = new TreeMap<>();
    for (var draft : drafts.entrySet()) {
      String checksum = Checksums.of(draft.getValue());
      Layout.sync(draft.getValue());
      checksums.put(draft.getKey(), checksum);
    }
    return checksums;
  }

  synchronized void clear() throws IOException {
    for (Path draft : drafts.values()) {
      Files.deleteIfExists(draft);
    }
    drafts.clear();
    for (Path folder : scratch) {
      Layout.deleteTree(folder);
    }
    scratch.clear();
  }
}
