// What a job's TokenRules say of a hypothesis's next token. A warp works on one hypothesis, with a
// lane for each chain, each length of a repeated unit, and a share of the barred phrases.
#pragma once
#include "beams.cuh"

// The link at which a chain stands after one more token.
__forceinline__ int follow(const int* rules, int link, int token) {
  while (rules[link + DUE] != token && rules[link + MATCHED] > 0) link = rules[link + FALLBACK];
  return rules[link + DUE] == token ? link + LINK : link;
}

struct RowRules {
  const int* rules;
  const int* job;
  int* output;  // The hypothesis's tokens, if anything can be barred.
  int length;
  int link = -1;        // This lane's chain, if it has one.
  int loop_token = -1;  // The token that would complete a loop of this lane's unit.

  __forceinline__ RowRules(const Queue& queue, const State& state, const int* job, int row,
                           int length)
      : rules(&queue.rules[job[RULES]]), job(job), output(state.moved.row(row)), length(length) {
    if (lane() < job[CHAINS]) link = state.links(row, lane());
    if (!can_bar()) return;
    ROLLED for (int position = lane() + 1; position <= length; position += 32) {
      output[position - 1] =
          state.history(position == length ? row : state.ancestors(row, position), position);
    }
    __syncwarp();
    int unit = lane() + 1;
    if (job[MOST_REPEATS] == 0 || !lacks_one_token_of(unit, job[MOST_REPEATS] + 1)) return;
    bool repeatable = true;
    ROLLED for (int i = length - unit; i < length; i++) repeatable &= queue.repeatable[output[i]] != 0;
    if (!repeatable || lacks_one_token_of(unit, REPEATABLE_TIMES + 1)) {
      loop_token = output[length - unit];
    }
  }

  __forceinline__ bool can_bar() const {
    return job[BARRED] > 0 || job[MOST_REPEATS] > 0 || job[UNIQUE_LENGTH] > 0;
  }

  __forceinline__ bool lacks_one_token_of(int unit, int repeats) const {
    if (repeats > (length + 1) / unit) return false;
    ROLLED for (int i = length - 1; i > length - (repeats - 1) * unit; i--) {
      if (output[i] != output[i - unit]) return false;
    }
    return true;
  }

  // Whether the output and one more token end with a phrase, which ends at `last`.
  __forceinline__ bool completes(int token, const int* last, int phrase_length) const {
    bool matches = *last == token && phrase_length <= length + 1;
    ROLLED for (int back = 1; matches && back < phrase_length; back++) {
      matches = last[-back] == output[length - back];
    }
    return matches;
  }

  // Whether a token would complete a barred phrase, a loop, or a run that must not appear twice.
  __forceinline__ bool bars(int token) const {
    if (!can_bar()) return false;
    bool found = token == loop_token;
    ROLLED for (int i = lane(); i < job[BARRED]; i += 32) {
      int start = rules[job[BARRED_START] + i], end = rules[job[BARRED_START] + i + 1];
      found |= completes(token, &rules[end - 1], end - start);
    }
    int unique = job[UNIQUE_LENGTH];
    ROLLED for (int first = lane(); unique > 0 && first <= length - unique; first += 32) {
      found |= completes(token, output + first + unique - 1, unique);
    }
    return __any_sync(ALL_LANES, found);
  }

  // The token that this lane's chain needs next, or -1.
  __forceinline__ int due() const { return link < 0 ? -1 : rules[link + DUE]; }

  // How many tokens the phrases have that the hypothesis has not completed.
  __forceinline__ int owed() const {
    return __reduce_add_sync(ALL_LANES, link < 0 ? 0 : rules[link + LEFT]);
  }

  // How many more tokens are sure to complete every chain. Only one half-made phrase counts.
  __forceinline__ int owed_after(int token) const {
    int left = 0, matched = 0;
    if (link >= 0) {
      int next = follow(rules, link, token);
      left = rules[next + LEFT], matched = rules[next + MATCHED];
    }
    return __reduce_add_sync(ALL_LANES, left) - __reduce_max_sync(ALL_LANES, matched);
  }
};
