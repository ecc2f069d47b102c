package trellis.kernels.cpu.search;

import static trellis.kernels.JobTable.BARRED;
import static trellis.kernels.JobTable.BARRED_START;
import static trellis.kernels.JobTable.CHAINS;
import static trellis.kernels.JobTable.CHAINS_START;
import static trellis.kernels.JobTable.DUE;
import static trellis.kernels.JobTable.LEFT;
import static trellis.kernels.JobTable.MATCHED;
import static trellis.kernels.JobTable.MOST_REPEATS;
import static trellis.kernels.JobTable.PREFIX_LENGTH;
import static trellis.kernels.JobTable.PREFIX_START;
import static trellis.kernels.JobTable.RULES;
import static trellis.kernels.JobTable.UNIQUE_LENGTH;
import static trellis.kernels.TokenRules.LONGEST_UNIT;
import static trellis.kernels.TokenRules.REPEATABLE_TIMES;

import java.util.Arrays;
import trellis.kernels.JobTable;
import trellis.kernels.cpu.vector.Ints;

/** What one job's {@link trellis.kernels.TokenRules} say of a hypothesis's next token. */
record BeamRules(Ints jobs, Ints rules, Ints repeatable, Ints links, int job) {
  int get(int column) {
    return jobs.get(job, column);
  }

  /** What lies at a place in the job's own rules. */
  private int rule(int place) {
    return rules.get(get(RULES) + place);
  }

  /** The token that must follow a position, or -1. */
  int forced(int position) {
    return position < get(PREFIX_LENGTH) ? rule(get(PREFIX_START) + position) : -1;
  }

  int firstLink(int chain) {
    return rule(get(CHAINS_START) + chain);
  }

  /** The token that a chain needs next from a row, or -1. */
  int due(int row, int chain) {
    return rule(links.get(row, chain) + DUE);
  }

  int linkAfter(int row, int chain, int token) {
    return JobTable.follow(rules.data(), rules.offset() + get(RULES), links.get(row, chain), token);
  }

  /** How many more tokens are sure to complete every chain. Only one half-made phrase counts. */
  int owedAfter(int row, int token) {
    int left = 0;
    int matched = 0;
    for (int chain = 0; chain < get(CHAINS); chain++) {
      int link = linkAfter(row, chain, token);
      left += rule(link + LEFT);
      matched = Math.max(matched, rule(link + MATCHED));
    }
    return left - matched;
  }

  /** How many tokens the phrases have that a row has not completed. */
  int owed(int row) {
    int left = 0;
    for (int chain = 0; chain < get(CHAINS); chain++) {
      left += rule(links.get(row, chain) + LEFT);
    }
    return left;
  }

  boolean canBar() {
    return get(BARRED) > 0 || get(MOST_REPEATS) > 0 || get(UNIQUE_LENGTH) > 0;
  }

  /**
   * Whether a token would complete a barred phrase, a loop, or a run that must not appear twice.
   */
  boolean bars(int[] output, int token) {
    int length = output.length;
    for (int i = 0; i < get(BARRED); i++) {
      int start = rules.offset() + get(RULES) + rule(get(BARRED_START) + i);
      int end = rules.offset() + get(RULES) + rule(get(BARRED_START) + i + 1);
      if (completes(output, token, rules.data(), start, end)) {
        return true;
      }
    }
    int unique = get(UNIQUE_LENGTH);
    for (int start = 0; unique > 0 && start <= length - unique; start++) {
      if (completes(output, token, output, start, start + unique)) {
        return true;
      }
    }
    for (int unit = 1; get(MOST_REPEATS) > 0 && unit <= Math.min(LONGEST_UNIT, length); unit++) {
      if (output[length - unit] == token && lacksOneTokenOfALoop(output, unit)) {
        return true;
      }
    }
    return false;
  }

  /** Whether an output and one more token end with the phrase that lies between two places. */
  private static boolean completes(int[] output, int token, int[] phrases, int start, int end) {
    int from = output.length + 1 - (end - start);
    return phrases[end - 1] == token
        && from >= 0
        && Arrays.equals(phrases, start, end - 1, output, from, output.length);
  }

  private boolean lacksOneTokenOfALoop(int[] output, int unit) {
    int length = output.length;
    int times = get(MOST_REPEATS);
    if (Arrays.stream(output, length - unit, length).allMatch(id -> repeatable.get(id) != 0)) {
      times = Math.max(times, REPEATABLE_TIMES);
    }
    long first = length + 1 - (times + 1L) * unit;
    return first >= 0
        && Arrays.equals(output, (int) first, length - unit, output, (int) first + unit, length);
  }
}
