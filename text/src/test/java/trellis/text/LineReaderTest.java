package trellis.text;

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
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.compressors.CompressorStreamFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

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
  void carriageReturnsEndTheLinesOfATextWithNoLineFeed() {
    assertEquals(List.of("one", "", "two"), read("\ufeffone\r\rtwo\r"));
    String large = "a line\r".repeat(400_000);
    assertEquals(read(large.replace('\r', '\n')), read(large));
    assertTrue(refusal(() -> read(large + "end\n")).contains("one kind of ending"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
  void aByteOrderMarkNamesTheEncoding(String name) {
    List<String> lines = List.of("上 Größe 🚲".repeat(9000), "", "ਊ");
    for (String ending : List.of("\n", "\r\n", "\r")) {
      byte[] bytes = ("\ufeff" + String.join(ending, lines)).getBytes(Charset.forName(name));
      assertEquals(lines, read(bytes));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"one\ntwo\n", "\nGröße\r\n", "a\n", "два слова\n", "no ending"})
  void refusesUtf16WithNoMarkOrHalfACharacter(String text) {
    for (String name : List.of("UTF-16LE", "UTF-16BE")) {
      byte[] bytes = text.getBytes(Charset.forName(name));
      assertTrue(refusal(() -> read(bytes)).contains("UTF-16 with no byte-order mark"));
      byte[] marked = ("\ufeff" + text).getBytes(Charset.forName(name));
      byte[] cut = Arrays.copyOf(marked, marked.length - 1);
      assertTrue(refusal(() -> read(cut)).contains("not valid UTF-16"));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"gz", "bzip2", "xz", "zstd"})
  void compressionIsKnownByContent(String format) throws IOException {
    var packed = new ByteArrayOutputStream();
    // Two members, as cat and parallel compressors make them.
    for (String part : List.of("\ufeffone\r\n", "Größe\r\n")) {
      try (var out = new CompressorStreamFactory().createCompressorOutputStream(format, packed)) {
        out.write(part.getBytes(Charset.forName("UTF-16LE")));
      }
    }
    byte[] bytes = packed.toByteArray();
    assertEquals(List.of("one", "Größe"), read(bytes));
    assertEquals(read(bytes), Lines.read(Files.write(folder.resolve("a.txt"), bytes)));
    assertTrue(refusal(() -> read(Arrays.copyOf(bytes, bytes.length - 3))).contains("cut short"));

    var random = new Random(2);
    for (int i = 0; i < 200; i++) {
      byte[] damaged = bytes.clone();
      damaged[random.nextInt(bytes.length)] ^= (byte) (1 << random.nextInt(8));
      try {
        read(damaged);
      } catch (InputException refused) {
        assertEquals(1, refused.getMessage().lines().count());
      }
    }
  }

  @Test
  void refusesOtherFormatsByName() {
    assertTrue(
        refusal(() -> read("# Title\n#\n\nmsgid \"\"\nmsgstr \"\"\n"))
            .contains("line 4: this is a gettext PO"));
    assertTrue(refusal(() -> read("\ufeff<?xml version='1.0'?>\n<a/>")).contains("XML"));
    assertTrue(refusal(() -> read("\n<xliff version='1.2'>\n")).contains("XLIFF"));
    assertTrue(refusal(() -> read("PK\3\4 and so on")).contains("zip archive"));
    for (String text :
        List.of("<b>Save</b>", "<TS is short>", "BZh9 is text", "x^2", "msgid is a word")) {
      assertEquals(List.of(text, "<?xml ?>"), read(text + "\n<?xml ?>\n"));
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
    assertEquals(List.of("not zipped"), Lines.read(plain));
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
