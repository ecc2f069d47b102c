package trellis.pipeline.realtext;

import static java.util.function.Function.identity;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.icu.text.MessageFormat;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.pipeline.stretches.GeneratedFields;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.text.Lines;
import trellis.text.Segment;
import trellis.text.Span;
import trellis.text.Span.Role;

/** Fields, markup and numbers, around models that keep them and models that do not. */
class WhatMustNotChangeTest {
  private static final Map<String, String> ENGLISH =
      Map.of(
          "ein", "a", "eine", "a", "hund", "dog", "rennt", "runs", "im", "in the", "großer",
          "large", "frau", "woman", "singt", "sings", "mädchen", "girl", "sieht", "sees");

  /** Translates word for word, keeps stand-ins, and drops all that is no word. */
  private static ScriptedModel wordsOnly() {
    return ScriptedModel.of(
        "de",
        "en",
        text -> {
          String words =
              Capitals.WORD
                  .matcher(text)
                  .results()
                  .map(MatchResult::group)
                  .map(
                      word ->
                          ENGLISH.getOrDefault(
                              word.toLowerCase(Locale.ROOT),
                              word.matches("Q.") ? word : word.toLowerCase(Locale.ROOT)))
                  .collect(Collectors.joining(" "));
          return words.isEmpty()
              ? ""
              : Character.toUpperCase(words.charAt(0))
                  + words.substring(1)
                  + (text.endsWith(".") ? "." : "");
        });
  }

  private static Translation best(ScriptedModel model, Segment segment, RealTextSettings settings) {
    return model.results(Sentence.of(segment), settings).getFirst();
  }

  private static Translation best(ScriptedModel model, String line) {
    return best(model, Segment.of(line), RealTextSettings.DEFAULT);
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      quoteCharacter = '^',
      textBlock =
          """
          Ein Hund sieht %1$,.2f im Park.           => A dog sees %1$,.2f in the park.
          Ein Hund sieht { -brand } und :name.      => A dog sees { -brand } und :name.
          Ein Hund rennt.\\nEine Frau singt:\\n\\n%s => A dog runs.\\nA woman sings\\n\\n%s
          Ein Hund rennt\\nim Park\\u2026            => A dog runs in the\\npark\\u2026
          Ein Hund\tEine Frau\t%d                   => A dog\tA woman\t%d
          {\\an8}Ein Hund rennt.                    => {\\an8}A dog runs.
          Ein &Hund rennt                           => A &dog runs
          Ein H&und rennt                           => A &dog runs
          Eine Fr_au singt                          => _A woman sings
          Hund ~rennt im Park                       => Dog ~runs in the park
          ^## Ein Hund im Park^                     => ## A dog in the park
          > - Ein Hund rennt.                       => > - A dog runs.
          | Ein Hund | Eine Frau |                  => | A dog | A woman |
          ```sh                                     => ```sh
          Ein **großer Hund** rennt im _Park_.      => A **large dog** runs in the _park_.
          Ein [großer Hund](https://a.org/b) rennt. => A [large dog](https://a.org/b) runs.
          Ein Hund sieht ![eine Frau](b/c.png).     => A dog sees ![a woman](b/c.png).
          Ein <b>großer <i>Hund</i></b> rennt.      => A <b>large <i>dog</i></b> runs.
          Ein Hund rennt.<a><sup>[1]</sup></a> Eine Frau singt.<sup>2</sup> => A dog runs.<a><sup>[1]</sup></a> A woman sings.<sup>2</sup>
          Ein H<b>un</b>d rennt.                    => A <b>dog</b> runs.
          Eine <q translate="no">Frau</q> singt.    => A <q translate="no">Frau</q> sings.
          Ein Hund sieht jörg@müller.de.            => A dog sees jörg@müller.de.
          Ein Hund sieht $HOME/.config/x.           => A dog sees $HOME/.config/x.
          Ein Hund sieht --farbe=rot.               => A dog sees --farbe=rot.
          Ein Hund sieht 192.168.100.200.           => A dog sees 192.168.100.200.
          Ein Hund sieht -1.250,75 € im Park.       => A dog sees -1,250.75 € in the park.
          Ein Hund sieht 8 im 2 Park.               => A dog sees 8 in the 2 park.
          Ein M&auml;dchen singt.                   => A girl sings.
          Ein M\\u00e4dchen sieht B\\u00e4r.         => A girl sees b\\u00e4r.
          """)
  void aModelThatKnowsOnlyWordsLosesNothing(String line, String expected) {
    Translation result = best(wordsOnly(), line);
    assertEquals(expected, result.text());
    assertFalse(result.review().has(Review.Kind.REPAIRED));
  }

