package trellis.documents;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.documents.DocumentFormat.DOCX;
import static trellis.documents.Translators.CAPITALS;
import static trellis.documents.Translators.SAME;
import static trellis.documents.Translators.refusal;
import static trellis.documents.Translators.texts;
import static trellis.documents.Translators.translate;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;

class DocxTest {
  private static final String MAIN = "word/document.xml";
  private static final String BOLD = "<w:rPr><w:b/></w:rPr>";

  static final String BODY =
      paragraph(
              run("A bi"),
              "<w:proofErr w:type=\"spellStart\"/>",
              "<w:r w:rsidR=\"1\"><w:rPr><w:lang w:val=\"en-GB\"/></w:rPr><w:t>g, </w:t></w:r>",
              run(BOLD, "red"),
              run(" dog"))
          + paragraph(
              run("See "),
              "<w:hyperlink w:anchor=\"a\">" + run(BOLD, "this") + "</w:hyperlink>",
              "<w:del w:id=\"1\"><w:r><w:delText>old</w:delText></w:r></w:del>",
              run(" on page "),
              field("PAGE", "7"),
              "<w:r><w:tab/><w:t>Or </w:t></w:r>",
              field("HYPERLINK \"x\"", "here"))
          + paragraph(
              run("Outer"),
              "<w:r><w:drawing><w:docPr descr=\"A cat\"/>"
                  + paragraph(run("Boxed"))
                  + "</w:drawing></w:r>");

  private static String paragraph(String... content) {
    return "<w:p><w:pPr/>" + String.join("", content) + "</w:p>";
  }

  private static String run(String text) {
    return run("", text);
  }

  private static String run(String style, String text) {
    return "<w:r>" + style + "<w:t xml:space=\"preserve\">" + text + "</w:t></w:r>";
  }

  private static String field(String instruction, String result) {
    String mark = "<w:r><w:fldChar w:fldCharType=\"%s\"/></w:r>";
    return mark.replace("%s", "begin")
        + ("<w:r><w:instrText>" + instruction + "</w:instrText></w:r>")
        + mark.replace("%s", "separate")
        + run(result)
        + mark.replace("%s", "end");
  }

  static byte[] docx(String body) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var zip = new ZipOutputStream(bytes)) {
      zip.putNextEntry(new ZipEntry("[Content_Types].xml"));
      zip.write(
          ("<Types><Override PartName=\"/word/document.xml\" ContentType=\"application/vnd."
                  + "openxmlformats-officedocument.wordprocessingml.document.main+xml\"/></Types>")
              .getBytes(UTF_8));
      zip.putNextEntry(new ZipEntry("word/media/cat.png"));
      zip.write("a picture".getBytes(UTF_8));
      zip.putNextEntry(new ZipEntry(MAIN));
      zip.write(("<w:document xmlns:w=\"w\">" + body + "</w:document>").getBytes(UTF_8));
    }
    return bytes.toByteArray();
  }

  private static Map<String, String> parts(byte[] docx) throws IOException {
    Map<String, String> parts = new HashMap<>();
    try (var zip = new ZipInputStream(new ByteArrayInputStream(docx))) {
      for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
        parts.put(entry.getName(), new String(zip.readAllBytes(), UTF_8));
      }
    }
    return parts;
  }

  @Test
  void codeStays() throws IOException {
    String code = "<w:rPr><w:rStyle w:val=\"VerbatimChar\"/></w:rPr>";
    String inline = run(code, "make ") + run(code, "clean");
    String block =
        "<w:p><w:pPr><w:pStyle w:val=\"SourceCode\"/></w:pPr>" + run("echo a dog") + "</w:p>";
    byte[] file = docx(paragraph(run("Run "), inline, run(" now")) + block);
    assertEquals(List.of("Run <x1/> now"), Translators.texts(DocumentFormat.DOCX, file));
    String out =
        parts(Translators.translate(DocumentFormat.DOCX, file, "de", Translators.CAPITALS))
            .get(MAIN);
    assertTrue(out.contains(run("RUN ") + inline + run(" NOW")) && out.contains(block), out);
  }

  @Test
  void runsOfOneStyleAreJoinedAndFieldsAreWords() throws IOException {
    assertEquals(
        List.of(
            "A big, <g1>red</g1> dog",
            "See <g1>this</g1><x2/> on page <x3/>",
            "Or <g1>here</g1>",
            "Outer",
            "A cat",
            "Boxed"),
        texts(DOCX, docx(BODY)));
  }

  @Test
  void everyPartIsEqualIfNoTextChanges() throws IOException {
    assertEquals(parts(docx(BODY)), parts(translate(DOCX, docx(BODY), "en", SAME)));
  }

  @Test
  void aStyleMovesWithItsWords() throws IOException {
    byte[] file = docx(paragraph(run("A "), run(BOLD, "red"), run(" dog")));
    assertEquals(
        parts(docx(paragraph(run("Un chien "), run(BOLD, "rouge"), run(" &lt;3")))),
        parts(translate(DOCX, file, "fr", _ -> Translated.of("Un chien <g1>rouge</g1> <3"))));
  }

  @Test
  void linksRevisionsAndTextBoxesSurvive() throws IOException {
    String xml = parts(translate(DOCX, docx(BODY), "de", CAPITALS)).get(MAIN);
    for (String kept :
        List.of(
            "<w:hyperlink w:anchor=\"a\">" + run(BOLD, "THIS") + "</w:hyperlink>",
            "<w:delText>old</w:delText>",
            field("PAGE", "7")
                + "<w:r><w:tab/></w:r>"
                + run("OR ")
                + field("HYPERLINK \"x\"", "HERE"),
            "<w:docPr descr=\"A CAT\"/>" + paragraph(run("BOXED")))) {
      assertTrue(xml.contains(kept), kept + " in " + xml);
    }
  }

  @Test
  void theSpellingCheckerIsToldTheNewLanguage() throws IOException {
    String style = "<w:rPr><w:lang w:val=\"en-GB\"/></w:rPr>";
    assertEquals(
        parts(docx(paragraph(run(style.replace("en-GB", "de-DE"), "DOG")))),
        parts(translate(DOCX, docx(paragraph(run(style, "dog"))), "de", CAPITALS)));
  }

  @Test
  void aDamagedArchiveIsRefused() throws IOException {
    byte[] file = docx(BODY);
    assertEquals(
        "file: is not a DOCX file, or its archive is damaged or cut short",
        refusal(DOCX, Arrays.copyOf(file, file.length / 2)));
    assertTrue(
        refusal(DOCX, docx("<w:p>"))
            .startsWith("file, part word/document.xml, line 1: not well-formed"));
    // The last part's unpacked size, in the archive's directory.
    int size = file.length - 22 - MAIN.length() - 46 + 24;
    ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN).putInt(size, 1 << 30);
    assertEquals(
        "file: unpacked, its text is larger than the limit of 256 MiB", refusal(DOCX, file));
    ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN).putInt(size, 10);
    assertEquals(
        "file, part word/document.xml: is damaged, for its checksum is wrong", refusal(DOCX, file));
  }
}
