package trellis.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.Corrections;
import trellis.text.Disk;
import trellis.text.InputException;
import trellis.text.JsonPair;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.PairFile.Pair;

/**
 * The file in which a server keeps its corrections, a line of JSON for each. It only grows, so a
 * crash can spoil no more than a last line that was never acknowledged. Thread-safe.
 */
public final class CorrectionLog implements AutoCloseable {
  private static final String LINE_START = "{\"source_lang\":";
  private static final int MAX_BYTES = 1 << 30;

  private final Path path;

  /** Not a channel, which would close if a request's thread were interrupted. */
  private final RandomAccessFile file;

  private final Object identity;
  private final List<JsonPair> earlier = new ArrayList<>();
  private long length;

  private CorrectionLog(Path path, RandomAccessFile file) throws IOException {
    this.path = path;
    this.file = file;
    identity = identity();
    if (!lock()) {
      throw new InputException(path + ": another server learns into this file");
    }
    if (file.length() > MAX_BYTES) {
      throw new InputException(path + ": is over the limit of 1 GiB");
    }
    byte[] bytes = new byte[(int) file.length()];
    file.readFully(bytes);
    int whole = bytes.length;
    while (whole > 0 && bytes[whole - 1] != '\n') {
      whole--;
    }
    length = isTorn(new String(bytes, whole, bytes.length - whole, UTF_8)) ? whole : bytes.length;
    // Only a file that has been read as corrections is ever changed.
    read(bytes);
    file.setLength(length);
    if (length > whole) {
      write("\n");
    }
  }

  /** Opens a file, or makes one that only its owner can read. */
  public static CorrectionLog open(Path path) {
    try {
      if (Files.notExists(path)) {
        Files.createFile(
            path,
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        try (FileChannel folder = FileChannel.open(path.toAbsolutePath().resolveSibling(""))) {
          folder.force(/* metaData= */ true);
        }
      }
      if (!Files.isRegularFile(path)) {
        throw new InputException(path + ": is not a file");
      }
      var file = new RandomAccessFile(path.toFile(), "rw");
      try {
        return new CorrectionLog(path, file);
      } catch (IOException | RuntimeException e) {
        file.close();
        throw e;
      }
    } catch (IOException e) {
      throw Disk.failure(path, e);
    }
  }

  private boolean lock() throws IOException {
    try {
      return file.getChannel().tryLock() != null;
    } catch (OverlappingFileLockException heldByThisProcess) {
      return false;
    }
  }

  private Object identity() throws IOException {
    return Objects.requireNonNullElse(
        Files.readAttributes(path, BasicFileAttributes.class).fileKey(), "");
  }

  /** Whether a last line with no ending is the start of one of ours, and no whole one. */
  private static boolean isTorn(String tail) {
    if (!LINE_START.startsWith(tail) && !tail.startsWith(LINE_START) && !tail.startsWith("\0")) {
      return false;
    }
    try (LineReader none = LineReader.of(new ByteArrayInputStream(new byte[0]), "")) {
      JsonPair.parse(tail, none);
      return false;
    } catch (InputException cutShort) {
      return true;
    }
  }

  private void read(byte[] bytes) {
    // A line could not be added to a file that is compressed or in UTF-16.
    if (length > 0
        && !new String(bytes, 0, (int) Math.min(length, 64), UTF_8)
            .matches("(?s)\uFEFF?\\s*(\\{[^\\x00]*)?")) {
      throw new InputException(path + ": holds no corrections; --learn needs a file of its own");
    }
    try (LineReader lines =
        LineReader.of(new ByteArrayInputStream(bytes, 0, (int) length), path.toString())) {
      lines
          .lines()
          .filter(line -> !Lines.isBlank(line))
          .forEach(line -> earlier.add(JsonPair.parse(line, lines)));
    }
  }

  /** A memory that starts with what the file held for a model's languages. */
  public Corrections memoryFor(Languages languages) {
    return new Corrections(
        languages,
        earlier.stream()
            .filter(pair -> pair.fits(languages.source(), languages.target()))
            .map(CorrectionLog::stored)
            .toList());
  }

  private static Pair stored(JsonPair pair) {
    return new Pair(pair.source(), pair.target(), 0).in(pair.context());
  }

  /** Returns once the correction is on the disk, and then in the memory. */
  synchronized void add(JsonPair correction, Corrections memory) throws IOException {
    String line = correction.toLine();
    if (!LineReader.fits(line)) {
      throw new InputException("a correction may have at most 300,000 characters");
    }
    if (!identity().equals(identity) || file.length() != length) {
      throw new IOException("another program has changed the file; restart the server");
    }
    write(line + "\n");
    memory.add(stored(correction));
  }

  private void write(String text) throws IOException {
    byte[] bytes = text.getBytes(UTF_8);
    try {
      file.seek(length);
      file.write(bytes);
      file.getFD().sync();
    } catch (IOException e) {
      file.setLength(length);
      throw e;
    }
    length += bytes.length;
  }

  @Override
  public synchronized void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw Disk.failure(path, e);
    }
  }
}
