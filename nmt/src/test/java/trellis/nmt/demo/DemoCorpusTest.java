package trellis.nmt.demo;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.nmt.demo.Clause.Tense;
import trellis.nmt.demo.DemoLexicon.Verb;
import trellis.text.Lines;
import trellis.text.Tokenizer;

class DemoCorpusTest {
  @TempDir Path folder;

  @Test
  void heldOutSentencesAreNewButTheirWordsAreNot() {
    DemoCorpus.write(folder);
    for (String language : List.of("de", "en")) {
      List<String> training = Lines.read(folder.resolve("train." + language));
      assertEquals(4000, training.size());
      Set<String> seen = new HashSet<>(training);
      for (String split : List.of("valid.", "test.")) {
        List<String> heldOut = Lines.read(folder.resolve(split + language));
        assertEquals(200, heldOut.size());
        heldOut.forEach(sentence -> assertTrue(seen.add(sentence), sentence));
        assertTrue(vocabulary(training).containsAll(vocabulary(heldOut)));
      }
      int words = vocabulary(training).size();
      assertTrue(words >= 150 && words <= 200, language + " has " + words);
    }
  }

  private static Set<String> vocabulary(List<String> sentences) {
    Set<String> words = new HashSet<>();
    Tokenizer tokenizer = Tokenizer.of(/* tokenized= */ false);
    sentences.forEach(line -> words.addAll(tokenizer.tokenize(line.toLowerCase(Locale.ROOT))));
    return words;
  }

  @Test
  void isTheSameEveryTime() throws IOException {
    DemoCorpus.write(folder.resolve("a"));
    DemoCorpus.write(folder.resolve("b"));
    assertEquals(-1, Files.mismatch(folder.resolve("a/train.de"), folder.resolve("b/train.de")));
  }

  @Test
  void eachSourceHasOneTranslation() {
    var grammar = new DemoGrammar(7);
    Map<String, String> translations = new HashMap<>();
    int draws = 30_000;
    for (int i = 0; i < draws; i++) {
      Phrase pair = grammar.sentence();
      assertEquals(
          translations.computeIfAbsent(pair.german(), _ -> pair.english()), pair.english());
      assertFalse(pair.english().matches(".*\\b[Aa] [aeiou].*"), pair.english());
    }
    assertTrue(translations.size() < draws, "some source must recur, or nothing was compared");
  }

  @Test
  void separableVerbMovesAsInGerman() {
    assertEquals(
        new Phrase("er ruft heute Anna an", "he calls Anna today"), call(Tense.PRESENT).main());
    assertEquals(
        new Phrase("heute hat er Anna angerufen", "today he called Anna"),
        call(Tense.PERFECT).timeFirst());
    assertEquals("er heute Anna anruft", call(Tense.PRESENT).subordinate().german());
    assertEquals("er heute Anna anrufen will", call(Tense.WISH).subordinate().german());
    assertEquals("does he want to call Anna today", call(Tense.WISH).question().english());
  }

  private static Clause call(Tense tense) {
    Verb call =
        DemoLexicon.VERBS.stream()
            .filter(verb -> verb.particle().equals("an"))
            .findAny()
            .orElseThrow();
    return new Clause(
        new Phrase("er", "he"),
        false,
        call,
        tense,
        false,
        Phrase.NONE,
        new Phrase("Anna", "Anna"),
        Phrase.NONE,
        new Phrase("heute", "today"));
  }
}
