package trellis.kernels;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Beam search and sampling, on the device.
 *
 * <p>Jobs wait in line for a fixed number of slots, and {@link Admit} gives each idle slot the
 * next. A slot owns {@code beam} rows, from {@code s * beam}. A model reads each row's token and
 * position, and {@link Advance} takes its logits.
 */
public sealed interface Beams extends Op {
  /**
   * Rows of the slots' state. Rows 0 to 3 repeat the job's first four columns, or are 0 for an idle
   * slot. JOB is -1 for an idle slot, STEP is the position that the slot's rows hold, and LIMIT is
   * the length at which they must end. Column 0 of TAKEN counts the jobs that have left the line.
   */
  int JOB = 4, STEP = 5, TAKEN = 6, FINISHED = 7, LIMIT = 8, SLOT_ROWS = 9;

  /** The widest beam, and the most tokens that sampling can be limited to. */
  int MAX_BEAM = 256;

  /** A GPU summarises each row of logits in segments of at least this many columns. */
  int SEGMENT = 128;

  /**
   * Draws each token at random, in proportion to {@code exp(logit / temperature)}.
   *
   * @param topK draws among so many of the likeliest tokens; 0 for all
   * @param topP and of those, among the fewest likeliest that hold this share of the probability
   */
  record Draw(int topK, float temperature, float topP) {
    /** Takes the likeliest tokens instead. */
    public static final Draw NONE = new Draw(0, 0, 1);

    public Draw {
      if (topK < 0
          || topK > MAX_BEAM
          || !(temperature >= 0 && Float.isFinite(temperature))
          || !(topP > 0 && topP <= 1)) {
        throw new IllegalArgumentException(
            "a draw needs a topK from 0 to "
                + MAX_BEAM
                + ", a finite temperature from 0, and a topP above 0 and up to 1");
      }
    }

    public boolean isRandom() {
      return temperature > 0;
    }
  }

  /**
   * What all the jobs of a search share.
   *
   * @param classes the softmax runs over the logits before this column
   * @param choiceLimit a hypothesis grows by the ids below this one that are not special
   * @param ends so many of the queue's special ids, the first, end a hypothesis
   * @param excluded so many of them, the next, are left out of the softmax where a token is chosen.
   *     A forced token is scored by the whole softmax
   * @param lengthPenalty finished hypotheses rank by {@code logProbability / length^lengthPenalty}
   * @param draws whether the jobs' {@link Draw}s are heeded. The beam must then be 1
   */
  record Settings(
      int beam,
      int classes,
      int choiceLimit,
      int ends,
      int excluded,
      float lengthPenalty,
      boolean draws) {
    public Settings {
      int widest = draws ? 1 : MAX_BEAM;
      if (beam < 1 || beam > widest) {
        throw new IllegalArgumentException("a beam must be from 1 to " + widest + ", not " + beam);
      }
      if (ends < 1 || excluded < 0 || choiceLimit > classes) {
        throw new IllegalArgumentException(
            "a search needs an end, and its choices must lie among its " + classes + " classes");
      }
    }

    /** A beam search with one end, and no id left out of the softmax. */
    public static Settings of(int beam, int classes) {
      return new Settings(beam, classes, classes, 1, 0, 1, false);
    }

    private int candidates() {
      return 1 + (draws ? MAX_BEAM : beam) + TokenRules.MAX_CHAINS;
    }

    private int summaryColumns() {
      return 8 * Math.ceilDiv(classes, 2 * SEGMENT); // Four for each segment, in whole vectors.
    }
  }

  /** Makes a matrix, with any contents. */
  interface Allocator {
    Matrix allocate(DataType type, int rows, int columns);
  }

  /**
   * The input, as a {@link JobTable} lays it out.
   *
   * @param jobs I32 [jobs, JobTable.COLUMNS]
   * @param rules I32 [1, any]
   * @param repeatable I32 [1, classes]: not 0 for each token that may repeat at length
   * @param special I32 [1, any]: the ends, the excluded ids, and any others that are no choices
   */
  record Queue(Matrix jobs, Matrix rules, Matrix repeatable, Matrix special) {}

