package trellis.text.scoring;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import trellis.text.scoring.PairedBootstrap.Result;

/** Each sentence is wholly right or wrong, so a score is a binomial proportion. */
class PairedBootstrapTest {
  private static final int SENTENCES = 400;
  private static final List<List<String>> REFERENCES =
      List.of(Collections.nCopies(SENTENCES, "a b c d"));

  private final List<String> half = rightWhere(i -> i % 2 == 0);

  @Test
  void theIntervalIsTheBinomialOne() {
    Result result =
        new PairedBootstrap(4000, 1).compare(new Bleu(), List.of(half), REFERENCES).getFirst();
    assertEquals(50, result.value(), 1e-9);
    assertEquals(50, result.mean(), 0.2);
    assertEquals(1.96 * 100 * Math.sqrt(0.25 / SENTENCES), result.margin(), 0.3);
  }

  @Test
  void findsASteadyGainAndNoOther() {
    List<String> steady = rightWhere(i -> i % 2 == 0 || i < 24);
    List<String> noisy = rightWhere(i -> i % 2 == 1 || i < 24);
    List<Result> results =
        new PairedBootstrap().compare(new Chrf(), List.of(half, half, steady, noisy), REFERENCES);
    assertEquals(1, results.get(1).pValue());
    assertEquals(results.get(2).value(), results.get(3).value());
    assertTrue(results.get(2).pValue() < 0.01);
    assertTrue(results.get(3).pValue() > 0.1);
  }

  @Test
  void equalSystemsDifferOneTimeInTwenty() {
    var bleu = new Bleu();
    int[][] outcomes = bleu.corpusStatistics(half, REFERENCES);
    var random = new Random(1);
    int trials = 1500;
    int[] found = new int[2];
    for (int trial = 0; trial < trials; trial++) {
      List<int[][]> systems =
          IntStream.range(0, 2)
              .mapToObj(
                  _ -> random.ints(150, 0, 2).mapToObj(i -> outcomes[i]).toArray(int[][]::new))
              .toList();
      for (int test = 0; test < 2; test++) {
        var bootstrap = new PairedBootstrap(300, trial, /* oneSided= */ test == 1);
        found[test] += bootstrap.compare(bleu, systems).getLast().pValue() < 0.05 ? 1 : 0;
      }
    }
    assertEquals(0.05, (double) found[0] / trials, 0.015);
    assertEquals(0.11, (double) found[1] / trials, 0.025);
  }

  @Test
  void theSeedDecides() {
    assertEquals(resultsOfSeed(1), resultsOfSeed(1));
    assertNotEquals(resultsOfSeed(1), resultsOfSeed(2));
  }

  private List<Result> resultsOfSeed(long seed) {
    return new PairedBootstrap(100, seed).compare(new Bleu(), List.of(half), REFERENCES);
  }

  private static List<String> rightWhere(IntPredicate right) {
    return IntStream.range(0, SENTENCES)
        .mapToObj(i -> right.test(i) ? "a b c d" : "w x y z")
        .toList();
  }
}
