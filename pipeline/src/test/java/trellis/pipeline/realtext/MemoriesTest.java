package trellis.pipeline.realtext;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.Corrections;
import trellis.pipeline.memory.Memories;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.Review.Kind;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.PairFile.Pair;
import trellis.text.Segment;

/** Memories and glossaries around a model of any kind. The sentences are model-written. */
class MemoriesTest {
  private static final String RIVALS =
      """
      <tmx><body>
      <tu><prop type="x-context">menu</prop>%s</tu>
      <tu>%s</tu>
      <tu><prop type="file">bills.html</prop>%s</tu>
      <tu changedate="20260601T000000Z"><prop type="x-Context">0, 0</prop>%s</tu>
      <tu changedate="20150101T000000Z">%s</tu>
      <tu><tuv xml:lang="en"><seg>Street</seg></tuv><tuv xml:lang="de-DE"><seg>Straße</seg></tuv></tu>
      <tu changedate="20260601T000000Z"><tuv xml:lang="en"><seg>Street</seg></tuv>
        <tuv xml:lang="de-CH"><seg>Strasse</seg></tuv></tu>
      </body></tmx>
      """
          .formatted(
              unit("Open", "Öffnen"),
              unit("Open", "Offen"),
              unit("Open", "Unbezahlt"),
              unit("Sign in", "Anmelden"),
              unit("Sign in", "Einloggen"));

  @TempDir Path folder;

  private Function<Sentence, String> model = request -> "Modell " + request.source();
  private RealTextSettings settings = RealTextSettings.DEFAULT;

  private static String unit(String source, String target) {
    return "<tuv xml:lang='en'><seg>%s</seg></tuv><tuv xml:lang='de'><seg>%s</seg></tuv>"
        .formatted(source, target);
  }

