package trellis.kernels.packing;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Names the contents of a mapped file by their SHA-256. That is computed once, and remembered for
 * as long as the file system says that the file has not changed.
 */
public final class FileContents {
  /** A second write within the same tick of the file system's clock would leave the same times. */
  private static final Duration SETTLED = Duration.ofSeconds(2);

  private final Path file;
  private final Optional<String> stamp;
  private @Nullable String digest;

  /** Call it before the file is opened. */
  public FileContents(Path file) {
    this.file = file;
    stamp = stampOf(file);
  }

  /** Nothing if the file has changed since shortly before it was opened, or may have. */
  public synchronized Optional<String> id(MemorySegment mapped) {
    if (stamp.isEmpty() || !stamp.equals(stampOf(file))) {
      return Optional.empty();
    }
    if (digest == null) {
      digest = WeightCache.USERS.digest(stamp.get(), mapped);
    }
    return Optional.of(digest);
  }

  /** Unlike the time of modification, a program cannot set the time of change. */
  private static Optional<String> stampOf(Path file) {
    try {
      Map<String, Object> facts =
          Files.readAttributes(file, "unix:dev,ino,size,lastModifiedTime,ctime");
      return facts.get("ctime") instanceof FileTime changed
              && changed.toInstant().plus(SETTLED).isBefore(Instant.now())
          ? Optional.of(file.toRealPath() + " " + new TreeMap<>(facts))
          : Optional.empty();
    } catch (IOException | UnsupportedOperationException unknown) {
      return Optional.empty();
    }
  }
}
