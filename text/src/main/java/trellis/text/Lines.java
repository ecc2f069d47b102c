package trellis.text;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;

/** Whole files as lines, and lines as words. */
public final class Lines {
  /** Text that lies wholly below the combining marks is in NFC already. */
  private static final char FIRST_COMBINING_MARK = 0x300;

  private Lines() {}

  /** Every line of a file, by the rules of {@link LineReader}. */
  public static List<String> read(Path file) {
    try (LineReader reader = LineReader.open(file)) {
      return read(reader);
    }
  }

  /** The lines that remain in a reader, which stays open. */
  public static List<String> read(LineReader reader) {
    List<String> lines = new ArrayList<>();
    for (String line = reader.next(); line != null; line = reader.next()) {
      lines.add(line);
    }
    return lines;
  }

  /** Writes each item on a line, ended by LF on every system. */
  public static void write(Path file, List<?> lines) throws IOException {
    try (Writer out = Files.newBufferedWriter(file)) {
      for (Object line : lines) {
        out.append(line.toString()).append('\n');
      }
    }
  }

  /** Whether a line has no word. */
  public static boolean isBlank(String line) {
    for (int at = 0; at < line.length(); at++) {
      if (!isWhitespace(line.charAt(at))) {
        return false;
      }
    }
    return true;
  }

  /** The whitespace-separated words of a line, in NFC. */
  public static List<String> words(String line) {
    return split(normalize(line));
  }

  /** The whitespace-separated words of a line, as they are spelled. */
  public static List<String> split(String line) {
    List<String> words = new ArrayList<>();
    int start = 0;
    for (int at = 0; at <= line.length(); at++) {
      if (at == line.length() || isWhitespace(line.charAt(at))) {
        if (at > start) {
          words.add(line.substring(start, at));
        }
        start = at + 1;
      }
    }
    return words;
  }

  /** The text in NFC, where an accented letter has one spelling. */
  public static String normalize(String text) {
    for (int at = 0; at < text.length(); at++) {
      if (text.charAt(at) >= FIRST_COMBINING_MARK) {
        return Normalizer.normalize(text, Normalizer.Form.NFC);
      }
    }
    return text;
  }

  /** Whitespace as Python has it. Unlike Java's, it includes U+0085 and the no-break spaces. */
  public static boolean isWhitespace(int c) {
    if (c < 0x85) {
      return c <= ' ' && (c >= 0x1C || (c >= '\t' && c <= '\r'));
    }
    return switch (c) {
      case 0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000 -> true;
      default -> c >= 0x2000 && c <= 0x200A;
    };
  }

  /** Refuses two files or streams that should pair up line by line, and do not. */
  public static void requireSameCount(
      Object first, long firstCount, Object second, long secondCount) {
    if (firstCount != secondCount) {
      throw new InputException(
          first
              + " has "
              + lines(firstCount)
              + ", but "
              + second
              + " has "
              + lines(secondCount)
              + "; they must match line by line (blank lines count, and only LF ends one)");
    }
  }

  private static String lines(long count) {
    return count + (count == 1 ? " line" : " lines");
  }
}
