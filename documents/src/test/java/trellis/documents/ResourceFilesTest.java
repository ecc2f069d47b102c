package trellis.documents;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.documents.DocumentFormat.ANDROID;
import static trellis.documents.DocumentFormat.JSON;
import static trellis.documents.DocumentFormat.PROPERTIES;
import static trellis.documents.Translators.CAPITALS;
import static trellis.documents.Translators.refusal;
import static trellis.documents.Translators.texts;
import static trellis.documents.Translators.translate;

import java.io.IOException;
import java.io.StringReader;
import java.text.MessageFormat;
import java.util.List;
import java.util.Locale;
import java.util.Properties;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ResourceFilesTest {
  static final String NESTED =
      """
      { // for the menu
        "menu": {"open": "Open \\"it\\"", "size": 1.50, "tips": ["one\\ntwo", "42"]},
        "@menu": {"description": "a note"},
        "file_one": "a file",
        "file_other": "files"
      }
      """;

  static final String STRINGS =
      """
      <resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
        <string name="a">Don\\'t  <b>go</b>,
          <xliff:g id="n">%s</xliff:g>\\n</string>
        <string name="b" translatable="false">Acme</string>
        <string name="c">@string/a</string>
        <string name="d"><![CDATA[<i>x</i> & y]]></string>
        <string-array name="e"><item>" two  spaces"</item></string-array>
        <plurals name="f">
          <item quantity="one">a file</item>
          <item quantity="other">%d files</item>
        </plurals>
      </resources>
      """;

  static final String BUNDLE =
      """
      # a comment \\
      open = Open \\
          it
      a\\ key:caf\\u00e9
      name={0}''s file
      """;

  @Test
  void jsonKeepsItsKeysAndGetsPluralForms() {
    assertEquals(
        """
        { // for the menu
          "menu": {"open": "OPEN \\"IT\\"", "size": 1.50, "tips": ["ONE\\nTWO", "42"]},
          "@menu": {"description": "a note"},
          "file_one": "A FILE",
          "file_few": "FILES",
          "file_many": "FILES",
          "file_other": "FILES"
        }
        """,
        translate(JSON, NESTED, "pl", CAPITALS));
    assertEquals(
        "menu.open",
        Translators.read(JSON, NESTED.getBytes(UTF_8), "de").segments().getFirst().context());
  }

  @Test
  void aBrowserExtensionsNotesStay() {
    assertEquals(
        List.of("Hi"), texts(JSON, "{\"a\": {\"message\": \"Hi\", \"description\": \"Top\"}}"));
    assertEquals(
        List.of("Hi", "Top"), texts(JSON, "{\"a\": {\"message\": \"Hi\", \"title\": \"Top\"}}"));
  }

  @Test
  void androidStringsAreEscapedAndGetPluralForms() {
    assertEquals(
        """
        <resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
          <string name="a">DON\\'T <b>GO</b>, <xliff:g id="n">%s</xliff:g>\\n</string>
          <string name="b" translatable="false">Acme</string>
          <string name="c">@string/a</string>
          <string name="d"><![CDATA[<I>X</I> & Y]]></string>
          <string-array name="e"><item>\\u0020TWO \\u0020SPACES</item></string-array>
          <plurals name="f">
            <item quantity="one">%D FILES</item>
            <item quantity="few">%D FILES</item>
            <item quantity="many">%D FILES</item>
            <item quantity="other">%D FILES</item>
          </plurals>
        </resources>
        """,
        translate(ANDROID, STRINGS, "ru", CAPITALS));
    assertTrue(
        translate(ANDROID, STRINGS, CAPITALS)
            .contains("\"one\">A FILE</item>\n    <item quantity=\"other"));
  }

  @Test
  void aBundleKeepsItsKeysAndItsEncoding() {
    assertEquals(
        "# a comment \\\nopen = OPEN IT\na\\ key:CAF\\u00c9\nname={0}''S FILE\n",
        translate(PROPERTIES, BUNDLE, CAPITALS));
    assertEquals("a=É", translate(PROPERTIES, "a=é", CAPITALS));
    assertEquals(List.of("é"), texts(PROPERTIES, "a=é".getBytes(ISO_8859_1)));
  }

  @Test
  void anApostropheSurvivesMessageFormat() throws IOException {
    Properties french =
        load(translate(PROPERTIES, "a=Open {0}", _ -> Translated.of("L'ouvrir : {0}")));
    assertEquals("L'ouvrir : x", MessageFormat.format(french.getProperty("a"), "x"));
  }

  @Test
  void anyBundleLoadsWithEachValueTranslated() throws IOException {
    var random = new Random(2);
    String letters = "abc  \t==::##!\\\\\n\n\ré";
    for (int round = 0; round < 5000; round++) {
      var file = new StringBuilder();
      random
          .ints(random.nextInt(25), 0, letters.length())
          .forEach(i -> file.append(letters.charAt(i)));
      Properties expected = load(file.toString());
      expected.replaceAll((_, value) -> value.toString().toUpperCase(Locale.ROOT));
      assertEquals(
          expected, load(translate(PROPERTIES, file.toString(), CAPITALS)), file.toString());
    }
  }

  private static Properties load(String file) throws IOException {
    var properties = new Properties();
    properties.load(new StringReader(file));
    return properties;
  }

  @Test
  void faultsHaveTheirLines() {
    assertTrue(
        refusal(JSON, "{\n\"a\": \"b\"\n\"c\": 1}").startsWith("file, line 3: not valid JSON"));
    assertEquals(
        "file, line 2: \\u must be followed by four hexadecimal digits",
        refusal(PROPERTIES, "\na=C:\\users"));
    assertEquals(
        "file, line 1: this is not an Android resource file: its root is <project>",
        refusal(ANDROID, "<project/>"));
  }
}
