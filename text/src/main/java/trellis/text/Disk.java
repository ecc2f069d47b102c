package trellis.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.UUID;

/** Writes that a full disk must not spoil, and failures that say which disk is full. */
public final class Disk {
  /** Writes a file's bytes. */
  public interface Content {
    void write(OutputStream out) throws IOException;
  }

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
    replace(file, out -> out.write(text.toString().getBytes(UTF_8)));
  }

  /** The same for what {@code content} writes. If that throws, nothing is written. */
  public static void replace(Path file, Content content) {
    try {
      if (Files.exists(file) && !Files.isRegularFile(file)) {
        write(file, content); // A pipe or a device holds nothing to lose.
        return;
      }
      Path place = Files.exists(file) ? file.toRealPath() : file;
      Path draft = place.resolveSibling("." + UUID.randomUUID() + ".part");
      draft.toFile().deleteOnExit(); // Ctrl-C runs no finally block.
      try {
        if (Files.exists(place)) {
          // The draft must be no more open to others than the file is.
          Files.createFile(
              draft, PosixFilePermissions.asFileAttribute(Files.getPosixFilePermissions(place)));
        }
        write(draft, content);
        try (var written = FileChannel.open(draft, StandardOpenOption.WRITE)) {
          written.force(true);
        }
        Files.move(draft, place, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
      }
    } catch (IOException e) {
      throw failure(file, e);
    }
  }

  private static void write(Path file, Content content) throws IOException {
    try (var out = new BufferedOutputStream(Files.newOutputStream(file), 1 << 16)) {
      content.write(out);
    }
  }
}
