package trellis.pipeline.corpus;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.runs.Checksums;
import trellis.runs.RunFolder;
import trellis.text.InputException;

/** A user's file, which a run knows by its checksum, and which must not change while it is read. */
public final class InputFile {
  /** Any write changes one of these, even one that is undone, or that puts the old date back. */
  private static final String STAMP = "unix:size,lastModifiedTime,ctime,ino";

  private final Path path;
  private @Nullable String checksum;
  private Map<String, Object> stamp = Map.of();

  public InputFile(Path path) {
    this.path = path;
  }

  public static @Nullable InputFile ofNullable(@Nullable Path path) {
    return path == null ? null : new InputFile(path);
  }

  public Path path() {
    return path;
  }

  /** Of the file as it was at the first call. A pipe is refused, since reading would use it up. */
  public synchronized String checksum() {
    if (checksum == null) {
      stamp = stampNow();
      checksum = Checksums.of(path);
      requireUntouched();
    }
    return checksum;
  }

  /** Lets a new run take the file as it is then, though it has changed since the last. */
  public synchronized void forgetChecksum() {
    checksum = null;
  }

  /** A producer that stores nothing unless the files had their checksums all the while it ran. */
  public static RunFolder.Producer reading(List<InputFile> files, RunFolder.Producer producer) {
    return outputs -> {
      files.forEach(InputFile::requireSameContents);
      try {
        producer.produce(outputs);
      } catch (InputException fault) {
        files.forEach(InputFile::requireUntouched); // A half-written file is the better clue.
        throw fault;
      }
      files.forEach(InputFile::requireUntouched);
    };
  }

  /** Refuses a source that is given as its own translation, under any name. */
  void requireOtherThan(InputFile translation) {
    try {
      if (Files.isSameFile(path, translation.path)) {
        throw new InputException(
            path
                + " is given for both sides; name a source and its translation, or a TSV or TMX"
                + " file once");
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private synchronized void requireSameContents() {
    String known = checksum();
    Map<String, Object> now = stampNow();
    if (!now.equals(stamp) && !Checksums.of(path).equals(known)) {
      throw changed();
    }
    stamp = now;
  }

  private synchronized void requireUntouched() {
    if (!stampNow().equals(stamp)) {
      throw changed();
    }
  }

  private InputException changed() {
    return new InputException(
        path
            + " changed while the run was using it; nothing was stored from it. Repeat the command"
            + " to resume");
  }

  private Map<String, Object> stampNow() {
    try {
      return Files.readAttributes(path, STAMP);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public String toString() {
    return path.toString();
  }
}