  private Path file(String text) {
    try {
      return Files.writeString(
          Files.createTempFile(
              folder, "", text.startsWith("msg") ? ".po" : text.startsWith("<xliff") ? ".xlf" : ""),
          text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void remember(String... files) {
    settings =
        settings.withMemories(Memories.read(Stream.of(files).map(this::file).toList(), "en", "de"));
  }

  private Translation translate(Segment segment) {
    return new ScriptedModel("en", "de", 1, request -> List.of(model.apply(request)))
        .results(Sentence.of(segment), settings)
        .getFirst();
  }

  private Translation translate(String text) {
    return translate(Segment.of(text));
  }

  private Translation translate(String text, String context) {
    return translate(Segment.of(text).withContext(context));
  }

  @Test
  void rivalsAreChosenByContextThenLocaleThenDateThenOrder() {
    remember(RIVALS, "Close\tZu\nClose\tSchließen\n");
    assertEquals("Öffnen", translate("Open", "menu").text());
    assertEquals("Offen", translate("Open").text());
    assertEquals("Offen", translate("Open", "toolbar").text());
    assertEquals("Anmelden", translate("Sign in").text());
    assertEquals("Straße", translate("Street").text());
    assertEquals("Schließen", translate("Close").text());
    settings = settings.withMemories(settings.memories().withLocale("de-CH"));
    assertEquals("Strasse", translate("Street").text());
  }

  @Test
  void rivalsAreShownAndMarkedUnlessTheUserHasDecided() {
    remember("Sign in\tLos\nOK\tOK\nOK\tOK\n", RIVALS);
    Translation open = translate("Open");
    assertEquals(
        List.of(
            Map.of("target", "Unbezahlt", "context", "bills.html", "locale", "de"),
            Map.of("target", "Öffnen", "context", "menu", "locale", "de")),
        open.details().get("rivals").stream().map(Translation.Detail::fields).toList());
    assertTrue(open.review().has(Kind.RIVAL_MATCHES));
    assertEquals(List.of(), translate("Open", "menu").review().reasons());
    assertEquals(List.of(), translate("OK").review().reasons());
    Translation earlier = translate("Sign in");
    assertEquals("Los", earlier.text());
    assertEquals(2, earlier.details().get("rivals").size());
    assertEquals(List.of(), earlier.review().reasons());
  }

  @Test
  void aTablesContextsReachEachSentenceOfALine() {
    remember("en\tde\tcontext\nOpen.\tÖffnen.\tmenu\nOpen.\tOffen.\t\n");
    assertEquals("Modell Go now. Öffnen.", translate("Go now. Open.", "menu").text());
    assertFalse(Match.isExact(translate("Go now. Open.", "menu")));
    assertTrue(Match.isExact(translate("Open.")));
  }

  @Test
  void poAndXliffFilesAreMemoriesWithContexts() {
    remember(
        """
        msgctxt "menu"
        msgid "Open"
        msgstr "Öffnen"

        #, fuzzy
        msgid "Close"
        msgstr "Nah"
        """,
        """
        <xliff version="1.2"><file source-language="en" target-language="de"><body>
        <trans-unit id="1" resname="status"><source>Open</source><target>Offen</target></trans-unit>
        </body></file></xliff>
        """);
    assertEquals("Öffnen", translate("Open", "menu").text());
    assertEquals("Offen", translate("Open", "status").text());
    assertEquals("Modell Close", translate("Close").text());
  }

  @Test
  void aPairWithOtherPlaceholdersOrNumbersIsNoExactMatch() {
    remember(
        """
        Could not open %s\t%d fehlt
        Wait 1500 ms.\t1000 ms warten.
        See %s\tSiehe %s
        See %s\tSiehe
        """);
    assertEquals("Modell Could not open %s", translate("Could not open %s").text());
    assertEquals("Modell Wait 1500 ms.", translate("Wait 1500 ms.").text());
    assertEquals("Siehe %s", translate("See %s").text());
  }

  @Test
  void aSegmentWithLineBreaksAndTabsReturnsAsStored() {
    remember(
        "<tmx><body><tu>%s</tu><tu>%s</tu><tu>%s</tu></body></tmx>"
            .formatted(
                unit("Usage: ls\n\nLists files.", "Aufruf: ls\n\nListet auf."),
                unit("Size:\tbig", "Größe:\tgroß"),
                unit("For\u00A0example", "Z.\u00A0B.")));
    assertEquals("Aufruf: ls\n\nListet auf.\n", translate("Usage: ls\n\nLists files.\n").text());
    assertEquals("Größe:\tgroß", translate("Size:\tbig").text());
    assertEquals("Z.\u00A0B.", translate("For\u00A0example").text());
    assertEquals("Z.\u00A0B.", translate("For example").text());
    // One line in must stay one line out, and one field.
    assertEquals("Aufruf: ls Listet auf.", translate("Usage: ls Lists files.").text());
    assertEquals("Größe: groß", translate("Size: big").text());
  }

  @Test
  void aTermInsideAnotherWordIsMissing() {
    settings = RealTextSettings.of(new Glossary(Map.of("port", "Port")));
    remember("No port.\tKein Support.\nOne port.\tEin USB-Port.\n");
    model = _ -> "Kein Port.";
    assertEquals("Kein Port.", translate("No port.").text());
    assertEquals("Ein USB-Port.", translate("One port.").text());
    assertFalse(
        Match.isExact(translate(Segment.of("One port.").withTerms(Map.of("port", "Hafen")))));
  }

  @Test
  void aNearMatchReachesTheModelIfItIsSimilarEnough() {
    remember("Open the door\tTür auf\n", "Open the gate\tTor auf\nOpen the big file\tDatei auf\n");
    model =
        request ->
            request.guidance().match() == null
                ? "frei"
                : "wie " + request.guidance().match().target();
    assertEquals("wie Tür auf", translate("Open the box").text());
    assertEquals("wie Datei auf", translate("Open the big box").text());
    assertEquals(0.75, Match.behind(translate("Open the big box")).similarity());
    settings = settings.withMemories(settings.memories().withMinSimilarity(0.7));
    assertEquals("frei", translate("Open the box").text());
    assertNull(Match.behind(translate("Open the box")));
  }

  @Test
  void noNearMatchComesBackAsStoredUnmarked() throws URISyntaxException {
    Path table = Path.of(getClass().getResource("near-matches.tsv").toURI());
    settings = settings.withMemories(Memories.read(List.of(table), "en", "de"));
    int count = 0;
    for (String row : Lines.read(table).stream().skip(1).toList()) {
      List<String> cells = List.of(row.split("\t"));
      String stored = cells.get(1);
      for (String source : cells.subList(2, cells.size())) {
        model = request -> request.guidance().match() == null ? request.source() : stored;
        assertEquals(
            Lines.split(source).getFirst(), Lines.split(translate(source).text()).getFirst());
        model = _ -> stored;
        Translation stubborn = translate(source);
        assertTrue(stubborn.review().has(Kind.MATCH_DIFFERENCE), source + " gave " + stubborn);
        count++;
      }
    }
    assertEquals(100, count);
  }

  @Test
  void theMarkSaysWhatDiffers() {
    remember("Keep at least one file.\tBehalte eine Datei.\n");
    model = _ -> "Behalte eine Datei.";
    assertEquals("\"least\" became \"most\"", reason("Keep at most one file."));
    assertEquals("\"never\" is new, \"one\" is gone", reason("Never keep at least file."));
    assertEquals("case or punctuation", reason("Keep at least one file?"));
  }

  @Test
  void droppingTheOldNameDoesNotTranslateTheNewOne() {
    remember("Send the report to Alice.\tSende den Bericht an Alice.\n");
    model = _ -> "Sende den Bericht an.";
    assertEquals("\"alice\" became \"bob\"", reason("Send the report to Bob."));
    assertFalse(translate("Send the report to.").review().has(Kind.MATCH_DIFFERENCE));
    model = _ -> "Sende den Bericht an Bob.";
    assertFalse(translate("Send the report to Bob.").review().has(Kind.MATCH_DIFFERENCE));
  }

  private String reason(String source) {
    return translate(source).review().reasons().stream()
        .filter(reason -> reason.kind() == Kind.MATCH_DIFFERENCE)
        .findFirst()
        .orElseThrow()
        .detail();
  }

  @Test
  void aCorrectionWinsAtOnceAndReplacesTheLast() {
    remember("Open\tAuf\n");
    var corrections = new Corrections(new Languages("en", "de", false), List.of());
    settings = settings.withMemories(settings.memories().withCorrections(corrections));
    corrections.add(new Pair("Open", "Offen", 0));
    for (int i = 0; i < 300; i++) {
      corrections.add(new Pair("Line " + i, "Zeile " + i, 0));
    }
    assertEquals("Offen", translate("Open").text());
    corrections.add(new Pair("Open", "Öffnen", 0));
    corrections.add(new Pair("Open", "Unbezahlt", 0).in("bill"));
    assertEquals("Öffnen", translate("Open").text());
    assertEquals("Unbezahlt", translate("Open", "bill").text());
    assertEquals("Zeile 299", translate("Line 299").text());
  }

  @Test
  void aGlossaryMayHaveCommentsNotesAndGaps() {
    List<String> notes = new ArrayList<>();
    for (String table :
        List.of(
            "# Terms -*- coding: utf-8 -*-\ndog\tKöter\t\n",
            "dog\tKöter\tthe client's wish\ncat\tMieze\n",
            "en\tde\tfr\ncat\t\tchat\ndog\tKöter\t\n")) {
      settings = RealTextSettings.of(Glossary.read(file(table), "en", "de", notes::add));
      assertTrue(translate("a dog").text().contains("Köter"), table);
    }
    assertEquals(1, notes.size());
    assertTrue(
        notes
            .getFirst()
            .endsWith("skipped 1 of 2 entries that lack en or de, the first at line 2"));
    for (String table : List.of("1\tdog\tKöter\n", "dog,Köter\n", "en\tde\ndog\t\n")) {
      assertThrows(InputException.class, () -> Glossary.read(file(table), "en", "de"), table);
    }
  }
}
