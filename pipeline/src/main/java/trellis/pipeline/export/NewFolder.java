package trellis.pipeline.export;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;
import trellis.runs.RunException;
import trellis.text.Disk;

/** A new or empty folder for a model, which is filled whole or not at all. */
public final class NewFolder {
  /** Writes a model's files. */
  public interface Contents {
    void writeTo(Path folder) throws IOException;
  }

  private NewFolder() {}

  /** It writes in place, since a folder may be a mount point, which cannot be renamed over. */
  public static void fill(Path folder, Contents contents) throws IOException {
    require(folder);
    Files.createDirectories(folder);
    try {
      contents.writeTo(folder);
    } catch (IOException e) {
      empty(folder);
      throw Disk.failure(folder, e);
    } catch (RuntimeException e) {
      empty(folder);
      throw e;
    }
  }

  static void require(Path folder) throws IOException {
    if (Files.exists(folder) && !isEmptyFolder(folder)) {
      throw new RunException(folder + " is not empty; a model needs a new or empty folder");
    }
  }

  private static boolean isEmptyFolder(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      return false;
    }
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.findAny().isEmpty();
    }
  }

  static void empty(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.skip(1).sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    }
  }
}
