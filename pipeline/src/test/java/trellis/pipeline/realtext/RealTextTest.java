package trellis.pipeline.realtext;

import static java.util.function.Function.identity;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.text.InputException;

class RealTextTest {
  private static Translation best(ScriptedModel model, String line) {
    return model.results(Sentence.of(line), RealTextSettings.DEFAULT).getFirst();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '^',
      textBlock =
          """
          de; Ein Junge spielt. |Ein Mädchen tanzt! |Warum?
          de; Am 5. Mai kam Dr. Weber mit ca. 20 Kindern, z. B. Max. |Prof. Ott bzw. Frau Ott nicht.
          de; Er sagte: „Komm.“ |Sie kam.
          en; Dr. Brown of the U.S. Army met Mr. J. Smith, e.g. Bob. |It was 2024. |%s failed.
          en; Open a.txt. |Then stop.
          cs; Dne 5. května přišel Dr. Novák. |Pak odešel.
          zh; 猫。|狗！|猫
          hi; वह गया। |वह गया।
          """)
  void eachSentenceIsTranslatedAlone(String language, String cut) {
    var model = ScriptedModel.of(language, "en", identity());
    model.output(cut.replace("|", ""));
    assertEquals(List.of(cut.split(" ?\\|")), model.seen);
  }

  @Test
  void sentencesAreJoinedAsTheTargetJoinsThem() {
    assertEquals("猫。猫。", ScriptedModel.of("en", "zh", _ -> "猫。").output("A cat. A dog."));
    assertEquals("A cat. A cat.", ScriptedModel.of("zh", "en", _ -> "A cat.").output("猫。狗。"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "  One.  Two.\tThree \t",
        "One.\n\nTwo\r\n- three\n",
        "\n",
        "<p>One.</p><p><b>Two</b> and <i>three</i>.<br/>Four</p>",
        "Go to https://example.org/x, or %s (%d%%) 😀",
        "It costs 5 € (or €5) 😀, in 東京 today.",
        "Go 50 km∕h or so.",
        "<b>Bold. Still bold.</b> Plain."
      })
  void aModelThatCopiesGivesTheLineBack(String line) {
    assertEquals(line, ScriptedModel.of("en", "en", identity()).output(line));
  }

  @Test
  void aWrappedSentenceIsTranslatedWholeAndWrappedAgain() {
    var model = ScriptedModel.of("en", "de", _ -> "Eine Katze sitzt dort oben.");
    assertEquals(
        "Eine Katze sitzt\n  dort oben.\n", model.output("The cat is sitting\n  up there.\n"));
    assertEquals(List.of("The cat is sitting up there."), model.seen);
  }

  @Test
  void aLongSentenceIsCutAtItsCommas() {
    String clause = "mit Dr. Weber am 3. Oktober und ca. 20 Kindern im Park";
    var model = ScriptedModel.of("de", "en", _ -> "with 3 or 20.");
    assertEquals("with 3 or 20, with 3 or 20.", model.output(clause + ", " + clause + "."));
    assertEquals(List.of(clause + ",", clause + "."), model.sentences);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"2024", "...", "***", "😀", "https://example.org", "%s: %d", "<br>", "東京"})
  void aLineWithNothingToTranslateIsCopied(String line) {
    assertEquals(line, ScriptedModel.of("en", "fa", _ -> "nonsense").output(line));
  }

  @Test
  void whatTheModelCannotReadGoesRoundIt() {
    var model = ScriptedModel.of("en", "de", _ -> "Tom hat 5 Hunde.");
    assertEquals("Tom ☂ hat 5 Hunde Ελλάδα.", model.output("To\u00ADm ☂ has 5 do\u200Bgs Ελλάδα."));
    model.output("Tom’s café");
    assertEquals(List.of("Tom has 5 dogs.", "Tom's café"), model.seen);
  }

  @Test
  void aControlCharacterIsNeverGained() {
    assertEquals("ein Hund", ScriptedModel.of("en", "de", _ -> "ein \033Hund").output("a dog"));
  }

