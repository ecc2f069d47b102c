// Masks and the softmax on a warpgroup's scores, STEP keys at a time.
#pragma once
#include "attention_scores.cuh"
#include "hopper.cuh"

using namespace hopper;

static_assert(HEAD_SIZE == 64 || HEAD_SIZE == 128, "hopper takes heads of 64 or 128");
static_assert(!HAS_WEIGHT && !HAS_SINK && !HAS_KEEP, "hopper's hooks are score and visible");

#define IN_PLACE const __grid_constant__
#define MAP IN_PLACE TensorMap

// Weights may reach 2^HEADROOM before the softmax's offset follows them.
constexpr float HEADROOM = 8;

__forceinline__ int end_of(Span span) { return span.start + span.length; }

// The scores that a warp holds at once: its 16 queries or keys, and a step of the other side.
template <bool OWNS_KEYS>
struct Patch {
  Layout layout;  // A copy, so that the compiler sees what all calls of a hook have in common.
  Head head;
  int first_query, first_key;
  bool is_all_visible;  // To the hook `visible`.

  // Calls use(i, score) for each dot product, masked and as the hooks leave it.
  template <class Use>
  __forceinline__ void each_score(Sums<STEP>& dots, Use use) const {
    if (!is_whole()) {
      Corner at = corner();
      UNROLLED for (int i = 0; i < dots.HELD; i++) {
        Score score = HIDES_PAIRS ? adjust(dots.x[i], pair(at, i), exists(at, i))
                                  : adjust_visible(dots.x[i], nearest(pair(at, i)));
        if (!HIDES_PAIRS && !exists(at, i)) score = {-INFINITY, 1};
        if (CHANGES_SCORES) {
          use(i, score);
        } else {
          dots.x[i] = score.value;
        }
      }
      if (CHANGES_SCORES) return;
    }
    Corner at = corner();
    UNROLLED for (int i = 0; i < dots.HELD; i++) use(i, adjust_visible(dots.x[i], pair(at, i)));
  }

  __forceinline__ void adjust_all(Sums<STEP>& dots) const {
    each_score(dots, [&](int i, Score score) { dots.x[i] = score.value; });
  }

 private:
  static constexpr int QUERIES = OWNS_KEYS ? STEP : ROWS_PER_WARP;
  static constexpr int KEYS = OWNS_KEYS ? ROWS_PER_WARP : STEP;

  // Queries past the end are zeros and add nothing, but hooks must not be asked about them.
  __forceinline__ bool is_whole() const {
    return first_key + KEYS <= keys_of(first_query) && (!HIDES_PAIRS || is_all_visible) &&
           scoring::is_in_window(first_query + head.offset, QUERIES, first_key, KEYS) &&
           (!HAS_VARIANT || first_query + QUERIES <= head.queries.length);
  }
  __forceinline__ int keys_of(int query) const {
    return layout.causal ? min(head.keys.length, query + head.offset + 1) : head.keys.length;
  }

  // The positions of this lane's first score.
  struct Corner {
    int row, column;
  };
  __forceinline__ Corner corner() const {
    Corner at{(OWNS_KEYS ? first_key : first_query) + lane_row(0),
              (OWNS_KEYS ? first_query : first_key) + lane_column()};
    // Or else the compiler would work out parts of the hooks early, and run out of registers.
    if (HAS_VARIANT) asm volatile("" : "+r"(at.row), "+r"(at.column));
    return at;
  }

  __forceinline__ Pair pair(Corner at, int i) const {
    int row = at.row + 8 * Sums<STEP>::half(i), column = at.column + Sums<STEP>::column(i);
    return pair_at(layout, head, OWNS_KEYS ? column : row, OWNS_KEYS ? row : column);
  }

  // A pair that exists, to ask the hooks about. A branch around each call would cost far more.
  __forceinline__ Pair nearest(Pair at) const {
    int query = min(at.query - head.offset, head.queries.length - 1);
    return pair_at(layout, head, query, max(0, min(at.key, keys_of(query) - 1)));
  }

  // Arranged so that each element compares a constant with a limit of its row.
  __forceinline__ bool exists(Corner at, int i) const {
    int row = at.row + 8 * Sums<STEP>::half(i), column = Sums<STEP>::column(i);
    if (scoring::HAS_WINDOW) {
      int level = row - at.column + (OWNS_KEYS ? -head.offset : head.offset);  // At distance 0.
      if (column <= level - scoring::SPAN || column >= level + scoring::SPAN) return false;
    }
    if (!OWNS_KEYS) {
      bool is_past = HAS_VARIANT && row >= head.queries.length;
      return column < (is_past ? 0 : keys_of(row) - at.column);
    }
    int first = row >= head.keys.length ? STEP : layout.causal ? row - head.offset - at.column : 0;
    return column >= first && (!HAS_VARIANT || column < head.queries.length - at.column);
  }
};

// Writes a number for each of a warp's rows, of which each lane has two.
__forceinline__ void write_numbers(const Matrix<float>& to, int row, int head, int end,
                                   const float (&numbers)[2]) {
  int half = lane_index() % 2, mine = row + lane_row(half);
  if (lane_index() % 4 < 2 && mine < end) to(mine, head) = half ? numbers[1] : numbers[0];
  __syncwarp();
}

// The softmax of a lane's two rows. Weights are exp2(dot * TO_LOG2 - offset).
struct Softmax {
  // Finite, so that a row whose keys are all hidden so far needs no special case.
  static constexpr float LOWEST = -3e38f;
  float offsets[2] = {LOWEST, LOWEST}, sums[2] = {0, 0};

  // Turns dot products into weights. Returns whether earlier outputs need the `factors`.
  template <bool IS_FIRST>
  __forceinline__ bool weigh(Sums<STEP>& s, float (&factors)[2]) {
    float tops[4] = {s.x[0], s.x[1], s.x[2], s.x[3]};
    UNROLLED for (int i = 4; i < s.HELD; i++) tops[i % 4] = fmaxf(tops[i % 4], s.x[i]);
    float top[2] = {fmaxf(tops[0], tops[1]) * TO_LOG2, fmaxf(tops[2], tops[3]) * TO_LOG2};
    bool raises = IS_FIRST ||
                  __any_sync(ALL_LANES, fmaxf(top[0] - offsets[0], top[1] - offsets[1]) > HEADROOM);
    if (raises) {
      UNROLLED for (int h = 0; h < 2; h++) {
        float raised = fmaxf(offsets[h], warp_max<4>(top[h]));
        factors[h] = fast_exp2(offsets[h] - raised);
        sums[h] = IS_FIRST ? 0 : sums[h] * factors[h];
        offsets[h] = raised;
      }
    }
    UNROLLED for (int i = 0; i < s.HELD; i++) {
      s.x[i] = fast_exp2(fmaf(s.x[i], TO_LOG2, -offsets[s.half(i)]));
      sums[s.half(i)] += s.x[i];
    }
    return raises;
  }

  // The factors that normalise the weights, and what the backward pass gives to `probability`.
  __forceinline__ void finish(float (&factors)[2], float (&statistics)[2]) const {
    UNROLLED for (int h = 0; h < 2; h++) {
      float sum = warp_sum<4>(sums[h]);
      factors[h] = sum == 0 ? 0 : __fdividef(1, sum);
      statistics[h] = sum == 0 ? INFINITY : offsets[h] + __log2f(sum);
    }
  }
};
