package trellis.kernels.cpu.search;

import static trellis.kernels.Beams.FINISHED;
import static trellis.kernels.Beams.JOB;
import static trellis.kernels.Beams.LIMIT;
import static trellis.kernels.Beams.STEP;
import static trellis.kernels.Beams.TAKEN;
import static trellis.kernels.JobTable.BEGIN;
import static trellis.kernels.JobTable.CHAINS;
import static trellis.kernels.JobTable.LINE;
import static trellis.kernels.JobTable.MARGIN;
import static trellis.kernels.JobTable.MAX_LENGTH;
import static trellis.kernels.JobTable.SECOND_END;
import static trellis.kernels.cpu.search.BeamCandidates.NONE;

import java.util.Arrays;
import java.util.List;
import trellis.kernels.Beams;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.search.BeamSelection.Candidate;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Scratch;

/** The bookkeeping of {@link Beams}, for one row or one slot at a time. */
final class BeamSlots {
  private final Beams.Settings settings;
  private final int beam;
  private final Ints jobs;
  private final Ints rules;
  private final Ints repeatable;
  private final Ints slots;
  private final Ints tokens;
  private final Ints positions;
  private final Floats scores;
  private final Ints ancestors;
  private final Ints history;
  private final Ints links;
  private final Ints moved;
  private final BeamCandidates candidates;
  private final Ints resultTokens;
  private final Ints resultLengths;
  private final Floats resultScores;

  BeamSlots(
      Context cpu,
      Beams.Settings settings,
      Beams.Queue queue,
      Beams.State state,
      Beams.Results results) {
    this.settings = settings;
    beam = settings.beam();
    jobs = cpu.ints(queue.jobs());
    rules = cpu.ints(queue.rules());
    repeatable = cpu.ints(queue.repeatable());
    slots = cpu.ints(state.slots());
    tokens = cpu.ints(state.tokens());
    positions = cpu.ints(state.positions());
    scores = cpu.output(state.scores());
    ancestors = cpu.ints(state.ancestors());
    history = cpu.ints(state.history());
    links = cpu.ints(state.links());
    Beams.Scratch scratch = state.scratch();
    cpu.requireUsable(scratch.segments());
    moved = cpu.ints(scratch.moved());
    candidates =
        new BeamCandidates(
            settings,
            cpu.ints(queue.special()),
            cpu.output(scratch.scores()),
            cpu.ints(scratch.tokens()),
            cpu.ints(scratch.owed()),
            cpu.output(scratch.floors()));
    resultTokens = cpu.ints(results.tokens());
    resultLengths = cpu.ints(results.lengths());
    resultScores = cpu.output(results.scores());
  }

  private BeamRules rulesOf(int job) {
    return new BeamRules(jobs, rules, repeatable, links, job);
  }

  void admit() {
    int taken = slots.get(TAKEN, 0);
    for (int slot = 0; slot < slots.columns(); slot++) {
      if (slots.get(LIMIT, slot) == 0 || jobs.get(slots.get(JOB, slot), MAX_LENGTH) == 0) {
        int next = taken < jobs.rows() ? jobs.get(taken, LINE) : -1;
        startJob(slot, next);
        taken += next >= 0 ? 1 : 0;
      }
    }
    slots.set(TAKEN, 0, taken);
  }

  /** Gives a slot a job, or makes it idle if that is negative. */
  private void startJob(int slot, int job) {
    boolean real = job >= 0;
    for (int bound = 0; bound <= SECOND_END; bound++) {
      slots.set(bound, slot, real ? jobs.get(job, bound) : 0);
    }
    slots.set(JOB, slot, real ? job : -1);
    slots.set(STEP, slot, 0);
    slots.set(FINISHED, slot, 0);
    slots.set(LIMIT, slot, real ? jobs.get(job, MAX_LENGTH) : 0);
    vacate(slot * beam, (slot + 1) * beam);
    if (real) {
      hold(slot * beam, jobs.get(job, BEGIN), 0, 0);
      Arrays.fill(
          resultLengths.data(),
          resultLengths.offset() + job * beam,
          resultLengths.offset() + (job + 1) * beam,
          0);
      for (int chain = 0; chain < jobs.get(job, CHAINS); chain++) {
        links.set(slot * beam, chain, rulesOf(job).firstLink(chain));
      }
    }
  }

  private void vacate(int firstRow, int endRow) {
    for (int row = firstRow; row < endRow; row++) {
      tokens.set(row, -1);
      positions.set(row, -1);
      scores.set(0, row, NONE);
    }
  }

  private void hold(int row, int token, int position, float score) {
    tokens.set(row, token);
    positions.set(row, position);
    scores.set(0, row, score);
    history.set(row, position, token);
  }

