// The operands of a search, as Beams.java and JobTable.java define them.
#pragma once
#include "dropout.cuh"

enum {
  MIN_LENGTH = 4,
  MAX_LENGTH,
  SEED,
  MOST_REPEATS,
  PREFIX_START,
  PREFIX_LENGTH,
  CHAINS_START,
  CHAINS,
  BARRED_START,
  BARRED,
  UNSCORED,
  UNIQUE_LENGTH,
  MARGIN,
  JOB_COLUMNS
};
enum { DUE, MATCHED, LEFT, FALLBACK, LINK };
enum { JOB = 4, STEP, FINISHED, LIMIT };

struct Settings {
  int beam, begin, end, classes, first_choice, choice_limit;
  float length_penalty;
  int top_k;
  float temperature;
  __forceinline__ int choices() const { return temperature > 0 ? max(1, top_k) : beam; }
};
struct Queue {
  Matrix<int> jobs, rules, repeatable;
};
struct Candidates {
  Matrix<float> scores;
  Matrix<int> tokens, owed;
};
struct State {
  Matrix<int> slots, tokens, positions;
  Matrix<float> scores;
  Matrix<int> ancestors, history, links, moved;
  Candidates candidates;
  Matrix<float> segments;
};
struct Results {
  Matrix<int> tokens, lengths;
  Matrix<float> scores;
};

// Most loops run once or twice, and unrolled they would only crowd the instruction cache.
#define ROLLED _Pragma("unroll 1")

__forceinline__ int lane() { return threadIdx.x % 32; }

// A score and where it came from. Of equal scores, the lower index is the better.
struct Best {
  float score = -INFINITY;
  int index = 0x7fffffff;
  __forceinline__ bool exists() const { return score > -INFINITY; }
  __forceinline__ bool beats(Best other) const {
    return score > other.score || (score == other.score && index < other.index);
  }
  __forceinline__ void offer(Best other) {
    if (other.beats(*this)) *this = other;
  }
  // Floats are reduced as integers of the same order, which takes one instruction.
  __forceinline__ Best of_warp() const {
    auto ordered = [](int bits) { return bits ^ ((bits >> 31) & 0x7fffffff); };
    int mine = ordered(__float_as_int(score + 0.f)), top = __reduce_max_sync(ALL_LANES, mine);
    return {__int_as_float(ordered(top)),
            __reduce_min_sync(ALL_LANES, mine == top ? index : 0x7fffffff)};
  }
};

// The noise of one step of one job. The highest of logit / temperature + noise is a sample.
struct Gumbel {
  uint32_t key;
  __forceinline__ Gumbel(uint32_t seed, int position) : key(dropout_hash(position, seed, ~seed)) {}
  __forceinline__ float of(int token) const {
    float uniform = fminf((dropout_hash(token, key, ~key) + 0.5f) * 0x1p-32f, 1 - 0x1p-24f);
    return -logf(-log1pf(-uniform));
  }
  // What choices are ranked by. Both kernels must compute the very same bits.
  __forceinline__ float rank(float logit, int token, const Settings& settings) const {
    return NOISY_CHOICES ? fmaf(logit, 1 / settings.temperature, of(token)) : logit;
  }
};

// Of SEGMENT neighbouring logits: the largest, the sum of exp(logit - largest), and a rank that
// none of them exceeds.
struct __align__(16) Summary {
  float maximum, sum, bound, unused;
};