  @Test
  void generatedFieldsSurviveAnyModel() {
    var random = new SplittableRandom(3);
    List<ScriptedModel> models =
        List.of(
            wordsOnly(),
            ScriptedModel.of("de", "en", _ -> "Nothing % at {all."),
            ScriptedModel.of("de", "en", text -> String.join(" ", Lines.split(text).reversed())),
            ScriptedModel.of("de", "en", text -> text.substring(0, text.length() / 2)));
    for (int round = 0; round < 1200; round++) {
      List<String> fields = Stream.generate(() -> GeneratedFields.any(random)).limit(2).toList();
      String line =
          "Ein Hund sieht "
              + fields.get(0)
              + " im Park "
              + fields.get(1)
              + GeneratedFields.oneOf(random, "", ".", " rennt.");
      String output = models.get(round % models.size()).output(line);
      fields.forEach(
          field -> assertEquals(count(field, line), count(field, output), line + " => " + output));
    }
  }

  private static int count(String part, String text) {
    return (text.length() - text.replace(part, "").length()) / part.length();
  }

  @Test
  void noTextBreaksTheTreatment() {
    var random = new SplittableRandom(Long.getLong("seed", 4));
    var noisy =
        ScriptedModel.of(
            "de", "en", text -> GeneratedFields.noise(new SplittableRandom(text.hashCode())));
    for (int round = 0; round < Integer.getInteger("rounds", 1500); round++) {
      String line = GeneratedFields.noise(random);
      assertDoesNotThrow(() -> noisy.output(line) + wordsOnly().output(line), line);
    }
  }

  @Test
  void aLongRuleIsCopied() {
    assertEquals("-".repeat(120), wordsOnly().output("-".repeat(120)));
    assertEquals("-=".repeat(300), wordsOnly().output("-=".repeat(300)));
  }

