package trellis.nmt.checkpoint;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import trellis.nmt.checkpoint.DraftScore.Line;
import trellis.text.scoring.Bleu;

class DraftScoreTest {
  private final Bleu bleu = new Bleu();

  @Test
  void isTheBestOfAllThresholds() {
    var random = new SplittableRandom(1);
    for (int trial = 0; trial < 50; trial++) {
      List<Line> lines =
          Stream.generate(
                  () -> new Line(text(random), text(random), text(random), -random.nextInt(1, 6)))
              .limit(12)
              .toList();
      double best =
          IntStream.rangeClosed(0, 5).mapToDouble(t -> score(lines, -t)).max().orElseThrow();
      Double chosen = DraftScore.bestFor(lines, bleu).perToken();
      assertEquals(best, score(lines, chosen == null ? -5 : chosen), 1e-9);
    }
  }

  @Test
  void draftsThatGainNothingAreNeverOutputs() {
    var line = new Line("a b c d", "a b c d", "a b c d", -1);
    assertEquals(DraftScore.NEVER, DraftScore.bestFor(List.of(line), bleu));
  }

  private double score(List<Line> lines, double threshold) {
    return bleu.score(
            lines.stream().map(l -> l.perToken() < threshold ? l.draft() : l.output()).toList(),
            List.of(lines.stream().map(Line::reference).toList()))
        .value();
  }

  private static String text(SplittableRandom random) {
    return random.ints(random.nextInt(3, 9), 0, 3).mapToObj(w -> "w" + w).collect(joining(" "));
  }
}
