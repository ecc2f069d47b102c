package trellis.documents;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.documents.DocumentFormat.XLIFF;
import static trellis.documents.Translators.CAPITALS;
import static trellis.documents.Translators.refusal;
import static trellis.documents.Translators.texts;
import static trellis.documents.Translators.translate;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class XliffTest {
  static final String OLD =
      """
      <?xml version="1.0"?>
      <xliff version="1.2"><file source-language="en-US"><body>
        <trans-unit id="1">
          <source>Press <g id="a">Save</g> &amp; <x id="n"/></source>
        </trans-unit>
        <trans-unit id="2" resname="r"><source>A <bpt id="1">&lt;b></bpt>b<ept id="1">&lt;/b></ept></source><target><bpt id="1">&lt;b></bpt>B<ept id="1">&lt;/b></ept> ein</target></trans-unit>
        <trans-unit id="3"><source>Copy</source><target state='new'>Copy</target></trans-unit>
        <trans-unit id="4"><source>Hi. Bye.</source><seg-source><mrk mtype="seg" mid="1">Hi.</mrk> <mrk mtype="seg" mid="2">Bye.</mrk></seg-source><target/></trans-unit>
        <group translate="no"><trans-unit id="5"><source>Brand</source></trans-unit></group>
      </body></file></xliff>
      """;

  static final String NEW =
      """
      <xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"><file id="f">
        <unit id="1"><segment><source>A <pc id="1">big</pc> <mrk id="m" translate="no">Rex</mrk></source></segment></unit>
        <unit id="2"><segment state="final"><source>Yes</source><target>Ja</target></segment></unit>
      </file></xliff>
      """;

  @Test
  void version1GetsTargetsWithStates() {
    String state = " state=\"needs-review-translation\"";
    assertEquals(
        OLD.replace("en-US\"", "en-US\" target-language=\"de\"")
            .replace(
                "<x id=\"n\"/></source>",
                "<x id=\"n\"/></source>\n    <target"
                    + state
                    + ">PRESS <g id=\"a\">SAVE</g> &amp; <x id=\"n\"/></target>")
            .replace(" state='new'>Copy", state + ">COPY")
            .replace(
                "<target/>",
                "<target"
                    + state
                    + "><mrk mtype=\"seg\" mid=\"1\">HI.</mrk> <mrk mtype=\"seg\""
                    + " mid=\"2\">BYE.</mrk></target>"),
        translate(XLIFF, OLD, CAPITALS));
  }

  @Test
  void version2GetsTargetsAndNotes() {
    assertEquals(
        NEW.replace("srcLang=\"en\"", "srcLang=\"en\" trgLang=\"de\"")
            .replace(
                "<segment><s",
                "<notes><note category=\"Trellis\">a &lt; b</note></notes><segment"
                    + " state=\"initial\" subState=\"trellis:needs-review\"><s")
            .replace(
                "</mrk></source>",
                "</mrk></source><target><mrk id=\"m\" translate=\"no\">Rex</mrk>, <pc"
                    + " id=\"1\">groß</pc></target>"),
        translate(
            XLIFF, NEW, _ -> new Translated("<x2/>, <g1>groß</g1>", false, List.of("a < b"))));
  }

  @Test
  void exactMatchesAreTranslatedAndOthersHaveNotes() {
    String out =
        translate(
            XLIFF,
            OLD,
            s ->
                s.text().equals("Copy")
                    ? new Translated("Kopie", true, List.of())
                    : new Translated(s.text(), false, List.of("why")));
    assertTrue(out.contains("<target state=\"translated\">Kopie</target></trans-unit>"), out);
    assertTrue(out.contains("</target>\n    <note from=\"Trellis\">why</note>\n"), out);
  }

  @Test
  void aSecondPassChangesNothing() {
    for (String file : List.of(OLD, NEW)) {
      assertEquals(List.of(), texts(XLIFF, translate(XLIFF, file, CAPITALS)));
    }
  }

  @Test
  void aMemoryTakesOnlyFinishedTargets(@TempDir Path folder) throws IOException {
    List<Bilingual.Entry> pairs = new ArrayList<>();
    for (String file : List.of(OLD, NEW)) {
      Path path = Files.writeString(folder.resolve("a.xlf"), translate(XLIFF, file, CAPITALS));
      Bilingual.forEach(path, "en", "de", pairs::add);
    }
    assertEquals(
        List.of(
            new Bilingual.Entry("A <b>b</b>", "<b>B</b> ein", "r", "de", 7),
            new Bilingual.Entry("Yes", "Ja", null, "de", 3)),
        pairs);
  }

  @Test
  void anEntityIsNeitherLoadedNorExpanded(@TempDir Path folder) throws IOException {
    Path other = Files.writeString(folder.resolve("other.txt"), "elsewhere");
    String file =
        "<!DOCTYPE xliff [<!ENTITY e SYSTEM \""
            + other.toUri()
            + "\">]>"
            + NEW.replace("A <pc", "&e; <pc");
    assertEquals(List.of("<x1/> <g2>big</g2> <x3/>"), texts(XLIFF, file));
    assertTrue(translate(XLIFF, file, CAPITALS).contains("<target>&e; <pc"));
  }

  @Test
  void faultsHaveTheirLines() {
    assertEquals(
        "file, line 2: the file's source language is fr, but the model's is en",
        refusal(XLIFF, OLD.replace("en-US", "fr")));
    assertTrue(
        refusal(XLIFF, OLD.replace("</g>", "")).startsWith("file, line 4: not well-formed XML"));
    assertEquals("file, line 1: this is not XLIFF: its root is <tmx>", refusal(XLIFF, "<tmx/>"));
    assertTrue(refusal(XLIFF, "<a>".repeat(600)).contains("limit (500)"));
  }
}
