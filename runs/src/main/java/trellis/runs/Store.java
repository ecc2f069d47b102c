package trellis.runs;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Switches files and their checksums together.
 *
 * <p>A new version waits in the staging folder, named by its checksum. Replacing the manifest
 * commits it, and it then moves over the old one. Whenever a process dies, the version that the
 * manifest names is in one of those two places, and readers look in both.
 */
final class Store {
  private final Layout layout;

  Store(Layout layout) {
    this.layout = layout;
  }

  /** Read afresh each time, since a live run may be changing the folder. */
  Manifest manifest() throws IOException {
    return layout.holdsRun() ? Manifest.read(layout.inside(Manifest.NAME)) : Manifest.EMPTY;
  }

  /** Finishes a commit that was cut short, and drops drafts that were never committed. */
  void recover() throws IOException {
    Path staging = Files.createDirectories(layout.inside(Layout.STAGING));
    settle(manifest().files());
    try (Stream<Path> leftovers = Files.list(staging)) {
      for (Path leftover : leftovers.toList()) {
        Layout.deleteTree(leftover);
      }
    }
  }

  /** Moves in the {@code written} files of {@code outputs}, and deletes those no longer listed. */
  synchronized void commit(
      Outputs outputs, Map<String, String> written, UnaryOperator<Manifest> change)
      throws IOException {
    for (var file : written.entrySet()) {
      String name = file.getKey();
      Files.createDirectories(layout.stored(name).getParent());
      Files.move(outputs.file(name), layout.staged(file.getValue(), name), ATOMIC_MOVE);
    }
    Layout.sync(layout.inside(Layout.STAGING));
    Manifest before = manifest();
    Manifest after = change.apply(before).withFiles(written, List.of());
    layout.replace(Manifest.NAME, after.toBytes());
    settle(written);
    for (String name : before.namesMissingFrom(after)) {
      Files.deleteIfExists(layout.stored(name));
    }
  }

  private void settle(Map<String, String> checksums) throws IOException {
    for (var file : checksums.entrySet()) {
      Path place = layout.stored(file.getKey());
      Path staged = layout.staged(file.getValue(), file.getKey());
      if (Files.exists(staged)) {
        Files.createDirectories(place.getParent());
        Files.move(staged, place, ATOMIC_MOVE);
        Files.deleteIfExists(staged); // Renaming leaves it, if both are links to one file.
        Layout.sync(place.resolveSibling("."));
      }
    }
  }

  String checksum(String name) throws IOException {
    String checksum = manifest().files().get(name);
    if (checksum == null) {
      throw new RunException(layout.root() + " holds no " + name + "; has its training finished?");
    }
    return checksum;
  }

  /** Verifies and reads a file, again if a live run replaced it meanwhile. */
  <T> T read(String name, RunFolder.FileReader<T> reader) throws IOException {
    while (true) {
      String checksum = checksum(name);
      Path file = locate(name, checksum);
      try {
        if (!Files.exists(file)) {
          throw new RunException(file + " is missing from its run folder");
        }
        if (!Checksums.of(file).equals(checksum)) {
          throw new RunException(file + " is damaged or was changed: its checksum does not match");
        }
        T value = reader.read(file);
        if (checksum.equals(checksum(name))) {
          return value;
        }
      } catch (IOException | RuntimeException e) {
        if (checksum.equals(checksum(name)) && file.equals(locate(name, checksum))) {
          throw e;
        }
      }
    }
  }

  /** Whether each of these files is stored, and whole, with this checksum. */
  boolean holds(Map<String, String> checksums) throws IOException {
    if (!manifest().files().entrySet().containsAll(checksums.entrySet())) {
      return false;
    }
    return checksums.entrySet().stream()
        .allMatch(
            expected -> {
              Path file = locate(expected.getKey(), expected.getValue());
              return Files.exists(file) && Checksums.of(file).equals(expected.getValue());
            });
  }

  private Path locate(String name, String checksum) {
    Path place = layout.stored(name);
    Path staged = layout.staged(checksum, name);
    return Files.exists(staged) ? staged : place;
  }
}
