package trellis.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;

/**
 * Reads lines of strict UTF-8. Only LF ends a line, so that parallel files stay aligned. The CR of
 * a CRLF is dropped, and so is a byte-order mark at the start of any line, where {@code cat} leaves
 * it. Bad input raises {@link InputException}.
 */
public final class LineReader implements AutoCloseable {
  /** The longest line that is read. */
  public static final int MAX_LINE_BYTES = 1 << 20;

  private static final int CHUNK = 1 << 16;

  private final InputStream in;
  private final String name;
  private final boolean mayBlock;
  private byte[] buffer = new byte[CHUNK];
  // The next line starts at start, and has no LF before scanned. Data ends at end.
  private int start;
  private int scanned;
  private int end;
  private boolean exhausted;
  private long lineNumber;
  private boolean dropsMarks = true;
  private boolean firstLineHoldsCr;
  private @Nullable InputException postponed;

  private LineReader(InputStream in, String name, boolean mayBlock) {
    this.in = in;
    this.name = name;
    this.mayBlock = mayBlock;
  }

  /** Opens a file, and decompresses it if its name ends in {@code .gz}. */
  public static LineReader open(Path file) {
    String name = file.toString();
    if (Files.isDirectory(file)) {
      throw new InputException(name + ": is a folder, not a file");
    }
    try {
      InputStream in = Files.newInputStream(file);
      boolean gzipped = name.toLowerCase(Locale.ROOT).endsWith(".gz");
      return new LineReader(gzipped ? gunzip(in) : in, name, !Files.isRegularFile(file));
    } catch (IOException e) {
      throw failure(name, e);
    }
  }

  /** Reads a stream, which messages call {@code name}. Closing the reader closes the stream. */
  public static LineReader of(InputStream in, String name) {
    return new LineReader(in, name, true);
  }

  /** Whether a line that is about to be written can surely be read again. */
  public static boolean fits(String line) {
    return line.length() <= MAX_LINE_BYTES / 3;
  }

  /** From here on, takes U+FEFF for text: in a file of tokens, one may start with it. */
  public LineReader verbatim() {
    dropsMarks = false;
    return this;
  }

  /** The next line without its ending, or null after the last. */
  public @Nullable String next() {
    if (postponed != null) {
      throw postponed;
    }
    while (!hasLineFeed() && !exhausted && !tooLong()) {
      fill();
    }
    int from = dropsMarks && startsWithByteOrderMark() ? start + 3 : start;
    if (from == end) {
      return null;
    }
    lineNumber++;
    int to = scanned > from && buffer[scanned - 1] == '\r' ? scanned - 1 : scanned;
    if (to - from > MAX_LINE_BYTES) {
      throw error("longer than the limit of 1 MiB; put one sentence on each line, ended by LF");
    }
    start = Math.min(scanned + 1, end);
    scanned = start;
    String line = decode(from, to);
    firstLineHoldsCr = lineNumber == 1 && line.indexOf('\r') >= 0;
    return line;
  }

  /**
   * Up to {@code most} lines, and none after the last. It waits for one only, so that a typed line
   * can be answered at once. The lines before a faulty one are returned, and the next read throws.
   */
  public List<String> nextBatch(int most) {
    List<String> batch = new ArrayList<>();
    try {
      for (String line = next(); line != null; line = next()) {
        batch.add(line);
        if (batch.size() >= most || !ready()) {
          break;
        }
      }
    } catch (InputException fault) {
      if (batch.isEmpty()) {
        throw fault;
      }
      postponed = fault;
    }
    return batch;
  }

  /** The lines that remain, read as they are wanted. */
  public Stream<String> lines() {
    return Stream.generate(this::next).takeWhile(Objects::nonNull);
  }

  /** Whether a whole further line can be had without blocking. False after the last line. */
  public boolean ready() {
    try {
      while (!hasLineFeed() && !exhausted && !tooLong()) {
        if (mayBlock && in.available() <= 0) {
          return false;
        }
        fill();
      }
      return start < end;
    } catch (IOException e) {
      throw failure(name, e);
    }
  }

  /** The number of the line last returned, counted from 1; 0 before the first. */
  public long lineNumber() {
    return lineNumber;
  }

  /** What messages call this file or stream. */
  public String name() {
    return name;
  }

  /** An exception that blames the line last returned. */
  public InputException error(String problem) {
    String clue = " (the line holds a carriage return, and only LF ends one)";
    return new InputException(
        name, Math.max(1, lineNumber), firstLineHoldsCr ? problem + clue : problem);
  }

  @Override
  public void close() {
    try {
      in.close();
    } catch (IOException e) {
      throw failure(name, e);
    }
  }

  private boolean hasLineFeed() {
    byte[] bytes = buffer;
    int at = scanned;
    while (at < end && bytes[at] != '\n') {
      at++;
    }
    scanned = at;
    return at < end;
  }

  /** Leaves room for a byte-order mark and a CR, which do not count. */
  private boolean tooLong() {
    return scanned - start > MAX_LINE_BYTES + 4;
  }

  private boolean startsWithByteOrderMark() {
    return scanned - start >= 3
        && buffer[start] == (byte) 0xEF
        && buffer[start + 1] == (byte) 0xBB
        && buffer[start + 2] == (byte) 0xBF;
  }

  private void fill() {
    if (start > 0) {
      System.arraycopy(buffer, start, buffer, 0, end - start);
      scanned -= start;
      end -= start;
      start = 0;
    } else if (end == buffer.length) {
      buffer = Arrays.copyOf(buffer, 2 * end);
    }
    try {
      int count = in.read(buffer, end, buffer.length - end);
      exhausted = count < 0;
      end += Math.max(count, 0);
    } catch (IOException e) {
      throw failure(name, e);
    }
  }

  private String decode(int from, int to) {
    // String's constructor is the fast decoder, and leaves U+FFFD wherever the strict one objects.
    String line = new String(buffer, from, to - from, UTF_8);
    if (line.indexOf(0xFFFD) < 0) {
      return line;
    }
    ByteBuffer bytes = ByteBuffer.wrap(buffer, from, to - from);
    try {
      return UTF_8.newDecoder().decode(bytes).toString();
    } catch (CharacterCodingException e) {
      int column = bytes.position() - from + 1;
      throw error("byte " + column + " is not valid UTF-8; save the text as UTF-8");
    }
  }

  private static InputStream gunzip(InputStream in) throws IOException {
    try {
      return new GZIPInputStream(in, CHUNK);
    } catch (IOException e) {
      in.close();
      throw e;
    }
  }

  private static RuntimeException failure(String name, IOException cause) {
    return switch (cause) {
      case NoSuchFileException _ -> new InputException(name + ": no such file");
      case AccessDeniedException _ -> new InputException(name + ": permission denied");
      case ZipException _ -> new InputException(name + ": not a gzip file, or a damaged one");
      case EOFException _ -> new InputException(name + ": the gzip data is cut short");
      default -> new UncheckedIOException(name + ": " + cause.getMessage(), cause);
    };
  }
}
