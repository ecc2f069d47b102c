package trellis.kernels;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Lays out the jobs of a search, and their {@link TokenRules}, for a {@link Beams.Queue}. */
public final class JobTable {
  /**
   * Columns of a job. The first four are bounds of rows in two memories, which the search only
   * passes on. Lengths count the end token, and a job whose MAX_LENGTH is 0 ends its slot's queue.
   *
   * <p>Each START is a place in the rules. The prefix lies there itself. For the chains and the
   * barred phrases a list lies there, of where each one starts; a barred phrase ends where the next
   * starts, and so that list has one more entry.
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
      COLUMNS = 17;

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
      Rows first, Rows second, int minLength, int maxLength, int seed, TokenRules rules) {}

  private final int[] jobs;
  private int[] rules = new int[16];
  private int used;

  /** A table whose jobs are all empty. */
  public JobTable(int count) {
    jobs = new int[count * COLUMNS];
  }

  public void set(int index, Job job) {
    TokenRules of = job.rules();
    int[] chainStarts = of.chains().stream().mapToInt(this::appendChain).toArray();
    IntStream.Builder barredStarts = IntStream.builder();
    of.barred().forEach(phrase -> barredStarts.add(append(phrase)));
    int[] barredBounds =
        of.barred().isEmpty() ? new int[0] : barredStarts.add(used).build().toArray();
    int[] row = {
      job.first().start(),
      job.first().end(),
      job.second().start(),
      job.second().end(),
      job.minLength(),
      job.maxLength(),
      job.seed(),
      of.mostRepeats(),
      append(of.prefix()),
      of.prefix().length,
      append(chainStarts),
      chainStarts.length,
      append(barredBounds),
      of.barred().size(),
      of.unscored(),
      of.uniqueLength(),
      of.margin()
    };
    System.arraycopy(row, 0, jobs, index * COLUMNS, COLUMNS);
  }

  private int appendChain(List<int[]> phrases) {
    int start = used;
    int left = phrases.stream().mapToInt(phrase -> phrase.length).sum();
    for (int[] phrase : phrases) {
      int first = used;
      int fallback = first;
      for (int i = 0; i < phrase.length; i++) {
        append(phrase[i], i, left, fallback);
        fallback = i == 0 ? first : follow(rules, 0, fallback, phrase[i]);
      }
      left -= phrase.length;
    }
    append(-1, 0, 0, used);
    return start;
  }

  /** The link at which a chain stands after one more token. Its rules lie in an array, from at. */
  public static int follow(int[] rules, int at, int link, int token) {
    while (rules[at + link + DUE] != token && rules[at + link + MATCHED] > 0) {
      link = rules[at + link + FALLBACK];
    }
    return rules[at + link + DUE] == token ? link + LINK : link;
  }

  /** Returns where the values start. */
  private int append(int... values) {
    if (used + values.length > rules.length) {
      rules = Arrays.copyOf(rules, 2 * (used + values.length));
    }
    System.arraycopy(values, 0, rules, used, values.length);
    used += values.length;
    return used - values.length;
  }

  public int count() {
    return jobs.length / COLUMNS;
  }

  public int get(int job, int column) {
    return jobs[job * COLUMNS + column];
  }

  /** How many columns the queue's rules need. */
  public int rulesLength() {
    return used;
  }

  public void writeTo(Beams.Queue queue, Device device) {
    device.write(queue.jobs(), jobs);
    if (used > 0) {
      device.write(queue.rules().columns(0, used), rules);
    }
  }
}
