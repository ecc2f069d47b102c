package trellis.documents;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.EnumSource.Mode.EXCLUDE;
import static trellis.documents.Translators.CAPITALS;
import static trellis.documents.Translators.SAME;
import static trellis.documents.Translators.translate;

import java.io.IOException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.text.InputException;
import trellis.text.Segment;

class EveryFormatTest {
  private static final int ROUNDS = Integer.getInteger("trellis.fuzzRounds", 300);

  private static String sample(DocumentFormat format, int version) {
    return switch (format) {
      case PO ->
          version % 2 == 0
              ? PoTest.TEMPLATE
              : translate(format, PoTest.TEMPLATE, "pl", SAME).replace("pl\\", "de\\");
      case XLIFF -> version % 2 == 0 ? XliffTest.OLD : XliffTest.NEW;
      case HTML -> HtmlTest.PAGE;
      case MARKDOWN -> MarkdownTest.PAGE;
      case DOCX -> DocxTest.BODY;
      case SRT -> SubtitlesTest.FILM;
      case VTT -> SubtitlesTest.WEB;
      case JSON -> ResourceFilesTest.NESTED;
      case ANDROID -> ResourceFilesTest.STRINGS;
      case PROPERTIES -> ResourceFilesTest.BUNDLE + "# é\n";
    };
  }

  @ParameterizedTest
  @EnumSource(
      mode = EXCLUDE,
      names = {"PO", "XLIFF", "DOCX"})
  void withNoChangeOfTextTheFileIsEqual(DocumentFormat format) {
    assertEquals(sample(format, 0), translate(format, sample(format, 0), "en", SAME));
  }

  @ParameterizedTest
  @EnumSource(mode = EXCLUDE, names = "DOCX")
  void lineEndsAndEncodingsChangeNothingAndStay(DocumentFormat format) {
    String expected = translate(format, sample(format, 0), CAPITALS);
    for (String newline : List.of("\n", "\r\n", "\r")) {
      for (Charset charset : List.of(UTF_8, UTF_16LE, Charset.forName("UTF-32BE"))) {
        byte[] file = ("\uFEFF" + sample(format, 0).replace("\n", newline)).getBytes(charset);
        byte[] out = translate(format, file, "de", CAPITALS);
        String text = expected.replace("\n", newline);
        assertEquals(
            new String(
                format == DocumentFormat.PO
                    ? text.getBytes(UTF_8)
                    : ("\uFEFF" + text).getBytes(charset),
                ISO_8859_1),
            new String(out, ISO_8859_1));
      }
    }
  }

  @Test
  void anUndeclaredEncodingIsRefusedWithItsLine() {
    assertEquals(
        "file, line 3: this is not valid UTF-8; save it as UTF-8",
        Translators.refusal(DocumentFormat.MARKDOWN, "a\r\n\rcafé au lait".getBytes(ISO_8859_1)));
  }

  /** A changed file is refused in one line, or else any answers give a file that can be read. */
  @ParameterizedTest
  @EnumSource
  void fuzzedFilesAndAnswersNeverBreakIt(DocumentFormat format) throws IOException {
    var random = new Random(format.name().hashCode());
    int read = 0;
    for (int round = 0; round < ROUNDS; round++) {
      String text = mutate(sample(format, round), random);
      byte[] file = format == DocumentFormat.DOCX ? DocxTest.docx(text) : text.getBytes(UTF_8);
      InputException refusal = assertDoesNotThrow(() -> refusalOf(format, file), text);
      if (refusal != null) {
        assertTrue(refusal.getMessage().matches("(?s)file(, part \\S+)?(, line \\d+)?: .*"), text);
        continue;
      }
      read++;
      assertDoesNotThrow(
          () ->
              Translators.read(format, translate(format, file, "de", s -> garble(s, random)), "de"),
          text);
    }
    assertTrue(read > ROUNDS / 20, read + " were read");
  }

  private static InputException refusalOf(DocumentFormat format, byte[] file) {
    try {
      Translators.read(format, file, "de");
      return null;
    } catch (InputException refusal) {
      return refusal;
    }
  }

  /** Deletes, copies or moves stretches, which often start and end at a tag or a line. */
  private static String mutate(String sample, Random random) {
    var text = new StringBuilder(sample);
    for (int edits = 1 + random.nextInt(3); edits > 0 && !text.isEmpty(); edits--) {
      String edge = List.of("", "<", "\n").get(random.nextInt(3));
      int from = Math.max(0, text.indexOf(edge, random.nextInt(text.length())));
      int to =
          Math.max(from, text.indexOf(edge, from + 1 + random.nextInt(edge.isEmpty() ? 3 : 60)));
      String stretch = text.substring(from, to);
      if (random.nextBoolean()) {
        text.delete(from, to);
      }
      if (random.nextBoolean()) {
        text.insert(Math.max(0, text.indexOf(edge, random.nextInt(text.length() + 1))), stretch);
      }
    }
    return text.toString();
  }

  private static Translated garble(Segment segment, Random random) {
    List<String> parts =
        new ArrayList<>(List.of(segment.text().splitWithDelimiters("<[^<>]*>| ", 0)));
    List<String> odd =
        List.of("\"", "'", "\\", "\n\n", "<", "&", "]]>", " --> ", "\u0001", "😀", "\\u");
    parts.add(random.nextInt(parts.size() + 1), odd.get(random.nextInt(odd.size())));
    if (random.nextBoolean()) {
      Collections.shuffle(parts, random);
    }
    return new Translated(String.join("", parts), random.nextBoolean(), parts.subList(0, 1));
  }
}
