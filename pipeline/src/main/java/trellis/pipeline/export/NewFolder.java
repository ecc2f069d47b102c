package trellis.pipeline.export;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import trellis.runs.RunException;
import trellis.text.Claim;
import trellis.text.Disk;

/**
 * A new or empty folder for a model, which is filled whole or not at all. The model is written as a
 * hidden draft. For a new folder the draft lies beside it, and is renamed. A folder that exists may
 * be a mount point, which cannot be renamed over, so the draft lies in it, and its files move up.
 */
public final class NewFolder {
  /** Writes a model's files. */
  public interface Contents {
    void writeTo(Path folder) throws IOException;
  }

  private static final String DRAFT = ".unfinished-export";

  /** The files by which a folder is known to hold a model, and which therefore move last. */
  private static final Set<String> MARKS = Set.of("manifest.json", "config.json");

  private NewFolder() {}

  /** Of two calls at once, one is refused. */
  public static void fill(Path folder, Contents contents) throws IOException {
    boolean exists = Files.exists(folder);
    if (exists) {
      requireEmpty(folder);
    }
    Path whole = folder.toAbsolutePath().normalize();
    Path draft =
        exists ? whole.resolve(DRAFT) : whole.resolveSibling("." + whole.getFileName() + DRAFT);
    Files.createDirectories(Objects.requireNonNull(draft.getParent()));
    try (Claim claim =
        Claim.tryTake(draft)
            .orElseThrow(() -> new RunException(folder + " is being written by another export"))) {
      if (Files.exists(folder)) {
        requireEmpty(folder); // Another may have finished meanwhile.
      }
      contents.writeTo(Files.createDirectory(draft));
      flush(draft);
      claim.publish(
          () -> {
            if (Files.exists(folder)) {
              requireEmpty(folder);
              moveFiles(draft, whole);
            } else {
              Files.move(draft, whole, ATOMIC_MOVE);
            }
          });
    } catch (IOException e) {
      throw Disk.failure(folder, e);
    } catch (UncheckedIOException e) {
      // The user never heard of the draft.
      String cause = String.valueOf(Objects.requireNonNullElse(e.getCause(), e).getMessage());
      throw new UncheckedIOException(
          new IOException(cause.replace(draft.toString(), folder.toString()), e));
    }
  }

  private static void requireEmpty(Path folder) throws IOException {
    if (!Files.isDirectory(folder)
        || entries(folder).stream().anyMatch(file -> !name(file).startsWith(DRAFT))) {
      throw new RunException(folder + " is not empty; a model needs a new or empty folder");
    }
  }

  /** Or else a power cut could leave the names without their data. */
  private static void flush(Path draft) throws IOException {
    try (Stream<Path> files = Files.walk(draft)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        try (FileChannel channel = FileChannel.open(file, WRITE)) {
          channel.force(false);
        }
      }
    }
  }

  private static void moveFiles(Path draft, Path folder) throws IOException {
    Comparator<Path> marksLast = Comparator.comparing(file -> MARKS.contains(name(file)));
    for (Path file : entries(draft).stream().sorted(marksLast).toList()) {
      Files.move(file, folder.resolve(name(file)));
    }
  }

  private static List<Path> entries(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.toList();
    }
  }

  private static String name(Path file) {
    return String.valueOf(file.getFileName());
  }
}
