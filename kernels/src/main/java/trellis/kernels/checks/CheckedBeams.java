package trellis.kernels.checks;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;
import static trellis.kernels.checks.Checks.require;

import java.util.List;
import trellis.kernels.Beams;
import trellis.kernels.Matrix;

record CheckedBeams(Checks checks, Beams inner) implements Beams {
  private record Jobs(Queue queue, int maxLength, int classes) implements Indices.Rule {
    @Override
    public void check(Indices.Known known) {
      KnownInts jobs = KnownInts.of(known, queue.jobs());
      KnownInts forced = KnownInts.of(known, queue.forced());
      for (int job = 0; jobs != null && job < queue.jobs().rows(); job++) {
        int length = jobs.get(job, MAX_LENGTH);
        KnownInts.requireIndex("MAX_LENGTH", length, job, maxLength + 1);
        for (int i = 0; i < Math.min(jobs.get(job, FORCED_LENGTH), length - 1); i++) {
          int at = jobs.get(job, FORCED_START) + i;
          KnownInts.requireIndex("place of a forced token", at, job, queue.forced().columns());
          if (forced != null) {
            KnownInts.requireIndex("forced token", forced.get(at), job, classes);
          }
        }
      }
    }
  }

  @Override
  public void start(Rules rules, Queue queue, State state, Results results) {
    requireOperands(rules, queue, state, results);
    checks.run(
        new Jobs(queue, state.history().columns(), rules.classes()),
        () -> checks.runChanging(indices(state), () -> inner.start(rules, queue, state, results)));
  }

  @Override
  public void advance(Rules rules, Queue queue, State state, Results results, Matrix logits) {
    requireOperands(rules, queue, state, results);
    require(
        "the logits",
        logits,
        F32,
        state.tokens().columns(),
        Math.max(rules.classes(), logits.columns()));
    checks.runChanging(indices(state), () -> inner.advance(rules, queue, state, results, logits));
  }

  private static List<Matrix> indices(State state) {
    return List.of(state.slots(), state.tokens(), state.positions(), state.ancestors());
  }

  private static void requireOperands(Rules rules, Queue queue, State state, Results results) {
    int slots = state.slots().columns();
    int rows = slots * rules.beam();
    int length = state.history().columns();
    int hypotheses = queue.jobs().rows() * rules.beam();
    require("the jobs", queue.jobs(), I32, queue.jobs().rows(), JOB_COLUMNS);
    require("the forced tokens", queue.forced(), I32, 1, queue.forced().columns());
    require("the slots", state.slots(), I32, SLOT_ROWS, slots);
    require("the tokens", state.tokens(), I32, 1, rows);
    require("the positions", state.positions(), I32, 1, rows);
    require("the scores", state.scores(), F32, 1, rows);
    require("the ancestors", state.ancestors(), I32, rows, length);
    require("the history", state.history(), I32, rows, length);
    require("the scratch", state.scratch(), I32, rows, length);
    require("the candidates' scores", state.candidateScores(), F32, rows, rules.beam() + 1);
    require("the candidates' tokens", state.candidateTokens(), I32, rows, rules.beam() + 1);
    require("the results' tokens", results.tokens(), I32, hypotheses, length);
    require("the results' lengths", results.lengths(), I32, 1, hypotheses);
    require("the results' scores", results.scores(), F32, 1, hypotheses);
  }
}
