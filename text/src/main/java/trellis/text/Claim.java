package trellis.text;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.io.file.PathUtils;
import org.apache.commons.io.function.IORunnable;

/**
 * The sole right to write a draft, which is a file or a folder that is moved into place once it is
 * whole. What is left of the draft goes when the claim is closed, or when a signal ends the
 * process. What a killed process leaves goes when the next one takes the claim.
 */
public final class Claim implements Closeable {
  // POSIX locks belong to the process, and closing any channel to the file drops them.
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  private final Path draft;
  private final Path lockFile;
  private final FileChannel lock;
  private final Thread onSignal = new Thread(this::abandon);

  private Claim(Path draft, Path lockFile, FileChannel lock) {
    this.draft = draft;
    this.lockFile = lockFile;
    this.lock = lock;
  }

  /** Empty if another has it. The draft's folder must exist, and the draft then does not. */
  public static Optional<Claim> tryTake(Path draft) throws IOException {
    Path folder = draft.toAbsolutePath().resolveSibling(".").toRealPath();
    Path lockFile = folder.resolve(draft.getFileName() + ".lock");
    if (!HELD.add(lockFile)) {
      return Optional.empty();
    }
    FileChannel channel = null;
    Claim claim = null;
    try {
      FileChannel.open(lockFile, CREATE, WRITE, LinkOption.NOFOLLOW_LINKS).close();
      Object before = identity(lockFile);
      channel = FileChannel.open(lockFile, WRITE, LinkOption.NOFOLLOW_LINKS);
      // A holder deletes the file as it lets go, so the one that is locked may have been replaced.
      if (channel.tryLock() != null && Objects.equals(before, identity(lockFile))) {
        delete(draft);
        claim = new Claim(draft, lockFile, channel);
        Runtime.getRuntime().addShutdownHook(claim.onSignal);
      }
    } catch (NoSuchFileException letGoMeanwhile) {
      // The caller tries again, or is refused.
    } finally {
      if (claim == null) {
        if (channel != null) {
          channel.close();
        }
        HELD.remove(lockFile);
      }
    }
    return Optional.ofNullable(claim);
  }

  private static Object identity(Path file) throws IOException {
    return Objects.requireNonNullElse(
        Files.readAttributes(file, BasicFileAttributes.class).fileKey(), file);
  }

  /** Runs the moves that publish the draft. A signal waits for them. */
  public synchronized void publish(IORunnable moves) throws IOException {
    if (!lock.isOpen()) {
      throw new IOException("it was interrupted");
    }
    moves.run();
  }

  @Override
  public void close() throws IOException {
    try {
      Runtime.getRuntime().removeShutdownHook(onSignal);
    } catch (IllegalStateException exiting) {
      // The hook is running, and releases the claim too.
    }
    release();
  }

  private void abandon() {
    try {
      release();
    } catch (IOException e) {
      // The writer was still adding to the draft. The next claim clears it.
    }
  }

  private synchronized void release() throws IOException {
    if (lock.isOpen()) {
      try (lock) {
        delete(draft);
        Files.deleteIfExists(lockFile);
      } finally {
        HELD.remove(lockFile);
      }
    }
  }

  private static void delete(Path draft) throws IOException {
    if (Files.isDirectory(draft, LinkOption.NOFOLLOW_LINKS)) {
      PathUtils.deleteDirectory(draft);
    }
    Files.deleteIfExists(draft);
  }
}
