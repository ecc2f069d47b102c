package trellis.text;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class LineReaderTest {
  @TempDir Path folder;

  @Test
  void onlyLineFeedEndsALine() {
    for (String inside : List.of("\r", "\u2028", "\u0085", "\f", "\0")) {
      assertEquals(List.of("red" + inside + "boat", "sun"), read("red" + inside + "boat\nsun\n"));
    }
  }

  @Test
  void filesAsPeopleSaveThemGiveTheSameWords() throws IOException {
    var clean = List.of(List.of("un", "café"), List.of("noir"));
    for (String text :
        List.of(
            "un café\r\nnoir\r\n",
            "\ufeffun café\nnoir",
            "un\tcafé  \nnoir \n",
            "un\u00a0cafe\u0301\nnoir\n")) {
      assertEquals(clean, read(text).stream().map(Lines::words).toList());
      Path zipped = Files.write(folder.resolve("a ü.gz"), gzip(text));
      assertEquals(read(text), Lines.read(zipped));
    }
  }

  @Test
  void keepsBlankLinesAndInventsNone() {
    assertEquals(List.of("one", "", "", "two", " ", "three"), read("one\n\n\ntwo\n \nthree"));
    assertEquals(List.of(), read(""));
    assertEquals(List.of(), read("\ufeff"));
    assertEquals(List.of(""), read("\ufeff\r\n"));
  }

  @Test
  void refusesWhatIsNotUtf8() {
    for (String bad : List.of("e9", "c080", "eda080", "f4908080")) {
      assertEquals(
          "in, line 2: byte 4 is not valid UTF-8; save the text as UTF-8",
          refusal(() -> read(HexFormat.of().parseHex("610a636166" + bad))));
    }
    assertTrue(refusal(() -> read("a\n".getBytes(UTF_16))).startsWith("in, line 1"));
    assertEquals(List.of("\ufffd"), read("\ufffd"));
  }

  @Test
  void refusesAHugeLineWithoutReadingIt() {
    String longest = "a".repeat(LineReader.MAX_LINE_BYTES);
    assertEquals(List.of(longest, "b"), read("\ufeff" + longest + "\r\nb"));
    assertTrue(refusal(() -> read(longest + "a\n")).contains("1 MiB"));
    var huge = new ByteArrayInputStream(new byte[16 << 20]);
    assertTrue(refusal(() -> LineReader.of(huge, "in").next()).contains("1 MiB"));
    assertTrue(huge.available() >= 14 << 20);
  }

  @Test
  void namesUnreadableFiles() throws IOException {
    Path missing = folder.resolve("missing");
    assertEquals(missing + ": no such file", refusal(() -> Lines.read(missing)));
    assertTrue(refusal(() -> Lines.read(folder)).contains("is a folder"));
    Path plain = Files.writeString(folder.resolve("plain.gz"), "not zipped");
    assertTrue(refusal(() -> Lines.read(plain)).startsWith(plain + ": not a gzip file"));
    Path cut = Files.write(folder.resolve("cut.gz"), Arrays.copyOf(gzip("one\ntwo\n"), 15));
    assertTrue(refusal(() -> Lines.read(cut)).contains("cut short"));
  }

  @Test
  void isReadyOnlyWithAWholeLine() throws IOException {
    var keyboard = new PipedOutputStream();
    try (var reader = LineReader.of(new PipedInputStream(keyboard), "in")) {
      assertFalse(reader.ready());
      keyboard.write("one\ntw".getBytes(UTF_8));
      assertTrue(reader.ready());
      assertEquals("one", reader.next());
      assertFalse(reader.ready());
      keyboard.write("o\n".getBytes(UTF_8));
      assertTrue(reader.ready());
      assertEquals("two", reader.next());
      keyboard.close();
      assertNull(reader.next());
      assertFalse(reader.ready());
      assertEquals(2, reader.lineNumber());
    }
  }

  @Test
  void linesSurviveAnyChunking() {
    var random = new Random(1);
    List<String> lines = new ArrayList<>();
    for (int i = 0; i < 300; i++) {
      lines.add(Samples.line(random, Samples.AWKWARD, i % 100 == 0 ? 90_000 : 30));
    }
    var trickle =
        new ByteArrayInputStream((String.join("\r\n", lines) + "\n").getBytes(UTF_8)) {
          @Override
          public synchronized int read(byte[] bytes, int offset, int length) {
            return super.read(bytes, offset, Math.min(length, 1 + random.nextInt(9)));
          }
        };
    assertEquals(lines, Lines.read(LineReader.of(trickle, "in")));
  }

  @Test
  void pairsFilesOrNamesBothCounts() throws IOException {
    Path source = Files.writeString(folder.resolve("a.en"), "red\rboat\nsun\n");
    Path target = Files.writeString(folder.resolve("a.de"), "rotes Boot\nSonne\n");
    assertEquals(2, ParallelCorpus.read(source, target).size());
    List<String> seen = new ArrayList<>();
    assertEquals(2, ParallelCorpus.forEach(source, target, (s, t) -> seen.add(s + "=" + t)));
    assertEquals(List.of("red\rboat=rotes Boot", "sun=Sonne"), seen);

    Files.writeString(target, "a\nb\nc\nd\n");
    String message =
        source
            + " has 2 lines, but "
            + target
            + " has 4 lines; they must match line by line (blank lines count, and only LF ends"
            + " one)";
    assertEquals(message, refusal(() -> ParallelCorpus.read(source, target)));
    assertEquals(message, refusal(() -> ParallelCorpus.forEach(source, target, (_, _) -> {})));
  }

  private static String refusal(Executable action) {
    return assertThrows(InputException.class, action).getMessage();
  }

  private static List<String> read(String text) {
    return read(text.getBytes(UTF_8));
  }

  private static List<String> read(byte[] bytes) {
    return Lines.read(LineReader.of(new ByteArrayInputStream(bytes), "in"));
  }

  private static byte[] gzip(String text) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var out = new GZIPOutputStream(bytes)) {
      out.write(text.getBytes(UTF_8));
    }
    return bytes.toByteArray();
  }
}
