package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import trellis.kernels.BeamOracle.Hypothesis;
import trellis.kernels.BeamOracle.Job;
import trellis.kernels.BeamOracle.Model;
import trellis.kernels.BeamOracle.Setup;

/** What the tests of {@link Beams} share. */
abstract class BeamCases extends KernelCases {
  static final int END = 2;

  record Case(String name, Setup settings, int slots, Model model, List<Job> jobs) {
    Case(String name, Setup settings, int slots, Model model, Job... jobs) {
      this(name, settings, slots, model, List.of(jobs));
    }

    @Override
    public String toString() {
      return name;
    }
  }

  static Setup settings(int beam, int classes) {
    return settings(beam, classes, 3, classes, 1, Beams.Draw.NONE);
  }

  /** With one end, and choices from a range of ids. */
  static Setup settings(
      int beam, int classes, int firstChoice, int choiceLimit, float penalty, Beams.Draw draw) {
    List<Integer> barred = IntStream.range(0, firstChoice).filter(id -> id != END).boxed().toList();
    return new Setup(beam, classes, choiceLimit, List.of(END), List.of(), barred, penalty, draw);
  }

  /** A table of random logits for each job and prefix, with the end token's raised. */
  static Model table(int classes, double endBonus) {
    return (job, prefix) -> {
      SplittableRandom entries = new SplittableRandom(1_000_003L * prefix.hashCode() + job);
      double[] logits = new double[classes];
      Arrays.setAll(logits, c -> (float) (2 * entries.nextGaussian() + (c == END ? endBonus : 0)));
      return logits;
    };
  }

  static void assertSame(List<Hypothesis> expected, List<Hypothesis> actual, int job) {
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
  final class Run {
    final Case search;
    final int beam;
    final int rows;
    final int maxLength;
    final Beams.Settings settings;
    final JobTable table;
    final Matrix logits;
    final Beams.Queue queue;
    final Beams.State state;
    final Beams.Results results;

    Run(Case search) {
      this.search = search;
      beam = search.settings().beam();
      rows = search.slots() * beam;
      maxLength = search.jobs().stream().mapToInt(Job::maxLength).max().orElseThrow();
      int jobs = search.jobs().size();
      settings = search.settings().onDevice();
      table = new JobTable(jobs);
      for (int j = 0; j < jobs; j++) {
        Job job = search.jobs().get(j);
        var first = new JobTable.Rows(bound(j, 0), bound(j, 1));
        var second = new JobTable.Rows(bound(j, 2), bound(j, 3));
        table.set(
            j,
            new JobTable.Job(
                first,
                second,
                begin(j),
                job.minLength(),
                job.maxLength(),
                search.settings().draw(),
                j,
                job.rules()));
      }
      int[] repeatable = new int[settings.classes()];
      repeatable[BeamOracle.REPEATABLE] = 1;
      queue =
          new Beams.Queue(
              poisonedInts(jobs, JobTable.COLUMNS),
              poisonedInts(1, table.rulesLength() + 1),
              ints(repeatable),
              ints(search.settings().special()));
      Beams.Allocator poisoned =
          (type, height, width) ->
              type == DataType.I32 ? poisonedInts(height, width) : poisonedF32(height, width);
      state = Beams.State.of(settings, search.slots(), maxLength, poisoned);
      results = Beams.Results.of(settings, jobs, maxLength, poisoned);
      logits = poisonedF32(rows, Math.ceilDiv(settings.classes(), 8) * 8);
      device.run(new Elementwise.Zero(state.slots()));
      table.writeTo(queue, state, IntStream.range(0, jobs).toArray(), device);
      device.run(new Beams.Admit(settings, queue, state, results));
    }

    private static int begin(int job) {
      return job % 2;
    }

    private static int bound(int job, int column) {
      return job < 0 ? 0 : 10 * job + column + 1;
    }

    /** Runs until every slot is idle, and then one step more, which must change nothing. */
    List<List<Hypothesis>> finish() {
      for (int step = 0; step(); step++) {
        assertTrue(step < maxLength * search.jobs().size(), "the search does not end");
      }
      return hypotheses();
    }

    /** Returns whether a slot was busy. */
    boolean step() {
      int[] slots = device.readInts(state.slots());
      set(logits, logits(slots));
      device.run(new Beams.Advance(settings, queue, state, results, logits));
      device.run(new Beams.Admit(settings, queue, state, results));
      return IntStream.range(0, search.slots())
          .anyMatch(s -> slots[Beams.JOB * search.slots() + s] >= 0);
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
        assertTrue(scores[row] <= scores[slot * beam], "the first row is not the best");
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
        assertEquals(begin(job), prefix.removeFirst(), "the first token of row " + row);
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
                      IntStream.concat(words, IntStream.of(search.settings().end()))
                          .boxed()
                          .toList(),
                      scores[row]));
        }
      }
      return found;
    }
  }
}
