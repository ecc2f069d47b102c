package trellis.text;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PairFileTest {
  private static final List<String> PAIRS =
      List.of("Tür, rot|red door", "\"Ja\", sagt er|<b>Yes</b>");
  private static final String TSV = "Tür, rot\tred door\n\"Ja\", sagt er\t<b>Yes</b>\n";
  private static final String SPREADSHEET =
      "\"Tür, rot\"\t\"red\ndoor\"\t\n\t\t\n\"\"\"Ja\"\", sagt er\"\t<b>Yes</b>\t\n";
  private static final String TMX =
      """
      <?xml version="1.0" encoding="UTF-8"?>
      <!DOCTYPE tmx SYSTEM "tmx14.dtd">
      <tmx version="1.4"><header srclang="en"/><body>
      <tu><note>ignored</note>
        <tuv xml:lang="EN-US"><prop type="x">ignored</prop><seg>red
      door</seg></tuv>
        <tuv xml:lang="fr"><seg>porte</seg></tuv>
        <tuv lang="de_DE"><seg>&#xFEFF;T&#252;r, <![CDATA[rot]]></seg></tuv></tu>
      <tu><tuv xml:lang="de-CH"><seg>Jo</seg></tuv><tuv xml:lang="de"><seg>"Ja", sagt er</seg></tuv>
        <tuv xml:lang="en"><seg><bpt i="1">&lt;b></bpt>Yes<ept i="1">&lt;/b></ept></seg></tuv></tu>
      </body></tmx>
      """;

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        TSV,
        SPREADSHEET,
        TMX,
        "de\ten\n" + TSV,
        "My terms\t\n\nGerman\tEnglish\n" + SPREADSHEET,
        "Source\tTarget\n" + TSV + "\n\n",
        "id\ten-GB\tDeutsch\n1\tred door\tTür, rot\n2\t<b>Yes</b>\t\"Ja\", sagt er"
      })
  void everyFormGivesTheSamePairs(String text) throws IOException {
    assertEquals(PAIRS, read(text));
    assertEquals(PAIRS, read("\ufeff" + text.replace("\n", "\r\n")));
    assertEquals(PAIRS, read(text.replace('\n', '\r').getBytes(UTF_16)));
  }

  @Test
  void aCorpusKeepsItsQuotationMarks() throws IOException {
    assertEquals(
        List.of("\"Ja\"|\"Yes\"", "\"Nein|\"No", "|only"),
        read("\"Ja\"\t\"Yes\"\n\"Nein\t\"No\n\tonly\n"));
  }

  @Test
  void aHeaderInTheOtherOrderSwapsTheColumnsHoweverItNamesThem() throws IOException {
    for (String header :
        List.of("eng\tdeu", "eng_Latn\tdeu_Latn", "English (US)\tGerman (Germany)")) {
      assertEquals(List.of("Boot|boat"), read(header + "\nboat\tBoot\n"), header);
    }
    assertEquals(List.of("Deutsch|German"), read("Deutsch\tGerman\n"));
  }

  @Test
  void refusesWhatIsAmbiguousOrAnotherFormat() {
    assertRefused(TSV + "Boot,boat\n", "line 3: no tab");
    assertRefused("1\tBoot\tboat\n", "line 1: 3 columns");
    assertRefused("fr\ten\n" + TSV, "the header names fr, en");
    assertRefused("English\tFrench\n" + TSV, "the header names English, French");
    assertRefused("German (CH)\tGerman (AT)\tEnglish\na\tb\tc\n", "line 1: 3 columns");
    assertRefused("#, fuzzy\nmsgid \"boat\"\n", "PO file");
    assertRefused("<?xml version='1.0'?><xliff/>", "is XLIFF");
    assertRefused(TMX.replace("\"de", "\"nl"), "no unit has both de and en");
    assertRefused(TMX.replace("</body>", ""), "line 11: not well-formed XML");
  }

  @Test
  void readsNothingOutsideTheFile() throws IOException {
    Path other = Files.writeString(folder.resolve("other"), "private");
    String entity = "[<!ENTITY e SYSTEM '" + other.toUri() + "'>]";
    assertRefused(TMX.replace("SYSTEM \"tmx14.dtd\"", entity).replace("Yes", "&e;"), "XML");
  }

  @Test
  void aLargeMemoryOnOneLineIsRead() throws IOException {
    String unit =
        "<tu><tuv xml:lang='de'><seg>%1$s</seg></tuv><tuv xml:lang='en'><seg>%1$s</seg></tuv></tu>"
            .formatted("&lt;".repeat(10));
    assertEquals(20_000, read("<tmx><body>" + unit.repeat(20_000) + "</body></tmx>").size());
  }

  @ParameterizedTest
  @ValueSource(strings = {TSV, SPREADSHEET, TMX})
  void damageIsReadOrRefusedInOneLine(String text) throws IOException {
    var random = new Random(5);
    byte[] marks = "\t\n\r\"<>&[\0 é".getBytes(UTF_8);
    for (int i = 0; i < 600; i++) {
      byte[] bytes = text.getBytes(UTF_8);
      for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
        bytes[random.nextInt(bytes.length)] = marks[random.nextInt(marks.length)];
      }
      try {
        assertFalse(read(bytes).toString().contains("\n"));
      } catch (InputException refused) {
        assertEquals(1, refused.getMessage().lines().count(), refused.getMessage());
      }
    }
  }

  private void assertRefused(String text, String part) {
    String message = assertThrows(InputException.class, () -> read(text)).getMessage();
    assertTrue(message.contains(part), message);
  }

  private List<String> read(String text) throws IOException {
    return read(text.getBytes(UTF_8));
  }

  private List<String> read(byte[] bytes) throws IOException {
    List<String> pairs = new ArrayList<>();
    Path file = Files.write(folder.resolve("pairs"), bytes);
    long count =
        PairFile.forEach(file, "de", "en", pair -> pairs.add(pair.source() + "|" + pair.target()));
    assertEquals(pairs.size(), count);
    return pairs;
  }
}
