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
  BEGIN,
  RULES,
  TOP_K,
  TEMPERATURE,
  TOP_P,
  LINE,
  JOB_COLUMNS
};
enum { DUE, MATCHED, LEFT, FALLBACK, LINK };
enum { JOB = 4, STEP, TAKEN, FINISHED, LIMIT };

struct Settings {
  int beam, classes, choice_limit, ends, excluded;
  float length_penalty;
  int draws;  // The kernels read DRAWS instead.
};
struct Queue {
  Matrix<int> jobs, rules, repeatable, special;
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
  Matrix<float> segments, floors;
};
struct Results {
  Matrix<int> tokens, lengths;
  Matrix<float> scores;
};

struct Guess {
  Matrix<int> tokens, positions;
  __forceinline__ bool misses(const State& state, int slot) const {
    return tokens && (tokens(slot, 0) != state.tokens[slot] || positions(slot, 0) != state.positions[slot]);
  }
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

// A job's draw at one step. The highest of logit / temperature + Gumbel noise is a sample.
struct Draw {
  int top_k = 0;
  float temperature = 0, top_p = 1, floor = -INFINITY;
  uint32_t key = 0;

  __forceinline__ Draw(const State& state, const int* job, int row, int position) {
    if (!DRAWS) return;
    top_k = job[TOP_K], temperature = __int_as_float(job[TEMPERATURE]);
    top_p = __int_as_float(job[TOP_P]), key = dropout_hash(position, job[SEED], ~job[SEED]);
    floor = state.floors[row];
  }
  __forceinline__ bool among_all() const { return DRAWS && temperature > 0 && top_k == 0; }
  // How many of its best choices a row proposes.
  __forceinline__ int choices(const Settings& settings) const {
    return DRAWS && temperature > 0 ? max(1, top_k) : settings.beam;
  }
  __forceinline__ float noise(int token) const {
    float uniform = fminf((dropout_hash(token, key, ~key) + 0.5f) * 0x1p-32f, 1 - 0x1p-24f);
    return -logf(-log1pf(-uniform));
  }
  // What choices are ranked by; all kernels must compute the very same bits. Those below the floor
  // come after all others.
  __forceinline__ float rank(float logit, int token) const {
    if (!among_all()) return logit;
    return logit < floor ? logit - 0x1p16f : fmaf(logit, 1 / temperature, noise(token));
  }
};

// The whole block takes the excluded ids between two columns of a row out of the softmax, unless
// the row's next token is forced.
__forceinline__ void exclude(const Settings& settings, const Queue& queue, const State& state,
                             int row, float* logits, int first, int end) {
  if (settings.excluded == 0) return;
  int slot = row / settings.beam, position = state.positions[row];
  if (position < 0 || position + 1 >= state.slots(LIMIT, slot) ||
      position < queue.jobs(state.slots(JOB, slot), PREFIX_LENGTH)) {
    return;
  }
  ROLLED for (int i = threadIdx.x; i < settings.excluded; i += blockDim.x) {
    int id = queue.special[settings.ends + i];
    if (id >= first && id < end) logits[id] = -INFINITY;
  }
  __syncthreads();
}

// Of SEGMENT neighbouring logits: the largest, the sum of exp(logit - largest), and a rank that
// none of them exceeds.
struct __align__(16) Summary {
  float maximum, sum, bound, unused;
};
