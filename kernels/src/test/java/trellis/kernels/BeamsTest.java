package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import trellis.kernels.BeamOracle.Hypothesis;
import trellis.kernels.BeamOracle.Job;
import trellis.kernels.BeamOracle.Model;
import trellis.kernels.Beams.Rules;

class BeamsTest extends KernelCases {
  private static final int BEGIN = 1;
  private static final int END = 2;

  record Case(String name, Rules rules, int slots, Model model, List<Job> jobs) {
    Case(String name, Rules rules, int slots, Model model, Job... jobs) {
      this(name, rules, slots, model, List.of(jobs));
    }

    @Override
    public String toString() {
      return name;
    }
  }

  private static Rules rules(int beam, int classes) {
    return new Rules(beam, BEGIN, END, classes, 3, classes, 1);
  }

  /** A table of random logits for each job and prefix, with the end token's raised. */
  private static Model table(int classes, double endBonus) {
    return (job, prefix) -> {
      SplittableRandom entries = new SplittableRandom(1_000_003L * prefix.hashCode() + job);
      double[] logits = new double[classes];
      Arrays.setAll(logits, c -> (float) (2 * entries.nextGaussian() + (c == END ? endBonus : 0)));
      return logits;
    };
  }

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

  Stream<Case> searches() {
    Job plain = new Job(0, 7);
    return cases(
        List.of(
            new Case("greedy", rules(1, 12), 1, table(12, 1), plain),
            new Case("one job", rules(4, 40), 1, table(40, 3), plain),
            new Case("slots reused", rules(3, 20), 3, table(20, 2), jobs(8, 9)),
            new Case("more slots than jobs", rules(2, 20), 4, table(20, 2), plain, plain),
            new Case(
                "an empty job ends a queue",
                rules(2, 20),
                2,
                table(20, 2),
                plain,
                plain,
                new Job(0, 0),
                plain,
                plain),
            new Case(
                "exact lengths",
                rules(5, 20),
                2,
                table(20, 4),
                new Job(1, 1),
                new Job(6, 6),
                new Job(2, 2)),
            new Case(
                "forced tokens",
                rules(3, 20),
                2,
                table(20, 3),
                new Job(0, 7, 19, 3),
                plain,
                new Job(4, 4, 5, 5, 8)),
            new Case(
                "some ids are no choices",
                new Rules(4, BEGIN, END, 70, 9, 41, 1),
                2,
                table(70, 2),
                jobs(3, 7)),
            new Case(
                "no length penalty",
                new Rules(4, BEGIN, END, 20, 3, 20, 0),
                2,
                table(20, 2),
                jobs(4, 9)),
            new Case(
                "a strong length penalty",
                new Rules(3, BEGIN, END, 20, 3, 20, 1.7f),
                2,
                table(20, 3),
                jobs(4, 9)),
            new Case(
                "a beam wider than the vocabulary",
                rules(40, 6),
                2,
                table(6, 0),
                new Job(0, 3),
                new Job(0, 6)),
            new Case("a model that never ends", rules(2, 12), 1, table(12, -60), new Job(0, 36)),
            new Case(
                "a model that cannot end",
                rules(3, 12),
                1,
                table(12, Double.NEGATIVE_INFINITY),
                plain,
                plain),
            new Case(
                "some logits are minus infinity",
                rules(6, 8),
                1,
                spoiled(8, 4, Double.NEGATIVE_INFINITY),
                plain),
            new Case(
                "some logits are NaN", rules(4, 20), 2, spoiled(20, 7, Double.NaN), jobs(3, 7)),
            new Case(
                "all logits are NaN",
                rules(3, 8),
                1,
                (_, _) -> Grid.filled(1, 8, Double.NaN)[0],
                plain,
                plain),
            new Case("a large vocabulary", rules(5, 3001), 1, table(3001, 6), new Job(0, 4))),
        List.of(new Case("many jobs", rules(5, 1000), 8, table(1000, 6), jobs(20, 12))),
        List.of(
            new Case("many jobs", rules(5, 1000), 32, table(1000, 6), jobs(70, 12)),
            new Case("a model's vocabulary", rules(5, 40_960), 2, table(40_960, 8), jobs(2, 5)),
            new Case(
                "the widest beam", rules(Beams.MAX_BEAM, 300), 1, table(300, 4), new Job(0, 4))));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("searches")
  void matchesThePlainSearch(Case search) {
    BeamOracle oracle = new BeamOracle(search.rules(), search.model());
    List<List<Hypothesis>> found = new Run(search).finish();
    for (int job = 0; job < found.size(); job++) {
      boolean reached = true;
      for (int earlier = job; earlier >= 0; earlier -= search.slots()) {
        reached &= search.jobs().get(earlier).maxLength() > 0;
      }
      assertSame(
          reached ? oracle.beamSearch(job, search.jobs().get(job)) : List.of(),
          oracle.ranked(found.get(job).stream()),
          job);
    }
  }

  @Test
  void aVeryWideBeamIsExhaustive() {
    Job job = new Job(0, 4);
    Case search = new Case("5 symbols", rules(160, 8), 1, table(8, 0), job);
    BeamOracle oracle = new BeamOracle(search.rules(), search.model());
    List<Hypothesis> all = oracle.exhaustiveSearch(0, job);
    assertEquals(1 + 5 + 25 + 125, all.size());
    assertSame(all, oracle.ranked(new Run(search).finish().getFirst().stream()), 0);
  }

  @Test
  void equalLogitsGiveDistinctHypotheses() {
    Case search = new Case("ties", rules(4, 72), 1, (_, _) -> new double[72], new Job(3, 3));
    List<Hypothesis> found = new Run(search).finish().getFirst();
    assertEquals(4, found.stream().map(Hypothesis::tokens).distinct().count());
    found.forEach(h -> assertEquals(-3 * Math.log(72), h.score(), 1e-4));
  }

  private static void assertSame(List<Hypothesis> expected, List<Hypothesis> actual, int job) {
    assertEquals(
        expected.stream().map(Hypothesis::tokens).toList(),
        actual.stream().map(Hypothesis::tokens).toList(),
        "job " + job);
    for (int i = 0; i < expected.size(); i++) {
      assertEquals(
          expected.get(i).score(), actual.get(i).score(), 1e-4, "job " + job + ", score " + i);
    }
  }

  /** A search on the device, whose model runs on the host and finds prefixes through ancestors. */
  private final class Run {
    final Case search;
    final int beam;
    final int rows;
    final int maxLength;
    final Beams.Queue queue;
    final Beams.State state;
    final Beams.Results results;

    Run(Case search) {
      this.search = search;
      beam = search.rules().beam();
      rows = search.slots() * beam;
      maxLength = search.jobs().stream().mapToInt(Job::maxLength).max().orElseThrow();
      int jobs = search.jobs().size();
      List<Integer> table = new ArrayList<>();
      List<Integer> forced = new ArrayList<>(List.of(-1));
      for (int j = 0; j < jobs; j++) {
        Job job = search.jobs().get(j);
        Collections.addAll(table, bound(j, 0), bound(j, 1), bound(j, 2), bound(j, 3));
        Collections.addAll(
            table, job.minLength(), job.maxLength(), forced.size(), job.forced().size());
        forced.addAll(job.forced());
      }
      queue = new Beams.Queue(upload(table).reshape(jobs, Beams.JOB_COLUMNS), upload(forced));
      state =
          new Beams.State(
              poisonedInts(Beams.SLOT_ROWS, search.slots()),
              poisonedInts(1, rows),
              poisonedInts(1, rows),
              poisonedF32(1, rows),
              poisonedInts(rows, maxLength),
              poisonedInts(rows, maxLength),
              poisonedInts(rows, maxLength),
              poisonedF32(rows, beam + 1),
              poisonedInts(rows, beam + 1));
      results =
          new Beams.Results(
              poisonedInts(jobs * beam, maxLength),
              poisonedInts(1, jobs * beam),
              poisonedF32(1, jobs * beam));
    }

    private static int bound(int job, int column) {
      return job < 0 ? 0 : 10 * job + column + 1;
    }

    private Matrix upload(List<Integer> values) {
      return ints(values.stream().mapToInt(Integer::intValue).toArray());
    }

    /** Runs until every slot is idle, and then one step more, which must change nothing. */
    List<List<Hypothesis>> finish() {
      Matrix logits = poisonedF32(rows, Math.ceilDiv(search.rules().classes(), 8) * 8);
      device.run(new Beams.Start(search.rules(), queue, state, results));
      boolean busy = true;
      for (int step = 0; busy; step++) {
        assertTrue(step <= maxLength * search.jobs().size(), "the search does not end");
        int[] slots = device.readInts(state.slots());
        busy =
            IntStream.range(0, search.slots())
                .anyMatch(s -> slots[Beams.JOB * search.slots() + s] >= 0);
        set(logits, logits(slots));
        device.run(new Beams.Advance(search.rules(), queue, state, results, logits));
      }
      return hypotheses();
    }

    /** Checks the state, and returns logits for the live rows. */
    private double[][] logits(int[] slots) {
      int[] tokens = device.readInts(state.tokens());
      int[] positions = device.readInts(state.positions());
      int[] ancestors = device.readInts(state.ancestors());
      int[] history = device.readInts(state.history());
      float[] scores = device.readFloats(state.scores());
      double[][] logits = new double[rows][0];
      for (int row = 0; row < rows; row++) {
        int slot = row / beam;
        int job = slots[Beams.JOB * search.slots() + slot];
        for (int column = 0; column < 4; column++) {
          assertEquals(
              bound(job, column), slots[column * search.slots() + slot], "a bound of slot " + slot);
        }
        assertTrue(row % beam == 0 || scores[row] <= scores[row - 1], "rows are not best first");
        if (job < 0 || positions[row] < 0) {
          assertEquals(
              List.of(-1, -1, Float.NEGATIVE_INFINITY),
              List.of(tokens[row], positions[row], scores[row]),
              "idle row " + row);
          continue;
        }
        assertEquals(
            slots[Beams.STEP * search.slots() + slot],
            positions[row],
            "the position of row " + row);
        List<Integer> prefix = new ArrayList<>();
        for (int t = 0; t < positions[row]; t++) {
          int ancestor = ancestors[row * maxLength + t];
          assertEquals(
              slot, Math.floorDiv(ancestor, beam), "the slot of an ancestor of row " + row);
          prefix.add(history[ancestor * maxLength + t]);
        }
        prefix.add(tokens[row]);
        assertEquals(BEGIN, prefix.removeFirst(), "the first token of row " + row);
        logits[row] = search.model().logits(job, prefix);
      }
      return logits;
    }

    private List<List<Hypothesis>> hypotheses() {
      int[] tokens = device.readInts(results.tokens());
      int[] lengths = device.readInts(results.lengths());
      float[] scores = device.readFloats(results.scores());
      List<List<Hypothesis>> found = new ArrayList<>();
      for (int row = 0; row < lengths.length; row++) {
        if (row % beam == 0) {
          found.add(new ArrayList<>());
        }
        assertTrue(
            lengths[row] >= 0 && lengths[row] <= maxLength,
            "result " + row + " has the length " + lengths[row]);
        if (lengths[row] > 0) {
          IntStream words =
              Arrays.stream(tokens, row * maxLength, row * maxLength + lengths[row] - 1);
          found
              .getLast()
              .add(
                  new Hypothesis(
                      IntStream.concat(words, IntStream.of(END)).boxed().toList(), scores[row]));
        }
      }
      return found;
    }
  }
}
