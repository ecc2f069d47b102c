package trellis.text;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.UUID;

/** Writes that a full disk must not spoil, and failures that say which disk is full. */
public final class Disk {
  private Disk() {}

  /** A failure that names its place, as "No space left on device" does not. */
  public static UncheckedIOException failure(Path place, IOException cause) {
    return new UncheckedIOException(
        cause instanceof FileSystemException
            ? cause
            : new IOException(place + ": " + cause.getMessage(), cause));
  }

  /** Writes a file whole, or leaves an earlier one as it was. A link is written through. */
  public static void replace(Path file, CharSequence text) {
    try {
      if (Files.exists(file) && !Files.isRegularFile(file)) {
        Files.writeString(file, text); // A pipe or a device holds nothing to lose.
        return;
      }
      Path place = Files.exists(file) ? file.toRealPath() : file;
      Path draft = place.resolveSibling("." + UUID.randomUUID() + ".part");
      try {
        if (Files.exists(place)) {
          // The draft must be no more open to others than the file is.
          Files.createFile(
              draft, PosixFilePermissions.asFileAttribute(Files.getPosixFilePermissions(place)));
        }
        Files.writeString(
            draft,
            text,
            StandardOpenOption.CREATE,
            StandardOpenOption.WRITE,
            StandardOpenOption.SYNC);
        Files.move(draft, place, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
      }
    } catch (IOException e) {
      throw failure(file, e);
    }
  }
}
