package trellis.kernels;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.List;

/**
 * Beam search and sampling, on the device.
 *
 * <p>A queue of jobs passes through a fixed number of slots: slot s takes jobs s, s + slots, s + 2
 * slots and so on, until the queue or its real jobs end. A slot owns {@code beam} rows, from {@code
 * s * beam}. A model reads each row's token and position, and {@link Advance} takes its logits.
 */
public sealed interface Beams extends Op {
  /**
   * Rows of the slots' state. Rows 0 to 3 repeat the job's first four columns, or are 0 for an idle
   * slot. JOB is -1 for an idle slot, STEP is the position that the slot's rows hold, and LIMIT is
   * the length at which they must end.
   */
  int JOB = 4, STEP = 5, FINISHED = 6, LIMIT = 7, SLOT_ROWS = 8;

  /** The widest beam, and the most tokens that sampling can be limited to. */
  int MAX_BEAM = 256;

  /** A GPU summarises each row of logits in segments of at least this many columns. */
  int SEGMENT = 128;

  /**
   * Draws each token at random, in proportion to {@code exp(logit / temperature)}.
   *
   * @param topK draws among so many of the likeliest tokens; 0 for all
   */
  record Draw(int topK, float temperature) {
    /** Takes the likeliest tokens instead. */
    public static final Draw NONE = new Draw(0, 0);

    public Draw {
      if (topK < 0 || topK > MAX_BEAM || !(temperature >= 0) || Float.isInfinite(temperature)) {
        throw new IllegalArgumentException(
            "a draw needs a topK from 0 to " + MAX_BEAM + ", and a finite temperature from 0");
      }
    }

    public boolean isRandom() {
      return temperature > 0;
    }
  }

  /**
   * What all the jobs of a search share.
   *
   * @param beam 1 if the draw is random
   * @param classes the softmax runs over the logits before this column
   * @param firstChoice a hypothesis grows by the ids from this one, which is above {@code end}
   * @param choiceLimit up to but without this one
   * @param lengthPenalty finished hypotheses rank by {@code logProbability / length^lengthPenalty}
   */
  record Settings(
      int beam,
      int begin,
      int end,
      int classes,
      int firstChoice,
      int choiceLimit,
      float lengthPenalty,
      Draw draw) {
    public Settings {
      int widest = draw.isRandom() ? 1 : MAX_BEAM;
      if (beam < 1 || beam > widest) {
        throw new IllegalArgumentException("a beam must be from 1 to " + widest + ", not " + beam);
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

    /** How many of its best choices a row proposes. */
    public int choices() {
      return draw.isRandom() ? Math.max(1, draw.topK()) : beam;
    }

    private int candidates() {
      return 1 + choices() + TokenRules.MAX_CHAINS;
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
   */
  record Queue(Matrix jobs, Matrix rules, Matrix repeatable) {}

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
              memory.allocate(F32, rows, settings.summaryColumns())));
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
   */
  record Scratch(Matrix moved, Matrix scores, Matrix tokens, Matrix owed, Matrix segments) {}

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

  /** Gives each slot its first job. A job starts as one hypothesis, the begin token, in one row. */
  record Start(Settings settings, Queue queue, State state, Results results) implements Beams {
    public Start {
      requireOperands(settings, queue, state, results);
    }

    @Override
    public List<IndexRule> indexRules() {
      return List.of(new JobsInRange(queue, state.history().columns(), settings.classes()));
    }
  }

  /**
   * Takes one step in every busy slot, given F32 logits [rows, at least classes].
   *
   * <p><b>Rules.</b> A candidate is a live hypothesis and one more token, scored by log-softmax.
   * Each hypothesis proposes the end token, its best choices that are not barred, and the next
   * token of each chain of required phrases. The end token is barred before MIN_LENGTH, and is the
   * only choice at the limit; a forced token is the only choice at its position. A candidate does
   * not exist without a finite score, nor without room for the required tokens that it still owes.
   *
   * <p><b>Selection.</b> Up to {@code beam} candidates that do not end live on. They are picked by
   * turns: the likeliest, and then the one that owes least, each among those that owe less than the
   * last pick of the first kind and more than that of the second. When there is none, the turns
   * start afresh. So with nothing required they are simply the likeliest. A candidate that ends is
   * finished if it owes nothing, and fewer than {@code beam} finished or living ones that owe
   * nothing are likelier.
   *
   * <p>A beam of 1 instead takes its likeliest candidate, or draws one. If that ends but owes
   * tokens, the hypothesis takes just those, and then ends.
   *
   * <p><b>Bookkeeping.</b> A job keeps its best {@code beam} finished hypotheses. It is over when
   * none lives on, or when {@code beam} are finished and the best live one, ranked at its present
   * length, is no better than the best finished one. Its slot then starts its next job.
   */
  record Advance(Settings settings, Queue queue, State state, Results results, Matrix logits)
      implements Beams {
    public Advance {
      requireOperands(settings, queue, state, results);
      int columns = Math.max(settings.classes(), logits.columns());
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
    Require.matrix("the results' tokens", results.tokens(), I32, hypotheses, length);
    Require.matrix("the results' lengths", results.lengths(), I32, 1, hypotheses);
    Require.matrix("the results' scores", results.scores(), F32, 1, hypotheses);
  }
}