  /** A live row's tokens, without the begin token. */
  private int[] output(int row) {
    int[] output = new int[positions.get(row)];
    Arrays.setAll(
        output, i -> history.get(i + 1 == output.length ? row : ancestors.get(row, i + 1), i + 1));
    return output;
  }

  /** Lists a row's candidates. */
  void propose(int row, Floats logits, Scratch scratch) {
    candidates.clear(row);
    if (positions.get(row) >= 0) {
      int slot = row / beam;
      BeamRules job = rulesOf(slots.get(JOB, slot));
      var hypothesis =
          new BeamCandidates.Hypothesis(
              row,
              output(row),
              scores.get(0, row),
              slots.get(LIMIT, slot),
              job,
              BeamDraw.of(settings, job, positions.get(row)));
      candidates.propose(hypothesis, logits, scratch);
    }
  }

  /** Takes a slot's step, once its rows have proposed. */
  void advance(int slot, Floats logits) {
    int job = slots.get(JOB, slot);
    if (job < 0) {
      return;
    }
    int step = slots.get(STEP, slot);
    BeamDraw draw = BeamDraw.of(settings, rulesOf(job), step);
    BeamSelection selection = BeamSelection.of(candidates, rulesOf(job), draw, slot * beam, logits);
    selection.finished().forEach(ended -> finish(slot, job, ended));
    List<Candidate> live = hopeful(selection.live(), slot, job);
    if (live.isEmpty() || isSettled(slot, job, merit(live.getFirst().score(), step + 1))) {
      startJob(slot, -1);
      return;
    }
    grow(slot * beam, live, rulesOf(job), step);
    slots.set(STEP, slot, step + 1);
    if (selection.closes()) {
      slots.set(LIMIT, slot, step + 2 + live.getFirst().owed());
    }
  }

  /** Those within the margin of the best, which comes first, and of the best result. */
  private List<Candidate> hopeful(List<Candidate> live, int slot, int job) {
    int margin = jobs.get(job, MARGIN);
    if (margin == 0 || jobs.get(job, CHAINS) > 0) {
      return live;
    }
    double toBeat = slots.get(FINISHED, slot) == 0 ? NONE : merit(extremeResult(slot, job, 1));
    int count = 0;
    for (; count < live.size(); count++) {
      float hope = live.get(count).score() + margin;
      if (hope < live.getFirst().score() || merit(hope, slots.get(STEP, slot) + 1) < toBeat) {
        break;
      }
    }
    return live.subList(0, count);
  }

  private void grow(int firstRow, List<Candidate> live, BeamRules of, int step) {
    int chains = of.get(CHAINS);
    for (int i = 0; i < live.size(); i++) {
      int row = firstRow + i;
      int parent = live.get(i).row();
      System.arraycopy(ancestors.data(), ancestors.at(parent), moved.data(), moved.at(row), step);
      moved.set(row, step, parent);
      for (int chain = 0; chain < chains; chain++) {
        moved.set(row, step + 1 + chain, of.linkAfter(parent, chain, live.get(i).token()));
      }
    }
    for (int i = 0; i < live.size(); i++) {
      int row = firstRow + i;
      System.arraycopy(moved.data(), moved.at(row), ancestors.data(), ancestors.at(row), step + 1);
      System.arraycopy(moved.data(), moved.at(row) + step + 1, links.data(), links.at(row), chains);
      hold(row, live.get(i).token(), step + 1, live.get(i).score());
    }
    vacate(firstRow + live.size(), firstRow + beam);
  }

  private void finish(int slot, int job, Candidate ended) {
    int[] output = output(ended.row());
    int finished = slots.get(FINISHED, slot);
    int result = job * beam + finished;
    if (finished < beam) {
      slots.set(FINISHED, slot, finished + 1);
    } else {
      result = extremeResult(slot, job, -1);
      if (merit(ended.score(), output.length + 1) <= merit(result)) {
        return;
      }
    }
    System.arraycopy(output, 0, resultTokens.data(), resultTokens.at(result), output.length);
    resultLengths.set(result, output.length + 1);
    resultScores.set(0, result, ended.score());
  }

  private boolean isSettled(int slot, int job, double bestLive) {
    return slots.get(FINISHED, slot) == beam && bestLive <= merit(extremeResult(slot, job, 1));
  }

  /** Of a job's results, the best if the sign is 1, and the worst if it is -1. */
  private int extremeResult(int slot, int job, int sign) {
    int extreme = job * beam;
    for (int result = extreme + 1; result < job * beam + slots.get(FINISHED, slot); result++) {
      if (sign * merit(result) > sign * merit(extreme)) {
        extreme = result;
      }
    }
    return extreme;
  }

  private double merit(int result) {
    return merit(resultScores.get(0, result), resultLengths.get(result));
  }

  private double merit(float score, int length) {
    return score / StrictMath.pow(length, settings.lengthPenalty());
  }
}
