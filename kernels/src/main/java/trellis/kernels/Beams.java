package trellis.kernels;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.List;

/**
 * The bookkeeping of beam search, on the device.
 *
 * <p>A queue of jobs passes through a fixed number of slots: slot s takes jobs s, s + slots, s + 2
 * slots and so on, until the queue or its real jobs end. A slot owns {@code beam} rows, from {@code
 * s * beam}. A model reads each row's token and position, and {@link Advance} takes its logits.
 */
public sealed interface Beams extends Op {
  /**
   * Columns of a job. The first four are bounds of rows in two memories, which the search only
   * passes on. Lengths count the end token, and a job whose MAX_LENGTH is 0 ends its slot's queue.
   * The first FORCED_LENGTH tokens are not chosen, but read from {@code forced} at FORCED_START.
   */
  int FIRST_START = 0,
      FIRST_END = 1,
      SECOND_START = 2,
      SECOND_END = 3,
      MIN_LENGTH = 4,
      MAX_LENGTH = 5,
      FORCED_START = 6,
      FORCED_LENGTH = 7,
      JOB_COLUMNS = 8;

  /**
   * Rows of the slots' state. Rows 0 to 3 repeat the job's first four columns, or are 0 for an idle
   * slot. JOB is -1 for an idle slot, and STEP is the position that the slot's rows hold.
   */
  int JOB = 4, STEP = 5, FINISHED = 6, SLOT_ROWS = 7;

  /** The widest beam. */
  int MAX_BEAM = 256;

  /**
   * The rules of a search.
   *
   * @param classes the softmax runs over the logits before this column
   * @param firstChoice a hypothesis grows by the ids from this one, which is above {@code end}
   * @param choiceLimit up to but without this one
   * @param lengthPenalty finished hypotheses rank by {@code logProbability / length^lengthPenalty}
   */
  record Rules(
      int beam,
      int begin,
      int end,
      int classes,
      int firstChoice,
      int choiceLimit,
      float lengthPenalty) {
    public Rules {
      if (beam < 1 || beam > MAX_BEAM) {
        throw new IllegalArgumentException(
            "a beam must be from 1 to " + MAX_BEAM + ", not " + beam);
      }
      if (begin < 0
          || begin >= classes
          || end < 0
          || end >= Math.min(firstChoice, classes)
          || choiceLimit > classes) {
        throw new IllegalArgumentException(
            "the ids of a search must lie among its "
                + classes
                + " classes, with the end before the choices");
      }
    }
  }

  /**
   * The input.
   *
   * @param jobs I32 [jobs, JOB_COLUMNS]
   * @param forced I32 [1, any]
   */
  record Queue(Matrix jobs, Matrix forced) {}

  /**
   * The live hypotheses. A row without one has the token -1, the position -1 and the score minus
   * infinity.
   *
   * @param slots I32 [SLOT_ROWS, slots]
   * @param tokens I32 [1, rows]: each row's newest token
   * @param positions I32 [1, rows]: its position, where the begin token has 0
   * @param scores F32 [1, rows]: log-probabilities
   * @param ancestors I32 [rows, maxLength]: the row that held each earlier position
   * @param history I32 [rows, maxLength]: the token that this row held at each position
   * @param scratch I32 [rows, maxLength]
   * @param candidateScores F32 [rows, beam + 1], scratch
   * @param candidateTokens I32 [rows, beam + 1], scratch
   */
  record State(
      Matrix slots,
      Matrix tokens,
      Matrix positions,
      Matrix scores,
      Matrix ancestors,
      Matrix history,
      Matrix scratch,
      Matrix candidateScores,
      Matrix candidateTokens) {}

  /**
   * Each job's finished hypotheses, in no order, in the rows from {@code job * beam}.
   *
   * @param tokens I32 [jobs * beam, maxLength], without the begin and end tokens
   * @param lengths I32 [1, jobs * beam], counting the end token; 0 where there is no hypothesis
   * @param scores F32 [1, jobs * beam]: log-probabilities, not divided by length
   */
  record Results(Matrix tokens, Matrix lengths, Matrix scores) {}

  /** Gives each slot its first job. A job starts as one hypothesis, the begin token, in one row. */
  record Start(Rules rules, Queue queue, State state, Results results) implements Beams {
    public Start {
      requireOperands(rules, queue, state, results);
    }

    @Override
    public List<IndexRule> indexRules() {
      return List.of(new IndexRules.Jobs(queue, state.history().columns(), rules.classes()));
    }
  }

  /**
   * Takes one step in every busy slot, given F32 logits [rows, at least classes].
   *
   * <p>A candidate is a live hypothesis and one more token, scored by log-softmax. The end token is
   * barred before MIN_LENGTH and is the only choice at MAX_LENGTH; a forced token is the only
   * choice at its position. Candidates without a finite score do not exist. Those that end, and
   * rank among the best {@code beam} of all, are finished, and the job keeps its best {@code beam}
   * finished ones. The best {@code beam} that do not end live on, best first.
   *
   * <p>A job is over when none lives on, or when {@code beam} are finished and the best live one,
   * ranked at its present length, is no better than the best finished one. Its slot then starts its
   * next job.
   */
  record Advance(Rules rules, Queue queue, State state, Results results, Matrix logits)
      implements Beams {
    public Advance {
      requireOperands(rules, queue, state, results);
      int columns = Math.max(rules.classes(), logits.columns());
      Require.matrix("the logits", logits, F32, state.tokens().columns(), columns);
    }
  }

  State state();

  @Override
  default List<Matrix> workingOperands() {
    return List.of();
  }

  @Override
  default List<Matrix> changedIndices() {
    return List.of(state().slots(), state().tokens(), state().positions(), state().ancestors());
  }

  private static void requireOperands(Rules rules, Queue queue, State state, Results results) {
    int slots = state.slots().columns();
    int rows = slots * rules.beam();
    int length = state.history().columns();
    int hypotheses = queue.jobs().rows() * rules.beam();
    Require.matrix("the jobs", queue.jobs(), I32, queue.jobs().rows(), JOB_COLUMNS);
    Require.matrix("the forced tokens", queue.forced(), I32, 1, queue.forced().columns());
    Require.matrix("the slots", state.slots(), I32, SLOT_ROWS, slots);
    Require.matrix("the tokens", state.tokens(), I32, 1, rows);
    Require.matrix("the positions", state.positions(), I32, 1, rows);
    Require.matrix("the scores", state.scores(), F32, 1, rows);
    Require.matrix("the ancestors", state.ancestors(), I32, rows, length);
    Require.matrix("the history", state.history(), I32, rows, length);
    Require.matrix("the scratch", state.scratch(), I32, rows, length);
    Require.matrix("the candidates' scores", state.candidateScores(), F32, rows, rules.beam() + 1);
    Require.matrix("the candidates' tokens", state.candidateTokens(), I32, rows, rules.beam() + 1);
    Require.matrix("the results' tokens", results.tokens(), I32, hypotheses, length);
    Require.matrix("the results' lengths", results.lengths(), I32, 1, hypotheses);
    Require.matrix("the results' scores", results.scores(), F32, 1, hypotheses);
  }
}