  /**
   * The live hypotheses, of which a slot's first is its likeliest. A row without one has the token
   * -1, the position -1 and the score minus infinity.
   *
   * @param slots I32 [SLOT_ROWS, slots]
   * @param tokens I32 [1, rows]: each row's newest token
   * @param positions I32 [1, rows]: its position, where the begin token has 0
   * @param scores F32 [1, rows]: log-probabilities
   * @param ancestors I32 [rows, maxLength]: the row that held each earlier position
   * @param history I32 [rows, maxLength]: the token that this row held at each position
   * @param links I32 [rows, MAX_CHAINS]: where the row stands in each chain of required phrases
   */
  record State(
      Matrix slots,
      Matrix tokens,
      Matrix positions,
      Matrix scores,
      Matrix ancestors,
      Matrix history,
      Matrix links,
      Scratch scratch) {
    public static State of(Settings settings, int slots, int maxLength, Allocator memory) {
      int rows = slots * settings.beam();
      int candidates = settings.candidates();
      return new State(
          memory.allocate(I32, SLOT_ROWS, slots),
          memory.allocate(I32, 1, rows),
          memory.allocate(I32, 1, rows),
          memory.allocate(F32, 1, rows),
          memory.allocate(I32, rows, maxLength),
          memory.allocate(I32, rows, maxLength),
          memory.allocate(I32, rows, TokenRules.MAX_CHAINS),
          new Scratch(
              memory.allocate(I32, rows, maxLength + TokenRules.MAX_CHAINS),
              memory.allocate(F32, rows, candidates),
              memory.allocate(I32, rows, candidates),
              memory.allocate(I32, rows, candidates),
              memory.allocate(F32, rows, settings.summaryColumns()),
              memory.allocate(F32, 1, rows)));
    }
  }

  /**
   * What a step may overwrite, with a row for each of the state's.
   *
   * @param moved a row's tokens, and later its next ancestors and links
   * @param scores its candidates: the end token, its best choices, and each chain's next token
   * @param tokens their tokens
   * @param owed how many required tokens each of them still lacks
   * @param segments the summaries of its logits
   * @param floors [1, rows]: the least logit that a draw's topP leaves in
   */
  record Scratch(
      Matrix moved, Matrix scores, Matrix tokens, Matrix owed, Matrix segments, Matrix floors) {}

  /**
   * Each job's finished hypotheses, in no order, in the rows from {@code job * beam}.
   *
   * @param tokens I32 [jobs * beam, maxLength], without the begin and end tokens
   * @param lengths I32 [1, jobs * beam], counting the end token; 0 where there is no hypothesis
   * @param scores F32 [1, jobs * beam]: log-probabilities, not divided by length
   */
  record Results(Matrix tokens, Matrix lengths, Matrix scores) {
    public static Results of(Settings settings, int jobs, int maxLength, Allocator memory) {
      int rows = jobs * settings.beam();
      return new Results(
          memory.allocate(I32, rows, maxLength),
          memory.allocate(I32, 1, rows),
          memory.allocate(F32, 1, rows));
    }
  }

  /**
   * Gives the idle slots, in their order, the next jobs in line. A job starts as one hypothesis,
   * its begin token, in one row. A slot is idle if its LIMIT is 0, so a search starts from slots
   * that are all zeros. So is one whose job's MAX_LENGTH has been set to 0, which cancels the job.
   */
  record Admit(Settings settings, Queue queue, State state, Results results) implements Beams {
    public Admit {
      requireOperands(settings, queue, state, results);
    }

    @Override
    public List<IndexRule> indexRules() {
      return List.of(new JobsInRange(queue, state.history().columns(), settings.classes()));
    }
  }

