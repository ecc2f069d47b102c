package trellis.text;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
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

  private static final String CORRECTIONS =
      """
      {"source_lang":"de","target_lang":"en","source":"Tür, rot","target":"red\\ndoor"}
      {"source_lang":"en","target_lang":"de","source":"boat","target":"Boot"}
      {"source_lang":"de","target_lang":"en","source":"\\"Ja\\", sagt er","target":"<b>Yes</b>"}
      """;

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        TSV,
        SPREADSHEET,
        TMX,
        CORRECTIONS,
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
        List.of(
            "eng\tdeu",
            "eng_Latn\tdeu_Latn",
            "English (US)\tGerman (Germany)",
            "English\tTranslation",
            "English text\tGerman text",
            "Source\tGerman",
            "text_en\ttext_de",
            "Source (EN)\tTarget (DE)",
            "English master\tGerman final",
            "Englischer Text\tDeutscher Text",
            "Target\tSource")) {
      assertEquals(List.of("Boot|boat"), read(header + "\nboat\tBoot\n"), header);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Deutsch|German",
        "Ich lerne Englisch|I learn English",
        "Ziel|target",
        "Text|text",
        "an|on the",
        "Übersetzung|translation",
        "de facto|in fact",
        "Französisch|French"
      })
  void aFirstPairIsNoHeader(String pair) throws IOException {
    assertEquals(List.of(pair), read(pair.replace('|', '\t')));
  }

  @Test
  void aQuotationOverSeveralRowsJoinsNone() throws IOException {
    assertEquals(
        List.of("\"Tag.|Day.", "Hund|dog", "Katze|cat", "Tschüss.\"|Bye."),
        read("\"Tag.\tDay.\nHund\tdog\nKatze\tcat\nTschüss.\"\tBye.\n"));
    assertEquals(List.of("a \tb|c \td"), read("\"a\n\tb\"\t\"c\n\td\"\n"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Oben<ph x="1" type="lb"/>unten|Oben unten
          Oben<x id="1"/>unten|Oben unten
          Seite <ph/> von <ph/>.|Seite von .
          <bpt i="1"/>F<ept i="1"/>ett|Fett
          Auf <bpt i="1">{}</bpt>OK<ept i="1">{}</ept>.|Auf OK.
          <bpt i="1">{\\b </bpt>Fett<ept i="1">}</ept><ph>\\tab </ph>da<ut>\\line </ut>hier|Fett da hier
          <bpt i="1">&lt;cf bold="on"></bpt>Fett<ept i="1">&lt;/cf></ept>|Fett
          Elefanten<ph type="fnote">{\\footnote <sub>Ein Tier</sub>}</ph> sind groß|Elefanten sind groß
          Eins<ph>&lt;fn><sub>Note <ph>x</ph></sub>&lt;/fn></ph>zwei|Eins zwei
          <bpt i="1">&lt;a title="<sub>Hin</sub>"></bpt>Los<ept i="1">&lt;/a></ept>|<a title="Hin">Los</a>
          Datei <ph>&lt;mq:rxt displaytext="%s" val="%s" /></ph> <hi>fehlt</hi>|Datei %s fehlt
          <ph>{0}</ph> und <ph>%d</ph>|{0} und %d
          E&#x1E;Mail|E-Mail
          """)
  void aToolsCodesAreNoWordsAndWeldNone(String segment, String text) throws IOException {
    assertEquals(List.of(text + "|b"), read(tmx("de", segment)));
  }

  @Test
  void theParserReadsTheDeclaredEncoding() throws IOException {
    String declared = "<?xml version='1.0' encoding='%s'?>" + tmx("de", "Tür");
    assertEquals(List.of("Tür|b"), read(declared.formatted("ISO-8859-1").getBytes(ISO_8859_1)));
    assertEquals(List.of("Tür|b"), read(declared.formatted("utf-16").getBytes(UTF_16)));
    assertEquals(List.of("Tür|b"), read(declared.formatted("utf-16").getBytes(UTF_8)));
    byte[] mislabelled = declared.formatted("UTF-8").getBytes(ISO_8859_1);
    assertTrue(
        assertThrows(InputException.class, () -> read(mislabelled))
            .getMessage()
            .contains("encoding"));
  }

  @ParameterizedTest
  @CsvSource({
    "de, deu, USUAL_VARIANT",
    "de, ger, USUAL_VARIANT",
    "deu_Latn, de-DE, USUAL_VARIANT",
    "de, DE_ch, SAME_LANGUAGE",
    "de-CH, de-DE, NONE",
    "zho_Hans, zh-TW, NONE",
    "zh, zh-TW, SAME_LANGUAGE",
    "no, nb-NO, USUAL_VARIANT",
    "de, nl, NONE",
    "l1, l2, NONE",
    "l1, L1, SAME_CODE"
  })
  void aLanguageHasManyCodes(String wanted, String code, Locales.Fit fit) {
    assertEquals(fit, Locales.fit(wanted, code));
  }

  @Test
  void aUnitsLanguageMayHaveThreeLetters() throws IOException {
    assertEquals(List.of("a|b"), read(tmx("deu", "a")));
  }

  @ParameterizedTest
  @ValueSource(strings = {"<![CDATA[", "<!--", ""})
  void aHugeSectionIsRefusedBeforeItIsHeld(String opening) throws IOException {
    var file = new ByteArrayOutputStream();
    file.write(gzip("<tmx><body><tu><tuv xml:lang='de'><seg>" + opening));
    byte[] mebibyte = gzip("a".repeat(1 << 20));
    for (int i = 0; i < 3000; i++) { // More than an array can hold.
      file.write(mebibyte);
    }
    assertTrue(
        assertThrows(InputException.class, () -> read(file.toByteArray()))
            .getMessage()
            .contains("longer than the limit"));
  }

  private static byte[] gzip(String text) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var out = new GZIPOutputStream(bytes)) {
      out.write(text.getBytes(UTF_8));
    }
    return bytes.toByteArray();
  }

  private static String tmx(String language, String source) {
    return "<tmx><body><tu><tuv xml:lang='%s'><seg>%s</seg></tuv><tuv xml:lang='en'><seg>b</seg></tuv></tu></body></tmx>"
        .formatted(language, source);
  }

  @Test
  void refusesWhatIsAmbiguousOrAnotherFormat() {
    assertRefused(TSV + "Boot,boat\n", "line 3: no tab");
    assertRefused("1\tBoot\tboat\n", "line 1: 3 columns");
    assertRefused("fr\ten\n" + TSV, "the header names fr, en");
    assertRefused("English\tFrench\n" + TSV, "the header names English, French");
    assertRefused("German (CH)\tGerman (AT)\tEnglish\na\tb\tc\n", "line 1: the header names");
    for (String header :
        List.of(
            "Source\tFrench",
            "English\tMeaning",
            "Source (French)\tTarget (English)",
            "French text\tEnglish text")) {
      assertRefused(header + "\n" + TSV, "line 1: the header names");
    }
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
  @ValueSource(strings = {TSV, SPREADSHEET, TMX, CORRECTIONS})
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
