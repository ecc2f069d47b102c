package trellis.text.subword;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.Samples;
import trellis.text.subword.Bpe.Merge;

class BpeTest {
  private static final List<String> LETTERS = List.of("a", "a", "b", "c", "ｚ", "🚲");

  @TempDir Path folder;

  @Test
  void countsOverlapsAndBreaksTiesByCodePoint() {
    assertEquals("#version: 0.2\na a\naa a\naaa a</w>\n", Bpe.learn(Map.of("aaaa", 2), 9).codes());
    assertEquals("🚲", Bpe.learn(Map.of("ｚa", 2, "🚲a", 2), 1).merges().getFirst().left());
    assertEquals(List.of(), Bpe.learn(Map.of("once", 1), 9).merges());
  }

  @Test
  void learnsWhatRecountingAfterEachMergeLearns() {
    var random = new Random(1);
    for (int trial = 0; trial < 150; trial++) {
      Map<String, Integer> counts = randomCounts(random);
      assertEquals(learnPlainly(counts, 40), Bpe.learn(counts, 40).merges());
    }
  }

  @Test
  void appliesMergesInAnyOrderAsRescanningDoes() {
    var random = new Random(2);
    for (int trial = 0; trial < 100; trial++) {
      List<Merge> merges = new ArrayList<>(Bpe.learn(randomCounts(random), 40).merges());
      Collections.shuffle(merges, random);
      var bpe = new Bpe(merges);
      for (String word : randomCounts(random).keySet()) {
        assertEquals(applyPlainly(merges, word), bpe.apply(word));
      }
    }
  }

  @Test
  void reproducesSubwordNmtFromSeveralThreads() {
    Bpe bpe = Bpe.read(Samples.data("scoring/subword-nmt/codes"));
    List<String> lines = Lines.read(Samples.data("iwslt14-part/test.de.gz"));
    assertEquals(
        Lines.read(Samples.data("scoring/subword-nmt/test.bpe.de.gz")),
        lines.parallelStream().map(bpe::apply).toList());
  }

  @Test
  void reservedWordsSurviveCodesFilesAndOutput() throws IOException {
    var counts = Samples.RESERVED.stream().collect(Collectors.toMap(word -> word, _ -> 5));
    String line = String.join(" ", Samples.RESERVED) + " @@@ a@@b end";
    for (int merges = 0; merges < 60; merges++) {
      Bpe learned = Bpe.learn(counts, merges);
      Bpe bpe = read(learned.codes());
      assertEquals(learned.merges(), bpe.merges());
      assertEquals(line, bpe.apply(line).replace("@@ ", ""));
    }
  }

  @Test
  void streamsGiveWhatSingleLinesGive() throws IOException {
    var random = new Random(4);
    List<String> lines = new ArrayList<>();
    var byLine = new WordCounts();
    for (int i = 0; i < 30_000; i++) {
      lines.add(Samples.line(random, Samples.AWKWARD, i == 9 ? 5000 : 30));
      byLine.add(Lines.words(lines.getLast()));
    }
    var streamed = new WordCounts();
    streamed.addAll(reader(lines));
    assertEquals(byLine.asMap(), streamed.asMap());

    Bpe bpe = Bpe.learn(streamed.asMap(), 100);
    var out = new StringWriter();
    bpe.apply(reader(lines), out);
    assertEquals(
        lines.stream().map(line -> bpe.apply(line) + "\n").collect(Collectors.joining()),
        out.toString());
  }

  @Test
  void copesWithOneVeryLongWord() {
    String word = Samples.line(new Random(3), List.of("书", "我", "们", "的", "好"), 200_000);
    String pieces = Bpe.learn(Map.of(word, 1), 500).apply(word);
    assertEquals(word, pieces.replace("@@ ", ""));
    assertTrue(Lines.split(pieces).size() < word.length() / 2);
  }