  /**
   * Takes one step in every busy slot, given F32 logits [rows, at least classes], in which it may
   * set the excluded ids' to minus infinity.
   *
   * <p><b>Rules.</b> A candidate is a live hypothesis and one more token, scored by log-softmax.
   * Each hypothesis proposes its likeliest end token, its best choices that are not barred, and the
   * next token of each chain of required phrases. The end token is barred before MIN_LENGTH, and is
   * the only choice at the limit; a forced token is the only choice at its position. A candidate
   * does not exist without a finite score, nor without room for the required tokens that it still
   * owes.
   *
   * <p><b>Selection.</b> Up to {@code beam} candidates that do not end live on. They are picked by
   * turns: the likeliest, and then the one that owes least, each among those that owe less than the
   * last pick of the first kind and more than that of the second. When there is none, the turns
   * start afresh. So with nothing required they are simply the likeliest. A candidate that ends is
   * finished if it owes nothing, and fewer than {@code beam} finished or living ones that owe
   * nothing are likelier.
   *
   * <p>A beam of 1 instead takes its likeliest candidate, or draws one. A draw whose topP leaves in
   * no candidate takes the likeliest. If that ends but owes tokens, the hypothesis takes just
   * those, and then ends.
   *
   * <p><b>Bookkeeping.</b> A job keeps its best {@code beam} finished hypotheses. It is over when
   * none lives on, or when {@code beam} are finished and the best live one, ranked at its present
   * length, is no better than the best finished one. Its slot is then idle.
   *
   * @param guess what the logits were computed from, if that may not be the state's newest tokens
   */
  record Advance(
      Settings settings,
      Queue queue,
      State state,
      Results results,
      Matrix logits,
      @Nullable Guess guess)
      implements Beams {
    public Advance {
      requireOperands(settings, queue, state, results);
      int columns = Math.max(settings.classes(), logits.columns());
      Require.matrix("the logits", logits, F32, state.tokens().columns(), columns);
      if (guess != null) {
        if (settings.beam() != 1) {
          throw new IllegalArgumentException("only a beam of 1 can check a guess");
        }
        Require.matrix("the guessed tokens", guess.tokens(), I32, logits.rows(), 1);
        Require.matrix("the guessed positions", guess.positions(), I32, logits.rows(), 1);
      }
    }

    public Advance(Settings settings, Queue queue, State state, Results results, Matrix logits) {
      this(settings, queue, state, results, logits, null);
    }
  }

  /**
   * One token of each slot's draft, as I32 [slots, 1]. A slot that does not hold this token at this
   * position takes no step. So a draft is followed just as far as the search itself would have
   * gone.
   */
  record Guess(Matrix tokens, Matrix positions) {}

  State state();

  @Override
  default List<Matrix> workingOperands() {
    return List.of();
  }

  @Override
  default List<Matrix> changedIndices() {
    return List.of(state().slots(), state().tokens(), state().positions(), state().ancestors());
  }

  private static void requireOperands(
      Settings settings, Queue queue, State state, Results results) {
    int slots = state.slots().columns();
    int rows = slots * settings.beam();
    int length = state.history().columns();
    int hypotheses = queue.jobs().rows() * settings.beam();
    int candidates = settings.candidates();
    Scratch scratch = state.scratch();
    Require.matrix("the jobs", queue.jobs(), I32, queue.jobs().rows(), JobTable.COLUMNS);
    Require.matrix("the rules", queue.rules(), I32, 1, queue.rules().columns());
    Require.matrix("the repeatable tokens", queue.repeatable(), I32, 1, settings.classes());
    int special = Math.max(settings.ends() + settings.excluded(), queue.special().columns());
    Require.matrix("the special ids", queue.special(), I32, 1, special);
    Require.matrix("the slots", state.slots(), I32, SLOT_ROWS, slots);
    Require.matrix("the tokens", state.tokens(), I32, 1, rows);
    Require.matrix("the positions", state.positions(), I32, 1, rows);
    Require.matrix("the scores", state.scores(), F32, 1, rows);
    Require.matrix("the ancestors", state.ancestors(), I32, rows, length);
    Require.matrix("the history", state.history(), I32, rows, length);
    Require.matrix("the links", state.links(), I32, rows, TokenRules.MAX_CHAINS);
    Require.matrix("the scratch", scratch.moved(), I32, rows, length + TokenRules.MAX_CHAINS);
    Require.matrix("the candidates' scores", scratch.scores(), F32, rows, candidates);
    Require.matrix("the candidates' tokens", scratch.tokens(), I32, rows, candidates);
    Require.matrix("the candidates' debts", scratch.owed(), I32, rows, candidates);
    Require.matrix("the segments", scratch.segments(), F32, rows, settings.summaryColumns());
    Require.matrix("the floors", scratch.floors(), F32, 1, rows);
    Require.matrix("the results' tokens", results.tokens(), I32, hypotheses, length);
    Require.matrix("the results' lengths", results.lengths(), I32, 1, hypotheses);
    Require.matrix("the results' scores", results.scores(), F32, 1, hypotheses);
  }
}
