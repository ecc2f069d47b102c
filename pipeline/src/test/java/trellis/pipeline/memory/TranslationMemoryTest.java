package trellis.pipeline.memory;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.pipeline.translate.Match;
import trellis.text.Lines;
import trellis.text.Tokenizer;

class TranslationMemoryTest {
  private static final Words WORDS = new Words(Tokenizer.of(false));

  private static TranslationMemory memory(String... sides) {
    return new TranslationMemory(
        WORDS,
        add -> {
          for (int i = 0; i < sides.length; i += 2) {
            add.accept(sides[i], sides[i + 1]);
          }
        });
  }

  private static int wholeTable(int[] a, int[] b) {
    int[][] table = new int[a.length + 1][b.length + 1];
    for (int i = 0; i <= a.length; i++) {
      for (int j = 0; j <= b.length; j++) {
        table[i][j] =
            i == 0 || j == 0
                ? i + j
                : Math.min(
                    table[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1),
                    Math.min(table[i - 1][j], table[i][j - 1]) + 1);
      }
    }
    return table[a.length][b.length];
  }

  private static double similarity(int[] a, int[] b) {
    return 1 - (double) wholeTable(a, b) / Math.max(a.length, b.length);
  }

  @Test
  void editDistanceIsThatOfTheWholeTable() {
    var random = new SplittableRandom(1);
    for (int trial = 0; trial < 2000; trial++) {
      int words = 1 + random.nextInt(40);
      int[] query = random.ints(random.nextInt(70), -1, words).toArray();
      int[] other = random.ints(random.nextInt(70), 0, words).toArray();
      assertEquals(wholeTable(query, other), new EditDistance(query).to(other, 0, other.length));
    }
  }

  @Test
  void theIndexFindsWhatBruteForceFinds() {
    var random = new SplittableRandom(2);
    int words = 300;
    List<int[]> all =
        Stream.generate(
                () ->
                    random
                        .doubles(1 + random.nextInt(12))
                        .mapToInt(x -> (int) (words * x * x * x))
                        .toArray())
            .limit(700)
            .toList();
    var index = new FuzzyIndex(all.subList(0, 400), words);
    for (int[] query : all.subList(400, all.size())) {
      query[0] = random.nextInt(4) == 0 ? -1 : query[0];
      double best =
          IntStream.range(0, 400)
              .filter(s -> s % 5 != 0)
              .mapToDouble(s -> similarity(query, all.get(s)))
              .max()
              .orElseThrow();
      FuzzyIndex.Hit hit = index.nearest(query, 0.3, s -> s % 5 != 0);
      assertEquals(best < 0.3 - 1e-9 ? 0 : best, hit == null ? 0 : hit.similarity(), 1e-9);
      if (hit != null) {
        assertEquals(best, similarity(query, all.get(hit.sentence())), 1e-9);
      }
    }
  }

  @Test
  void anExactMatchKeepsItsCaseAndTheLastCopyWins() {
    TranslationMemory memory =
        memory("Open file", "alt", "open file", "klein", "Open file", "neu", "Open file", " ");
    assertEquals("neu", memory.withSource(" Open file").getLast().target());
    assertEquals("klein", memory.nearest("open file").orElseThrow().target());
    assertEquals(List.of(), memory.withSource("OPEN FILE"));
    assertEquals(new Match("Open file", "neu", 0.5), memory.nearest("Open door").orElseThrow());
    assertEquals(Optional.empty(), memory.nearest("Close the door"));
    assertEquals(Optional.empty(), memory.nearest(""));
    assertEquals(Optional.empty(), memory().nearest("Open file"));
  }

  @Test
  void aVeryLongSentenceIsFoundOnlyExactly() {
    String line = "word ".repeat(40_000).strip();
    TranslationMemory memory = memory(line, "lang");
    assertTrue(memory.nearest(line).isPresent());
    assertEquals(Optional.empty(), memory.nearest(line + " more"));
  }

  @Test
  void theWordsThatTranslateWhatDiffersAreOutdated(@TempDir Path folder) throws IOException {
    WordAligner wordForWord =
        (sources, targets, _, link) -> {
          for (int pair = 0; pair < sources.size(); pair++) {
            List<String> from = Lines.split(sources.get(pair));
            for (int i = 0; i < from.size(); i++) {
              link.accept(from.get(i), Lines.split(targets.get(pair)).get(i));
            }
          }
        };
    LinkTable.learn(memory("open the file", "öffne die Datei"), WORDS, wordForWord, 1)
        .write(folder.resolve("links"));
    LinkTable links = LinkTable.read(folder.resolve("links"));
    var reordered = new Match("Open the file", "die Datei öffne", 0.67);
    assertEquals(
        new Difference(bits(1), bits(2)),
        Difference.between("Open the door", reordered, WORDS, links));
    var unseen = new Match("Open the hatch", "öffne die Luke", 0.67);
    assertEquals(
        new Difference(bits(2), bits(2, 3)),
        Difference.between("open the file now", unseen, WORDS, links));
  }

  private static BitSet bits(int... places) {
    var bits = new BitSet();
    IntStream.of(places).forEach(bits::set);
    return bits;
  }
}
