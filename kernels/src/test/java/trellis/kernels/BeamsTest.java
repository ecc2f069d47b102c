package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import trellis.kernels.BeamOracle.Hypothesis;
import trellis.kernels.BeamOracle.Job;
import trellis.kernels.BeamOracle.Model;
import trellis.kernels.BeamOracle.Setup;

class BeamsTest extends BeamCases {
  /** The table, with one column replaced after every prefix that ends in an odd token. */
  private static Model spoiled(int classes, int column, double value) {
    return (job, prefix) -> {
      double[] logits = table(classes, 1).logits(job, prefix);
      if (!prefix.isEmpty() && prefix.getLast() % 2 == 1) {
        logits[column] = value;
      }
      return logits;
    };
  }

  private static List<Job> jobs(int count, int longest) {
    return IntStream.range(0, count)
        .mapToObj(j -> new Job(j % 4, 3 + j * 5 % (longest - 2)))
        .toList();
  }

  /** Ends anywhere, two ids out of the softmax, and more barred ids than a warp has lanes. */
  private static Setup ownIds(int beam, int classes, List<Integer> ends) {
    List<Integer> barred = IntStream.range(10, classes < 50 ? 12 : 50).boxed().toList();
    return new Setup(
        beam, classes, classes, ends, List.of(3, classes - 2), barred, 1, Beams.Draw.NONE);
  }

  Stream<Case> searches() {
    Job plain = new Job(0, 7);
    return cases(
        List.of(
            new Case("greedy", settings(1, 12), 1, table(12, 1), plain),
            new Case("one job", settings(4, 40), 1, table(40, 3), plain),
            new Case("slots reused", settings(3, 20), 3, table(20, 2), jobs(8, 9)),
            new Case("more slots than jobs", settings(2, 20), 4, table(20, 2), plain, plain),
            new Case(
                "more slots than a block has threads",
                settings(1, 8),
                520,
                table(8, 2),
                jobs(600, 4)),
            new Case("a model's own ids", ownIds(3, 72, List.of(71)), 2, table(72, 0), jobs(4, 7)),
            new Case("several ends", ownIds(3, 40, List.of(9, 0, 30)), 2, table(40, 0), jobs(4, 7)),
            new Case(
                "several ends, greedily",
                ownIds(1, 40, List.of(9, 0, 30)),
                2,
                table(40, 0),
                jobs(6, 12)),
            new Case(
                "exact lengths",
                settings(5, 20),
                2,
                table(20, 4),
                new Job(1, 1),
                new Job(6, 6),
                new Job(2, 2)),
            new Case(
                "forced tokens",
                settings(3, 20),
                2,
                table(20, 3),
                new Job(0, 7, 19, 3),
                plain,
                new Job(4, 4, 5, 5, 8)),
            new Case(
                "some ids are no choices",
                settings(4, 70, 9, 41, 1, Beams.Draw.NONE),
                2,
                table(70, 2),
                jobs(3, 7)),
            new Case(
                "no length penalty",
                settings(4, 20, 3, 20, 0, Beams.Draw.NONE),
                2,
                table(20, 2),
                jobs(4, 9)),
            new Case(
                "a strong length penalty",
                settings(3, 20, 3, 20, 1.7f, Beams.Draw.NONE),
                2,
                table(20, 3),
                jobs(4, 9)),
            new Case(
                "a beam wider than the vocabulary",
                settings(40, 6),
                2,
                table(6, 0),
                new Job(0, 3),
                new Job(0, 6)),
            new Case("a model that never ends", settings(2, 12), 1, table(12, -60), new Job(0, 36)),
            new Case(
                "a model that cannot end",
                settings(3, 12),
                1,
                table(12, Double.NEGATIVE_INFINITY),
                plain,
                plain),
            new Case(
                "some logits are minus infinity",
                settings(6, 8),
                1,
                spoiled(8, 4, Double.NEGATIVE_INFINITY),
                plain),
            new Case(
                "some logits are NaN", settings(4, 20), 2, spoiled(20, 7, Double.NaN), jobs(3, 7)),
            new Case(
                "all logits are NaN",
                settings(3, 8),
                1,
                (_, _) -> Grid.filled(1, 8, Double.NaN)[0],
                plain,
                plain),
            new Case("a large vocabulary", settings(5, 5001), 1, table(5001, 6), new Job(0, 4)),
            new Case("longer segments", settings(2, 66_001), 1, table(66_001, 6), new Job(0, 3)),
            new Case(
                "the largest vocabulary",
                ownIds(2, 262_144, List.of(1, 106)),
                1,
                table(262_144, 0),
                new Job(0, 2))),
        List.of(new Case("many jobs", settings(5, 1000), 8, table(1000, 6), jobs(20, 12))),
        List.of(
            new Case("many jobs", settings(5, 1000), 32, table(1000, 6), jobs(70, 12)),
            new Case("a model's vocabulary", settings(5, 40_960), 2, table(40_960, 8), jobs(2, 5)),
            new Case(
                "the widest beam",
                settings(Beams.MAX_BEAM, 300),
                1,
                table(300, 4),
                new Job(0, 4))));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("searches")
  void matchesThePlainSearch(Case search) {
    BeamOracle oracle = new BeamOracle(search.settings(), search.model());
    List<List<Hypothesis>> found = new Run(search).finish();
    for (int job = 0; job < found.size(); job++) {
      assertSame(
          oracle.beamSearch(job, search.jobs().get(job)),
          oracle.ranked(found.get(job).stream()),
          job);
    }
  }

  @Test
  void aCancelledJobGivesUpItsSlotAndTheOthersGoOn() {
    Job ruled = new Job(5, 7, TokenRules.NONE.withChains(List.of(List.of(new int[] {4, 5}))));
    Case search = new Case("", settings(3, 20), 2, table(20, 2), ruled, ruled, ruled);
    Run run = new Run(search);
    run.step();
    run.table.clear(0); // The other jobs' rules move.
    run.table.writeTo(run.queue, run.state, new int[] {2}, device);
    device.run(new Beams.Admit(run.settings, run.queue, run.state, run.results));
    assertArrayEquals(new int[] {2, 1}, device.readInts(run.state.slots().rows(Beams.JOB, 1)));
    BeamOracle oracle = new BeamOracle(search.settings(), search.model());
    List<List<Hypothesis>> found = run.finish();
    for (int job = 1; job < 3; job++) {
      assertSame(oracle.beamSearch(job, ruled), oracle.ranked(found.get(job).stream()), job);
    }
  }

  @Test
  void aVeryWideBeamIsExhaustive() {
    Job job = new Job(0, 4);
    Case search = new Case("5 symbols", settings(160, 8), 1, table(8, 0), job);
    BeamOracle oracle = new BeamOracle(search.settings(), search.model());
    List<Hypothesis> all = oracle.exhaustiveSearch(0, job);
    assertEquals(1 + 5 + 25 + 125, all.size());
    assertSame(all, oracle.ranked(new Run(search).finish().getFirst().stream()), 0);
  }

  @Test
  void equalLogitsGiveDistinctHypotheses() {
    Case search = new Case("ties", settings(4, 72), 1, (_, _) -> new double[72], new Job(3, 3));
    List<Hypothesis> found = new Run(search).finish().getFirst();
    assertEquals(4, found.stream().map(Hypothesis::tokens).distinct().count());
    found.forEach(h -> assertEquals(-3 * Math.log(72), h.score(), 1e-4));
  }
}