  @Test
  void anAcceleratorFollowsItsScript() {
    assertEquals("猫(&F):", ScriptedModel.of("en", "zh", _ -> "猫:").output("&File:"));
    assertEquals("Open &file", ScriptedModel.of("zh", "en", _ -> "Open file").output("猫(&F)"));
    assertEquals("Eine Datei", ScriptedModel.of("en", "de", _ -> "Eine _Datei").output("A file"));
    assertEquals(
        "R&D, birth_place", ScriptedModel.of("en", "en", identity()).output("R&D, birth_place"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          set rgb(255,128,100);  set rgb(255,128,100)
          at (100,200);          at (100,200)
          set 255,128,100;       set 255,128,100
          see section 4.12;      see section 4.12
          use V2.02;             use V2.02
          at 12.30 pm;           at 12.30 pm
          go to 2.10 now;        go to 2.10 now
          lift 2.5 kg;           lift 2,5 kg
          pay $1,200;            pay $1.200
          see 1,200 men;         see 1.200 men
          see 2.5 million men;   see 2,5 million men
          """)
  void onlyQuantitiesAreRespelled(String line, String expected) {
    assertEquals(expected, ScriptedModel.of("en", "de", identity()).output(line));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          take 8 pills every 2 hours; alle zwei Stunden acht Pillen; alle zwei Stunden acht Pillen; false
          take 8 pills every 2 hours; alle 2 Stunden 2 Pillen; alle 2 Stunden 8 Pillen; true
          take 3 pills; nimm 4 Pillen; nimm 3 Pillen; true
          take 8 pills; nimm achtzig Pillen; nimm achtzig 8 Pillen; true
          two men and 3 dogs; 2 Männer und 3 Hunde; 2 Männer und 3 Hunde; false
          it is -500 now; es ist minus 500; es ist minus 500; false
          it is -500 now; es ist 500; es ist -500; true
          pay $1200; zahle 1.200 Dollar; zahle 1.200 Dollar; false
          pay $1200; zahle 1200 $; zahle 1200 $; false
          pay $1200; zahle 1200; zahle $1200; true
          lift 5 lb; hebe fünf Pfund; hebe fünf Pfund; false
          lift 5 lb; hebe 5 kg; hebe 5 lb; true
          see section 4.12; siehe Abschnitt 4,12; siehe Abschnitt 4.12; false
          it weighs 2.5 tons; es wiegt 2,5 Tonnen; es wiegt 2,5 Tonnen; false
          come at 8 pm; komm um 20 Uhr; komm um 20 Uhr; false
          come at 10:30; komm um 10:40; komm um 10:40 10:30; true
          on 2024-03-12; am 12. März 2024; am 12. März 2024; false
          """)
  void everyNumberSurvivesInFiguresOrWords(
      String line, String output, String expected, boolean repaired) {
    Translation result = best(ScriptedModel.of("en", "de", _ -> output), line);
    assertEquals(expected, result.text());
    assertEquals(repaired, result.review().has(Review.Kind.REPAIRED));
    assertEquals(repaired, result.review().has(Review.Kind.NUMBER_MISSING));
  }

  @Test
  void aPluralGetsTheFormsOfItsTarget() {
    String message =
        "{n, plural, =0 {no file} one {# file by {who}} other {# files by {who}}} found";
    Map<String, String> russian =
        Map.of(
            "no file",
            "net",
            "1 file by {0}",
            "1 fail {0}",
            "2 files by {0}",
            "2 faila {0}",
            "5 files by {0}",
            "5 failov {0}",
            "{0} files by {1}",
            "{0} faila {1}",
            "{0} found",
            "naideno {0}");
    String output = ScriptedModel.of("en", "ru", russian::get).output(message);
    assertEquals(
        "naideno {n, plural, =0 {net} one {# fail {who}} few {# faila {who}} many {# failov {who}}"
            + " other {# faila {who}}}",
        output);
    assertEquals(
        "naideno 21 fail A",
        new MessageFormat(output, Locale.of("ru")).format(Map.of("n", 21, "who", "A")));
    assertEquals(
        "{n, plural, other {# x}}",
        ScriptedModel.of("en", "ja", identity()).output("{n, plural, one {a y} other {# x}}"));
  }

  @Test
  void aSelectKeepsItsCasesAndItsQuoting() {
    String nested =
        """
        {g, select,
          f{she has {n, plural, offset:1 one{one} other{# '{' more}}}
          other{they}
        }.\
        """;
    assertEquals(nested, ScriptedModel.of("en", "en", identity()).output(nested));
    String french =
        ScriptedModel.of("en", "fr", _ -> "d'{0}").output("{g, select, other {of {who}}}");
    assertEquals(
        "d'A", new MessageFormat(french, Locale.FRENCH).format(Map.of("g", "x", "who", "A")));
  }

  @Test
  void aLoopAmongCodesOrWordsIsCut() {
    String loop = "Modus (Gray_1/Gray_8/Gray_8/Gray_16/Gray_8/Gray_16/Gray_8/Gray_8/Gray_)";
    String codes = ScriptedModel.of("en", "de", _ -> loop).output("Mode (Gray_1/Gray_8/Gray_16)");
    assertEquals(List.of(1, 1), List.of(count("Gray_8", codes), count("Gray_16", codes)), codes);
    String words = "Farbe rot/blau/blau/rot/blau/rot/rot/blau/grün/rot/blau/blau/rot";
    Translation result = best(ScriptedModel.of("en", "de", _ -> words), "Colour red/blue");
    assertEquals("Farbe rot/blau/blau/rot/blau", result.text());
    assertTrue(result.review().has(Review.Kind.REPAIRED));
  }

  @Test
  void aModelOfEscapedTextGetsAndWritesItsEscapes() {
    var model = ScriptedModel.of("de", "en", _ -> "it &apos;s &quot; good &quot;");
    model.unknown = "\"'";
    Translation result = best(model, "es ist &quot; gut");
    assertEquals("it &apos;s &quot; good &quot;", result.text());
    assertEquals(List.of("es ist &quot; gut"), model.seen);
  }

  @Test
  void curlyQuotesThatAModelLacksBecomeStraight() {
    assertEquals(
        "say \"it's\" 'so'", ScriptedModel.of("en", "en", identity()).output("say “it’s” ‘so’"));
  }

  @Test
  void markupMovesWithItsWords() {
    Map<String, String> english =
        Map.of(
            "Den Ball sieht heute der Hund.",
            "Today the dog sees the ball.",
            "Ball",
            "Ball",
            "der Hund",
            "The dog");
    String line = "Den ⟦1⟧Ball⟦/1⟧ sieht heute ⟦2⟧der Hund⟦/2⟧.";
    var segment =
        new Segment(
            line,
            List.of(
                span(line, "⟦1⟧", Role.OPEN),
                span(line, "⟦/1⟧", Role.CLOSE),
                span(line, "⟦2⟧", Role.OPEN),
                span(line, "⟦/2⟧", Role.CLOSE)),
            null);
    assertEquals(
        "Today ⟦2⟧the dog⟦/2⟧ sees the ⟦1⟧ball⟦/1⟧.",
        best(ScriptedModel.of("de", "en", english::get), segment, RealTextSettings.DEFAULT).text());
  }

  private static Span span(String line, String text, Role role) {
    return new Span(line.indexOf(text), line.indexOf(text) + text.length(), role);
  }

  @Test
  void spansAndPatternsHoldInPlainTextToo() {
    String line = "Ein\u00AD Hund<x1/> sieht Frau im Park";
    var segment =
        new Segment(
            line, List.of(span(line, "<x1/>", Role.MARK), span(line, "Frau", Role.WORD)), null);
    for (RealTextSettings settings : List.of(RealTextSettings.DEFAULT, RealTextSettings.PLAIN)) {
      assertEquals(
          "A dog<x1/> sees Frau in the Park",
          best(wordsOnly(), segment, settings.protecting(List.of(Pattern.compile("P\\w+|x1"))))
              .text());
    }
  }

  @Test
  void plainTextIsCutOnlyIfItIsTooLong() {
    var model = ScriptedModel.of("de", "en", identity());
    String sentence = "eins zwei drei vier fünf sechs sieben acht .";
    for (int times : new int[] {2, 3}) {
      String line = String.join(" ", Collections.nCopies(times, sentence));
      assertEquals(line, best(model, Segment.of(line), RealTextSettings.PLAIN).text());
    }
    assertEquals(List.of(sentence + " " + sentence, sentence, sentence, sentence), model.seen);
  }
}
