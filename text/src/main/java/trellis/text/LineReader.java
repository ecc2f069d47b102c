package trellis.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads lines of strict UTF-8, or of UTF-16 with a byte-order mark, compressed or not. In a text
 * that has LF, only LF ends a line, so that parallel files stay aligned; in any other, CR does. The
 * CR of a CRLF is dropped, and so is a byte-order mark at the start of any line, where {@code cat}
 * leaves it. Bad input, PO and XML included, raises {@link InputException}.
 */
public final class LineReader implements AutoCloseable {
  /** The longest line that is read. */
  public static final int MAX_LINE_BYTES = 1 << 20;

  private static final int CHUNK = 1 << 16;

  private final TextBytes in;
  private byte[] buffer = new byte[CHUNK];
  // The next line starts at start, and has no ending before scanned. Data ends at end.
  private int start;
  private int scanned;
  private int end;
  private boolean exhausted;
  private long lineNumber;
  private byte ending = '\n';
  private boolean formatIsOpen = true;
  private boolean dropsMarks = true;
  private boolean firstLineHoldsCr;
  private @Nullable InputException postponed;

  LineReader(TextBytes in) {
    this.in = in;
  }

  public static LineReader open(Path file) {
    return new LineReader(TextBytes.open(file));
  }

  /** Reads a stream, which messages call {@code name}. Closing the reader closes the stream. */
  public static LineReader of(InputStream in, String name) {
    return new LineReader(new TextBytes(in, name, /* mayPause= */ true));
  }

  /** Whether a line that is about to be written can surely be read again. */
  public static boolean fits(String line) {
    return line.length() <= MAX_LINE_BYTES / 3;
  }

  /** From here on, takes all for text: in a file of tokens, one may start with U+FEFF. */
  public LineReader verbatim() {
    dropsMarks = false;
    formatIsOpen = false;
    return this;
  }

  /** The next line without its ending, or null after the last. */
  public @Nullable String next() {
    if (postponed != null) {
      throw postponed;
    }
    while (!hasEnding() && !exhausted && !tooLong()) {
      fill();
    }
    if (lineNumber == 0 && scanned == end) { // No LF is in reach.
      ending = '\r';
      scanned = start;
      hasEnding();
    }
    int from = dropsMarks && startsWithByteOrderMark() ? start + 3 : start;
    if (from == end) {
      return null;
    }
    lineNumber++;
    int to = scanned > from && buffer[scanned - 1] == '\r' ? scanned - 1 : scanned;
    if (to - from > MAX_LINE_BYTES) {
      throw error("longer than the limit of 1 MiB; put one sentence on each line");
    }
    if (formatIsOpen && OtherFormats.isUtf16(buffer, from, to)) {
      throw error("this looks like UTF-16 with no byte-order mark; save the text as UTF-8");
    }
    start = Math.min(scanned + 1, end);
    scanned = start;
    String line = decode(from, to);
    firstLineHoldsCr = lineNumber == 1 && line.indexOf('\r') >= 0;
    requirePlainText(line);
    return line;
  }

  private void requirePlainText(String line) {
    if (ending == '\r' && line.indexOf('\n') >= 0) {
      throw error("an LF follows more than 1 MiB of lines that end in CR; use one kind of ending");
    }
    if (formatIsOpen) {
      formatIsOpen = OtherFormats.isPreamble(line);
      String problem = OtherFormats.problem(line);
      if (problem != null) {
        throw error(problem);
      }
    }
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
    while (!hasEnding() && !exhausted && !tooLong()) {
      if (in.wouldWait()) {
        return false;
      }
      fill();
    }
    return start < end;
  }

  /** The number of the line last returned, counted from 1; 0 before the first. */
  public long lineNumber() {
    return lineNumber;
  }

  /** What messages call this file or stream. */
  public String name() {
    return in.name();
  }

  /** An exception that blames the line last returned. */
  public InputException error(String problem) {
    String clue = " (the line holds a carriage return, but the file has LF, so only that ends one)";
    return new InputException(
        name(), Math.max(1, lineNumber), firstLineHoldsCr ? problem + clue : problem);
  }

  @Override
  public void close() {
    in.close();
  }

  private boolean hasEnding() {
    byte wanted = ending;
    byte[] bytes = buffer;
    int at = scanned;
    while (at < end && bytes[at] != wanted) {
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
    int count = in.read(buffer, end, buffer.length - end);
    exhausted = count < 0;
    end += Math.max(count, 0);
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
      InputException fault =
          error("byte " + column + " is not valid UTF-8; save the text as UTF-8");
      fault.initCause(e);
      throw fault;
    }
  }
}
