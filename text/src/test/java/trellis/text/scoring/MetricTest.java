package trellis.text.scoring;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import trellis.text.Lines;
import trellis.text.Samples;

/** Expected values are sacreBLEU 2.6.0's. */
class MetricTest {
  private final Bleu bleu = new Bleu();
  private final Chrf chrf = new Chrf();

  @Test
  void scoresOneSentence() {
    assertEquals(30.2138, value(bleu, "the red boat sank today", "the red ship sank today"), 5e-5);
    assertEquals(59.0844, value(chrf, "the red boat sank today", "the red ship sank today"), 5e-5);
  }

  @Test
  void emptyOrUnrelatedTextScoresZero() {
    for (CorpusMetric metric : List.of(bleu, chrf)) {
      assertEquals(0, value(metric, "", "a b c d"));
      assertEquals(0, value(metric, "a b c d", ""));
      assertEquals(0, value(metric, "", ""));
      assertEquals(0, value(metric, "w x y z", "a b c d"));
    }
    assertEquals(0, value(bleu, "too short", "too short"));
  }

  @Test
  void spacesAndAccentsHaveOneMeaning() {
    for (CorpusMetric metric : List.of(bleu, chrf)) {
      assertEquals(100, value(metric, "un\u00a0cafe\u0301\u0085au lait ", "un café au lait"), 1e-9);
    }
  }

  @Test
  void clipsByTheBestReferenceAndPrefersTheShorter() {
    assertArrayEquals(
        new int[] {4, 3, 3, 2, 0, 0, 4, 3, 2, 1},
        bleu.statistics("a a a b", List.of("a b c d e", "a a c")));
    assertEquals(100, value(chrf, "boat", "ship", "boat"));
  }

  @Test
  void ignoresTheDefaultLocale() {
    Locale before = Locale.getDefault();
    Locale.setDefault(Locale.of("tr", "TR"));
    try {
      assertEquals(
          "BLEU|nrefs:1|case:lc|eff:no|tok:13a|smooth:exp|norm:nfc = 77.88 100.0/100.0/100.0/100.0"
              + " (BP = 0.779 ratio = 0.800 hyp_len = 4 ref_len = 5)",
          new Bleu(Tokenization.MTEVAL_13A, true)
              .score(List.of("IT IS IN IT"), List.of(List.of("it is in it too")))
              .toString());
    } finally {
      Locale.setDefault(before);
    }
  }

  @Test
  void lowerCasesAsPythonDoes() {
    assertEquals("οδος, σ ας-α ασ.α 1σ i\u0307i", Lowercase.of("ΟΔΟΣ, Σ ΑΣ-Α ΑΣ.Α 1Σ İI"));
  }

  @Test
  void matchesAreThoseOfPlainCounting() {
    var random = new Random(1);
    List<String> letters = List.of("a", "b", "c");
    for (int trial = 0; trial < 300; trial++) {
      String hypothesis = Samples.line(random, letters, 30);
      String first = Samples.line(random, letters, 30);
      String second = Samples.line(random, letters, 30);
      int[] expected = new int[6];
      ngrams(hypothesis)
          .forEach(
              (ngram, count) -> {
                int most =
                    Math.max(
                        ngrams(first).getOrDefault(ngram, 0),
                        ngrams(second).getOrDefault(ngram, 0));
                expected[ngram.length() - 1] += Math.min(count, most);
              });
      var counts = new NgramCounts(6, first.chars().toArray(), second.chars().toArray());
      assertArrayEquals(expected, counts.matches(hypothesis.chars().toArray()));
    }
  }

  @Test
  void givesThePublishedScoresOfWmt22() {
    List<String> a = wmt("refA.de.gz");
    List<String> b = wmt("refB.de.gz");
    var references = Map.of("bleu-A", List.of(a), "bleu-B", List.of(b), "bleu-all", List.of(a, b));
    List<String> rows = wmt("published-bleu.tsv");
    assertEquals(10, rows.size());
    for (String row : rows.subList(1, rows.size())) {
      List<String> cells = Lines.split(row);
      Score score = bleu.score(wmt("hyp." + cells.get(1) + ".de.gz"), references.get(cells.get(2)));
      assertEquals(Double.parseDouble(cells.get(3)), score.value(), 0.005, row);
    }
  }

  private static List<String> wmt(String name) {
    return Lines.read(Samples.data("scoring/wmt22-en-de/" + name));
  }

  private static double value(CorpusMetric metric, String hypothesis, String... references) {
    return metric.value(metric.sum(metric.statistics(hypothesis, List.of(references))));
  }

  private static Map<String, Integer> ngrams(String text) {
    Map<String, Integer> counts = new HashMap<>();
    for (int start = 0; start < text.length(); start++) {
      for (int end = start + 1; end <= Math.min(start + 6, text.length()); end++) {
        counts.merge(text.substring(start, end), 1, Integer::sum);
      }
    }
    return counts;
  }
}
