package trellis.kernels;

import java.util.Arrays;
import java.util.List;

/** Lays out the jobs of a search, and their {@link TokenRules}, for a {@link Beams.Queue}. */
public final class JobTable {
  /**
   * Columns of a job. The first four are bounds of rows in two memories, which the search only
   * passes on. Lengths count the end token. TEMPERATURE and TOP_P hold the bits of floats.
   *
   * <p>A job's rules start at RULES, and all places in them count from there. Each START is such a
   * place. The prefix lies there itself. For the chains and the barred phrases a list lies there,
   * of where each one starts; a barred phrase ends where the next starts, and so that list has one
   * more entry.
   *
   * <p>The last column is the line: its row k names the k-th job that waits, or is -1.
   */
  public static final int FIRST_START = 0,
      FIRST_END = 1,
      SECOND_START = 2,
      SECOND_END = 3,
      MIN_LENGTH = 4,
      MAX_LENGTH = 5,
      SEED = 6,
      MOST_REPEATS = 7,
      PREFIX_START = 8,
      PREFIX_LENGTH = 9,
      CHAINS_START = 10,
      CHAINS = 11,
      BARRED_START = 12,
      BARRED = 13,
      UNSCORED = 14,
      UNIQUE_LENGTH = 15,
      MARGIN = 16,
      BEGIN = 17,
      RULES = 18,
      TOP_K = 19,
      TEMPERATURE = 20,
      TOP_P = 21,
      LINE = 22,
      COLUMNS = 23;

  /**
   * Fields of a link. A chain has a link for each token, and a last one whose token is -1. DUE is
   * the token, MATCHED how many of its phrase come before it, and LEFT how many tokens the chain
   * has from that phrase on. After another token, matching goes on at FALLBACK, as in the
   * Knuth-Morris-Pratt algorithm.
   */
  public static final int DUE = 0, MATCHED = 1, LEFT = 2, FALLBACK = 3, LINK = 4;

  /** The rows of a memory from {@code start}, up to but without {@code end}. */
  public record Rows(int start, int end) {
    public static final Rows NONE = new Rows(0, 0);
  }

  /**
   * One search.
   *
   * @param seed decides every random draw
   */
  public record Job(
      Rows first,
      Rows second,
      int begin,
      int minLength,
      int maxLength,
      Beams.Draw draw,
      int seed,
      TokenRules rules) {}

  private static final int[] NO_RULES = {};

  private final int[] jobs;
  private final int[][] rules;
  private int rulesLength;

  /** A table whose jobs are all empty. */
  public JobTable(int count) {
    jobs = new int[count * COLUMNS];
    rules = new int[count][];
    Arrays.fill(rules, NO_RULES);
  }

  public void set(int index, Job job) {
    TokenRules of = job.rules();
    var own = new RuleWriter();
    int[] chainStarts = of.chains().stream().mapToInt(own::appendChain).toArray();
    int[] barredBounds = own.appendPhrases(of.barred());
    int[] row = {
      job.first().start(),
      job.first().end(),
      job.second().start(),
      job.second().end(),
      job.minLength(),
      job.maxLength(),
      job.seed(),
      of.mostRepeats(),
      own.append(of.prefix()),
      of.prefix().length,
      own.append(chainStarts),
      chainStarts.length,
      own.append(barredBounds),
      of.barred().size(),
      of.unscored(),
      of.uniqueLength(),
      of.margin(),
      job.begin(),
      0,
      job.draw().topK(),
      Float.floatToRawIntBits(job.draw().temperature()),
      Float.floatToRawIntBits(job.draw().topP())
    };
    System.arraycopy(row, 0, jobs, index * COLUMNS, row.length);
    setRules(index, Arrays.copyOf(own.values, own.used));
  }

  /** Empties a job. If a slot holds it, the next {@link Beams.Admit} frees that slot. */
  public void clear(int index) {
    Arrays.fill(jobs, index * COLUMNS, (index + 1) * COLUMNS, 0);
    setRules(index, NO_RULES);
  }

  private void setRules(int index, int[] values) {
    rulesLength += values.length - rules[index].length;
    rules[index] = values;
  }

  /** One job's rules. Each method returns where what it wrote starts. */
  private static final class RuleWriter {
    int[] values = NO_RULES;
    int used;

    int appendChain(List<int[]> phrases) {
      int start = used;
      int left = phrases.stream().mapToInt(phrase -> phrase.length).sum();
      for (int[] phrase : phrases) {
        int first = used;
        int fallback = first;
        for (int i = 0; i < phrase.length; i++) {
          append(phrase[i], i, left, fallback);
          fallback = i == 0 ? first : follow(values, 0, fallback, phrase[i]);
        }
        left -= phrase.length;
      }
      append(-1, 0, 0, used);
      return start;
    }

    /** Also returns where the last phrase ends. */
    int[] appendPhrases(List<int[]> phrases) {
      int[] bounds = new int[phrases.isEmpty() ? 0 : phrases.size() + 1];
      Arrays.setAll(bounds, i -> i < phrases.size() ? append(phrases.get(i)) : used);
      return bounds;
    }

    int append(int... more) {
      if (used + more.length > values.length) {
        values = Arrays.copyOf(values, 2 * (used + more.length));
      }
      System.arraycopy(more, 0, values, used, more.length);
      used += more.length;
      return used - more.length;
    }
  }

  /** The link at which a chain stands after one more token. Its rules lie in an array, from at. */
  public static int follow(int[] rules, int at, int link, int token) {
    while (rules[at + link + DUE] != token && rules[at + link + MATCHED] > 0) {
      link = rules[at + link + FALLBACK];
    }
    return rules[at + link + DUE] == token ? link + LINK : link;
  }

  /** How many columns the queue's rules need. */
  public int rulesLength() {
    return rulesLength;
  }

  /** Writes all jobs, and makes some of them the line. Those that slots hold go on undisturbed. */
  public void writeTo(Beams.Queue queue, Beams.State state, int[] line, Device device) {
    int[] all = new int[rulesLength];
    for (int job = 0, at = 0; job < rules.length; at += rules[job++].length) {
      System.arraycopy(rules[job], 0, all, at, rules[job].length);
      jobs[job * COLUMNS + RULES] = at;
      jobs[job * COLUMNS + LINE] = job < line.length ? line[job] : -1;
    }
    device.write(queue.jobs(), jobs);
    if (all.length > 0) {
      device.write(queue.rules().columns(0, all.length), all);
    }
    device.write(state.slots().rows(Beams.TAKEN, 1).columns(0, 1), new int[1]);
  }
}