  @Test
  void joinersStayWhereTheyAreNeeded() {
    String needed = "می\u200Cخواهم 👨\u200D👩\u200D👧";
    assertEquals(needed + " Auflage", Invisible.strip(needed + " Auf\u200Clage\u200F"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          en; de; pay 1,250.75 EUR; zahle 1,250.75 EUR; zahle 1.250,75 EUR
          de; en; zahle 1.250,75 EUR; pay 1.250,75 EUR; pay 1,250.75 EUR
          de; en; zahle 1,250.75 EUR; pay 1.250,75 EUR; pay 1,250.75 EUR
          de; en; etwa 12000 Mann; some 12,000 men; some 12,000 men
          en; de; use Python 3.12; nimm Python 3,12; nimm Python 3.12
          fa; en; a ۷۳۹ b; c ۷۳۹ d; c 739 d
          zh; en; 猫 820 万; 8.2 million cats; 8.2 million cats
          en; zh; 8,200,000 cats; 820万猫; 820万猫
          de; en; um 10:30 Uhr; at half past ten; at half past ten
          """)
  void aNumberKeepsItsValue(String from, String to, String line, String output, String expected) {
    var model = ScriptedModel.of(from, to, text -> text.contains("Qa") ? "c Qa d" : output);
    assertEquals(expected, model.output(line));
    assertFalse(best(model, line).review().has(Review.Kind.REPAIRED));
  }

  @Test
  void aModelThatNeverCopiedGetsNounsAndNoTags() {
    var model =
        ScriptedModel.of(
            "de",
            "en",
            text -> text.endsWith("Hund") ? "Small dog" : "A small dog reads the Taxi.");
    model.captions = true;
    assertEquals(
        "A <b>small dog</b> reads the https://example.org.",
        model.output("Ein <b>kleiner Hund</b> liest dort https://example.org."));
    assertEquals(List.of("Ein kleiner Hund liest dort Taxi.", "kleiner Hund"), model.seen);
  }

  @Test
  void aChangedStretchIsSearchedAgainWithAStandIn() {
    var model =
        ScriptedModel.of(
            "de", "en", text -> text.contains("Qa") ? "Number Qa runs." : "Number 3338 runs.");
    Translation result = best(model, "Nummer 739 rennt.");
    assertEquals("Number 739 runs.", result.text());
    assertFalse(result.review().has(Review.Kind.REPAIRED));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          got %s on line %d; Zeile %d %s; Zeile %s %d
          open {{fileName}} now; öffne {{fileName}} {0} {{fileName}} jetzt; öffne {{fileName}} jetzt
          read %s; lies %s zu 5 %; lies %s zu 5
          up 1% now; um %1 mehr; um 1% mehr
          the memory; der %Speicher; der Speicher
          no field; kein %s Feld; kein Feld
          a <b>bold</b> word; ein </b>fettes<b> Wort; ein <b>fettes</b> Wort
          see https://example.org; siehe https://beispiel.org; siehe https://example.org
          harbour; Hahahahahafen; Hafen
          dog; Dog running dog.; Dog running
          """)
  void theLastRepairIsMarked(String line, String output, String expected) {
    Translation result = best(ScriptedModel.of("en", "de", _ -> output), line);
    assertEquals(expected, result.text());
    assertTrue(result.review().has(Review.Kind.REPAIRED));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"Leute, die die Schifffahrt mögen", "看看", "1000000 .....", "%2$s vor %1$s"})
  void ordinaryDoublingAndNumberedOrderPass(String output) {
    String line = output.contains("%") ? "%1$s after %2$s" : "two words";
    assertEquals(output, ScriptedModel.of("en", "en", _ -> output).output(line));
  }

  @Test
  void capitalsAreTranslatedAsOrdinaryText() {
    var model =
        ScriptedModel.of("de", "en", text -> text.contains("%s") ? "A man %s." : "He stands.");
    assertEquals(
        "A MAN %s. HE STANDS.",
        model.output("EIN MANN AUF DER STRASSE DER USA %s. DR. MANN STEHT."));
    assertEquals(
        List.of("Ein Mann auf der Straße der USA %s.", "Dr. Mann steht."), model.sentences);
    assertEquals("He stands.", model.output("NATO"));
    model.output("DER JUNGE, JUNGE FRAU, FISCHERHÜTTE");
    assertEquals("Der Junge, junge Frau, Fischerhütte", model.sentences.getLast());
  }

  @Test
  void aLineWithAPrefixIsTakenWholeAndKeepsIt() {
    var model = new ScriptedModel("en", "de", 1, request -> List.of(request.prefix() + " kam."));
    var request = Sentence.of("%s came. See %d.").withPrefix("Herr %s");
    assertEquals(
        "Herr %s kam %d.", model.results(request, RealTextSettings.DEFAULT).getFirst().text());
    assertEquals("%s came. See %d.", model.seen.getFirst());
  }

  @Test
  void everyEntryOfAListKeepsTheGuarantees() {
    List<String> first = List.of("A %s.", "Bad.", "Bad %d.", "Bad %s %s.", "B %s.");
    var model =
        new ScriptedModel(
            "en",
            "de",
            4,
            request -> request.source().contains("One") ? first : List.of("X.", "Y."));
    List<Translation> results =
        model.results(Sentence.of("One %s. Two."), RealTextSettings.DEFAULT);
    assertEquals("A %s. X.", results.getFirst().text());
    assertEquals(4, results.stream().map(Translation::text).distinct().count());
    results.forEach(
        result -> assertTrue(result.text().matches("[^%]*%s[^%]*[XY]\\."), result.text()));
  }

  @Test
  void theBestCombinationsAreThoseOfExhaustiveSearch() {
    var random = new SplittableRandom(1);
    for (int round = 0; round < 50; round++) {
      List<List<Double>> lists = new ArrayList<>();
      List<Double> sums = List.of(0.0);
      for (int i = random.nextInt(1, 5); i > 0; i--) {
        List<Double> list =
            random.doubles(random.nextInt(1, 6)).boxed().sorted(Comparator.reverseOrder()).toList();
        lists.add(list);
        sums = sums.stream().flatMap(sum -> list.stream().map(item -> sum + item)).toList();
      }
      assertEquals(
          sums.stream().sorted(Comparator.reverseOrder()).limit(7).toList(),
          Combinations.best(lists, Double::doubleValue, 7).stream()
              .map(pick -> pick.stream().reduce(0.0, Double::sum))
              .toList());
    }
  }

  @Test
  void termsAreWholeWordsLongestFirstOutsideStretches() {
    var glossary =
        new Glossary(
            Map.of("dog", "Köter", "hot dog", "Würstchen", "Office 365", "Büro", "猫", "Mieze"));
    var model = ScriptedModel.of("en", "de", identity());
    var line = Sentence.of("Dog, hot  dog, dogs, {dog}, /a/dog and Office 365 for 小猫.");
    assertEquals(
        "Köter, Würstchen, dogs, {dog}, /a/dog and Büro for 小Mieze.",
        model.results(line, RealTextSettings.of(glossary)).getFirst().text());
    assertEquals(
        "a Köter . b 1,250",
        model
            .results(Sentence.of("a dog . b 1,250"), new RealTextSettings(true, glossary))
            .getFirst()
            .text());
  }

  @Test
  void aGlossaryThatContradictsItselfIsRefused(@TempDir Path folder) throws IOException {
    Path file =
        Files.writeString(folder.resolve("terms.tsv"), "\uFEFFdog\tHund\r\n\r\ndog\tKöter\r\n");
    String message =
        assertThrows(InputException.class, () -> Glossary.read(file, "en", "de")).getMessage();
    assertEquals(file + ", line 3: 'dog' already has the translation 'Hund'", message);
  }

  /** A pattern that backtracks or recurses would hang or overflow on these. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "a", "a.", "%s", "<a ", "a@", "/a", "1,", "{", "😀", " ", "a-", "www.", "<b>", "1", "a😀"
      })
  void aLongLineOfOneThingComesThrough(String unit) {
    String line = "x " + unit.repeat(20_000 / unit.length()) + " y";
    String output = ScriptedModel.of("en", "en", identity()).output(line);
    assertEquals(
        line.replace(" ", "").length(), output.replace(" ", "").length(), line.length() / 50.0);
  }
}
