package trellis.kernels.cpu;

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
import static trellis.kernels.TokenRules.LONGEST_UNIT;
import static trellis.kernels.TokenRules.REPEATABLE_TIMES;

import java.util.Arrays;
import trellis.kernels.JobTable;

/** What one job's {@link trellis.kernels.TokenRules} say of a hypothesis's next token. */
record BeamRules(Ints jobs, Ints rules, Ints repeatable, Ints links, int job) {
  int get(int column) {
    return jobs.get(job, column);
  }

  /** The token that must follow a position, or -1. */
  int forced(int position) {
    return position < get(PREFIX_LENGTH) ? rules.get(get(PREFIX_START) + position) : -1;
  }

  int firstLink(int chain) {
    return rules.get(get(CHAINS_START) + chain);
  }

  /** The token that a chain needs next from a row, or -1. */
  int due(int row, int chain) {
    return rules.get(links.get(row, chain) + DUE);
  }

  int linkAfter(int row, int chain, int token) {
    return JobTable.follow(rules.data(), rules.offset(), links.get(row, chain), token);
  }

  /** How many more tokens are sure to complete every chain. Only one half-made phrase counts. */
  int owedAfter(int row, int token) {
    int left = 0;
    int matched = 0;
    for (int chain = 0; chain < get(CHAINS); chain++) {
      int link = linkAfter(row, chain, token);
      left += rules.get(link + LEFT);
      matched = Math.max(matched, rules.get(link + MATCHED));
    }
    return left - matched;
  }

  /** How many tokens the phrases have that a row has not completed. */
  int owed(int row) {
    int left = 0;
    for (int chain = 0; chain < get(CHAINS); chain++) {
      left += rules.get(links.get(row, chain) + LEFT);
    }
    return left;
  }

  boolean canBar() {
    return get(BARRED) > 0 || get(MOST_REPEATS) > 0;
  }

  /** Whether a token would complete a barred phrase or a loop, after an output so far. */
  boolean bars(int[] output, int token) {
    int length = output.length;
    for (int i = 0; i < get(BARRED); i++) {
      int first = rules.at(0) + rules.get(get(BARRED_START) + i);
      int last = rules.at(0) + rules.get(get(BARRED_START) + i + 1) - 1;
      if (rules.data()[last] == token
          && last - first <= length
          && Arrays.equals(rules.data(), first, last, output, length - (last - first), length)) {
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
