package trellis.documents;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.documents.DocumentFormat.PO;
import static trellis.documents.Translators.CAPITALS;
import static trellis.documents.Translators.SAME;
import static trellis.documents.Translators.refusal;
import static trellis.documents.Translators.translate;

import com.ibm.icu.text.PluralRules;
import com.ibm.icu.util.ULocale;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PoTest {
  static final String TEMPLATE =
      """
      #, fuzzy
      msgid ""
      msgstr ""
      "Language: \\n"
      "Content-Type: text/plain; charset=CHARSET\\n"
      "Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"

      #: main.c:3
      #, c-format
      msgid "One file"
      msgid_plural "%d files"
      msgstr[0] ""
      msgstr[1] ""

      #| msgid "Opn"
      msgctxt "menu"
      msgid ""
      "Open \\"a\\"\\n"
      "\\tnow"
      msgstr ""

      #~ msgid "Old"
      #~ msgstr ""
      """;

  private static final String GERMAN =
      """
      msgid ""
      msgstr "Language: de_AT\\nContent-Type: text/plain; charset=UTF-8\\n"

      msgctxt "door"
      msgid "Open"
      msgstr ""
      "Öff"   "nen"

      #, fuzzy
      msgid "Shut"
      msgstr "Auf"

      msgid "%d day"
      msgid_plural "%d days"
      msgstr[0] "%d Tag"
      msgstr[1] "%d Tage"
      """;

  @Test
  void aTemplateGetsItsLanguageAndItsEntriesAreMarkedForReview() {
    assertEquals(
        """
        msgid ""
        msgstr ""
        "Language: de\\n"
        "Content-Type: text/plain; charset=UTF-8\\n"
        "Plural-Forms: nplurals=2; plural=(n != 1);\\n"

        #: main.c:3
        #, fuzzy, c-format
        msgid "One file"
        msgid_plural "%d files"
        msgstr[0] "ONE FILE"
        msgstr[1] "%D FILES"

        #, fuzzy
        #| msgid "Opn"
        msgctxt "menu"
        msgid ""
        "Open \\"a\\"\\n"
        "\\tnow"
        msgstr ""
        "OPEN \\"A\\"\\n"
        "\\tNOW"

        #~ msgid "Old"
        #~ msgstr ""
        """,
        translate(PO, TEMPLATE, CAPITALS));
  }

  @Test
  void aFormThatAlsoServesTwentyOneKeepsItsNumber() {
    String russian = translate(PO, TEMPLATE, "rus_Cyrl", SAME);
    assertTrue(russian.contains("Language: ru\\n"), russian);
    assertTrue(
        russian.contains(
            "msgstr[0] \"%d files\"\nmsgstr[1] \"%d files\"\nmsgstr[2] \"%d files\"\n\n"));
    assertTrue(russian.contains("# Trellis: several plural forms have one translation\n#: main.c"));
    assertTrue(translate(PO, TEMPLATE, "ja", SAME).contains("msgstr[0] \"%d files\"\n\n"));
  }

  @Test
  void theFormulaOfEveryLanguageAgreesWithIcu() {
    for (String code : ULocale.getISOLanguages()) {
      var language = new Language(code);
      PluralForms forms = PluralForms.of(language);
      PluralRules rules = PluralRules.forLocale(language.locale());
      Map<String, Integer> seen = new HashMap<>();
      for (int n = 0; n < 1000; n++) {
        int form = forms.formula().form(n);
        if (n <= 200 || seen.containsKey(rules.select(n))) {
          assertEquals(seen.computeIfAbsent(rules.select(n), _ -> form), form, code + " " + n);
        }
      }
      assertEquals(forms.count(), Set.copyOf(seen.values()).size(), code);
    }
  }

  @Test
  void approvedEntriesAreNotFuzzyAndNotesStayComments() {
    String file = "msgid \"a\"\nmsgstr \"\"\n\nmsgid \"b\"\nmsgstr \"\"\n";
    String out =
        translate(
            PO,
            file,
            s ->
                s.text().equals("a")
                    ? new Translated("x", true, List.of())
                    : new Translated("y\n", false, List.of("see\nmsgid")));
    assertTrue(
        out.endsWith(
"""

msgid "a"
msgstr "x"

# Trellis: see msgid
#, fuzzy
msgid "b"
msgstr "y"
"""),
        out);
  }

  @Test
  void translatedEntriesStay() {
    assertEquals(GERMAN, translate(PO, GERMAN, CAPITALS));
  }

  @Test
  void anOldEncodingBecomesUtf8() {
    byte[] latin = GERMAN.replace("UTF-8", "ISO-8859-1").getBytes(ISO_8859_1);
    String out = new String(translate(PO, latin, "de", SAME), UTF_8);
    assertTrue(out.contains("charset=UTF-8") && out.contains("Öff"));
    assertFalse(out.contains("8859"));
  }

  @Test
  void contextsReachTheSegmentsAndTheMemory(@TempDir Path folder) throws IOException {
    assertEquals(
        "menu",
        Translators.read(PO, TEMPLATE.getBytes(UTF_8), "de").segments().getLast().context());
    List<Bilingual.Entry> pairs = new ArrayList<>();
    Bilingual.forEach(Files.writeString(folder.resolve("de.po"), GERMAN), "en", "de", pairs::add);
    assertEquals(
        List.of(
            new Bilingual.Entry("Open", "Öffnen", "door", "de_AT", 5),
            new Bilingual.Entry("%d day", "%d Tag", null, "de_AT", 13),
            new Bilingual.Entry("%d days", "%d Tage", null, "de_AT", 13)),
        pairs);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "msgid \"a\"|msgstr \"b; 2: a string has no closing quote",
        "msgid \"a\"||msgid \"b\"|msgstr \"\"; 3: msgid is out of place",
        "#|msgid \"a\"; 2: the file ends before this entry's msgstr",
        "msgid \"a\"|msgstr[0] \"\"; 2: msgstr[0] is out of place",
        "msgid \"a\"|msgstr \"\"|<<<<<<< HEAD; 3: expected msgid and a quoted string",
        "msgid \"\"|msgstr \"Language: fr\"; 2: the file's target language is fr, but the model's"
            + " is de",
      })
  void aDamagedFileIsRefusedWithItsLine(String file, String message) {
    assertEquals("file, line " + message, refusal(PO, file.replace('|', '\n')));
  }
}
