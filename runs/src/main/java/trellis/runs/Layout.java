package trellis.runs;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Comparator;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Where things lie in a run folder. No path that it hands out leaves the folder. */
record Layout(Path root) {
  static final String LOCK = ".lock";
  static final String STAGING = ".staging";
  static final String METRICS = "metrics.jsonl";

  private static final Pattern STORED_NAME = Pattern.compile("\\w[\\w.-]*(/\\w[\\w.-]*){0,7}");
  private static final Set<String> RESERVED = Set.of(Manifest.NAME, METRICS);

  /** The place of a stored file. The name may come from a stranger's manifest. */
  Path stored(String name) {
    if (!STORED_NAME.matcher(name).matches() || RESERVED.contains(name)) {
      throw new RunException(root + ": '" + name + "' is no name for a file in a run folder");
    }
    return inside(name);
  }

  /** A place for a version of a stored file that is not yet in its own. The extension is kept. */
  Path staged(String version, String name) {
    return inside(STAGING + "/" + (version + "-" + name).replace('/', '+'));
  }

  Path inside(String relative) {
    Path path = root;
    for (Path part : root.getFileSystem().getPath(relative)) {
      path = path.resolve(part);
      if (Files.isSymbolicLink(path)) {
        throw new RunException(path + " is a symbolic link; a run folder holds only its own files");
      }
      // Opening a pipe would wait for ever.
      if (isSpecial(path)) {
        throw new RunException(
            path + " is a pipe or a device; a run folder holds only plain files");
      }
    }
    return path;
  }

  private static boolean isSpecial(Path path) {
    try {
      return Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS).isOther();
    } catch (IOException absent) {
      return false;
    }
  }

  /** The bytes of one of the folder's text files, which is read whole. */
  static byte[] readAtMost(Path file, int mebibytes) throws IOException {
    if (Files.size(file) > (long) mebibytes << 20) {
      throw new RunException(file + " is over the limit of " + mebibytes + " MiB");
    }
    return Files.readAllBytes(file);
  }

  boolean holdsRun() {
    return Files.exists(root.resolve(Manifest.NAME), NOFOLLOW_LINKS);
  }

  /** Replaces one of the folder's own small files, whole or not at all. */
  void replace(String name, byte[] bytes) throws IOException {
    Path draft = Files.write(staged("next", name), bytes);
    sync(draft);
    Files.move(draft, inside(name), ATOMIC_MOVE);
    sync(root);
  }

  /** Deletes a file, or a folder with all that it holds. No link is followed. */
  static void deleteTree(Path top) throws IOException {
    try (Stream<Path> all = Files.walk(top)) {
      for (Path path : all.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    }
  }

  /** Waits until a file's bytes, or a folder's names, would outlast a power cut. */
  static void sync(Path path) throws IOException {
    try (FileChannel channel = FileChannel.open(path)) {
      channel.force(true);
    }
  }
}