  @Test
  void readsUntidyCodesAndRefusesWrongOnes() throws IOException {
    assertEquals("ab@@ c", read("\ufeff#version: 0.2 \r\na b \r\n\r\n").apply("abc"));
    assertTrue(
        assertThrows(InputException.class, () -> read("the 1234\n"))
            .getMessage()
            .contains("line 1"));
    assertTrue(
        assertThrows(InputException.class, () -> read("#version: 0.2\na b 7\n"))
            .getMessage()
            .contains("line 2"));
  }

  @Test
  void readsTheCodesOfFastBpeAndOfVersionOne() throws IOException {
    String text = "boat boats at";
    assertEquals("boat bo@@ a@@ t@@ s at", read("b o 90\na t</w> 70\nbo at</w> 40\n").apply(text));
    assertEquals("boat bo@@ a@@ t@@ s at", read("b o\na t</w>\nbo at</w>\n").apply(text));
    Bpe old = read("b o\na t\nbo at\nboat </w>\n");
    assertEquals("boat boat@@ s at", old.apply(text));
    assertEquals(old.apply(text), read(old.codes()).apply(text));
    var random = new Random(4);
    for (int i = 0; i < 300; i++) {
      String line = Samples.line(random, Samples.AWKWARD, 12);
      assertEquals(String.join(" ", Lines.words(line)), old.apply(line).replace("@@ ", ""));
    }
  }

  private static LineReader reader(List<String> lines) {
    byte[] text = (String.join("\n", lines) + "\n").getBytes(UTF_8);
    return LineReader.of(new ByteArrayInputStream(text), "in");
  }

  private Bpe read(String codes) throws IOException {
    return Bpe.read(Files.writeString(folder.resolve("codes"), codes));
  }

  private static Map<String, Integer> randomCounts(Random random) {
    Map<String, Integer> counts = new HashMap<>();
    for (int i = 0; i < 20; i++) {
      counts.put("a" + Samples.line(random, LETTERS, 12), 1 + random.nextInt(4));
    }
    return counts;
  }

  private static List<Merge> learnPlainly(Map<String, Integer> counts, int limit) {
    Map<String, List<String>> words = new HashMap<>();
    counts.keySet().forEach(word -> words.put(word, characters(word)));
    Comparator<String> byCodePoint =
        Comparator.comparing(s -> s.codePoints().toArray(), Arrays::compare);
    List<Merge> merges = new ArrayList<>();
    while (merges.size() < limit) {
      Map<Merge, Integer> pairs = new HashMap<>();
      words.forEach(
          (word, symbols) ->
              pairs(symbols).forEach(pair -> pairs.merge(pair, counts.get(word), Integer::sum)));
      var best =
          pairs.keySet().stream()
              .filter(pair -> pairs.get(pair) > 1)
              .max(
                  Comparator.<Merge>comparingInt(pairs::get)
                      .thenComparing(Merge::left, byCodePoint)
                      .thenComparing(Merge::right, byCodePoint));
      if (best.isEmpty()) {
        break;
      }
      merges.add(best.get());
      words.values().forEach(symbols -> merge(symbols, best.get()));
    }
    return merges;
  }

  private static String applyPlainly(List<Merge> merges, String word) {
    List<String> symbols = characters(word);
    while (true) {
      var first = merges.stream().filter(pairs(symbols)::contains).findFirst();
      if (first.isEmpty()) {
        return String.join("@@ ", symbols).replace("</w>", "");
      }
      merge(symbols, first.get());
    }
  }

  private static List<String> characters(String word) {
    var symbols = new ArrayList<>(word.codePoints().mapToObj(Character::toString).toList());
    symbols.add(symbols.removeLast() + "</w>");
    return symbols;
  }

  private static List<Merge> pairs(List<String> symbols) {
    List<Merge> pairs = new ArrayList<>();
    for (int i = 1; i < symbols.size(); i++) {
      pairs.add(new Merge(symbols.get(i - 1), symbols.get(i)));
    }
    return pairs;
  }

  private static void merge(List<String> symbols, Merge merge) {
    for (int i = 0; i + 1 < symbols.size(); i++) {
      if (merge.equals(new Merge(symbols.get(i), symbols.get(i + 1)))) {
        symbols.set(i, symbols.get(i) + symbols.remove(i + 1));
      }
    }
  }
}
