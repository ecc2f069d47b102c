// A warp lists one row's candidates: the end token in place 0, then its best choices in order, then
// each chain's next token. It reads the summaries of the row's segments, and of the logits only
// the few segments that can hold a winner.
#pragma once
#include "beam_rules.cuh"

#define EACH_SEGMENT(i) _Pragma("unroll") for (int i = 0; i < SEGMENTS_OF_LANE; i++)

// A row's choices, best first. Segment 32 i + lane holds none above `bounds[i]` that is not drawn.
struct Choices {
  const Settings& settings;
  const float* logits;
  Draw draw;
  float bounds[SEGMENTS_OF_LANE];
  float maximum = -INFINITY, log_sum;
  Best last = {INFINITY, -1};

  __forceinline__ Choices(const Settings& settings, const float* logits, const float* summaries,
                          Draw draw)
      : settings(settings), logits(logits), draw(draw) {
    Summary of[SEGMENTS_OF_LANE];
    EACH_SEGMENT(i) {
      int segment = 32 * i + lane();
      of[i] = {-INFINITY, 0, -INFINITY};
      if (segment * SEGMENT < settings.classes) {
        of[i] = reinterpret_cast<const Summary*>(summaries)[segment];
      }
    }
    EACH_SEGMENT(i) bounds[i] = of[i].bound, maximum = fmaxf(maximum, of[i].maximum);
    maximum = Best{maximum}.of_warp().score;
    float sum = 0;
    EACH_SEGMENT(i) sum += of[i].sum * fast_exp2((of[i].maximum - maximum) * LOG2_E);
    log_sum = logf(warp_sum(sum));
  }

  __forceinline__ float log_probability(float logit) const { return logit - maximum - log_sum; }

  __forceinline__ Best next() {
    while (true) {
      Best segment, first, second;
      EACH_SEGMENT(i) segment.offer({bounds[i], 32 * i + lane()});
      segment = segment.of_warp();
      if (!segment.exists()) return {};
#pragma unroll
      for (int part = 0; part < SEGMENT; part += 128) {
        int column = segment.index * SEGMENT + part + 4 * lane();
        if (column >= settings.choice_limit) continue;
        float4 four = *reinterpret_cast<const float4*>(logits + column);
        float x[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
        for (int j = 0; j < 4; j++) {
          Best choice = {draw.rank(x[j], column + j), column + j};
          if (choice.index < settings.choice_limit && last.beats(choice)) {
            second.offer(choice.beats(first) ? first : choice);
            first.offer(choice);
          }
        }
      }
      Best found = first.of_warp();
      // A bound may have come from a logit that is no choice. Then another segment may be better.
      bool wins = found.score >= segment.score;
      float bound = found.score;
      if (wins) bound = Best{first.index == found.index ? second.score : first.score}.of_warp().score;
      EACH_SEGMENT(i) bounds[i] = 32 * i + lane() == segment.index ? bound : bounds[i];
      if (wins) return last = found;
    }
  }
};

// The ids that are no choices. A lane keeps one in a register, which is all that most models have.
struct SpecialIds {
  const Matrix<int>& all;
  int own = lane() < all.columns ? all[lane()] : -1;

  __forceinline__ bool has(int token) const {
    bool found = own == token;
    ROLLED for (int i = 32 + lane(); i < all.columns; i += 32) found |= all[i] == token;
    return __any_sync(ALL_LANES, found);
  }

  __forceinline__ int best_end(int ends, const float* logits, const Draw& draw) const {
    if (ends == 1) return __shfl_sync(ALL_LANES, own, 0);
    Best best;
    ROLLED for (int i = lane(); i < ends; i += 32) best.offer({draw.rank(logits[all[i]], all[i]), i});
    best = best.of_warp();
    return all[best.exists() ? best.index : 0];
  }
};

// The slot's row `k` is `row` of all. `limit` is the length at which it must end.
__forceinline__ void propose(const Settings& settings, const Queue& queue, const State& state,
                             const Matrix<float>& logits, const int* job, int row, int limit,
                             const Candidates& out, int k) {
  int position = state.positions[row], width = out.scores.columns;
  float so_far = state.scores[row];
  const float* x = logits.row(row);
  ROLLED for (int place = lane(); place < width; place += 32) {
    out.scores(k, place) = -INFINITY, out.tokens(k, place) = -1, out.owed(k, place) = 0;
  }
  if (position < 0) return;
  SpecialIds special = {queue.special};
  Draw draw(state, job, row, position);
  Choices choices(settings, x, state.segments.row(row), draw);
  RowRules rules(queue, state, job, row, position);
  __syncwarp();

  auto list = [&](int place, int token) {
    int owed = job[CHAINS] == 0 ? 0 : place == 0 ? rules.owed() : rules.owed_after(token);
    if (lane() == 0) out.tokens(k, place) = token, out.owed(k, place) = owed;
  };
  int end = special.best_end(settings.ends, x, draw);
  if (position + 1 >= limit) {
    list(0, end);
  } else if (position < job[PREFIX_LENGTH]) {
    list(1, rules.rules[job[PREFIX_START] + position]);
  } else {
    if (position + 1 >= job[MIN_LENGTH]) list(0, end);
    int due = rules.due();
    ROLLED for (int place = 1; place <= draw.choices(settings);) {
      Best choice = choices.next();
      if (!choice.exists()) break;
      if (special.has(choice.index) || rules.bars(choice.index)) continue;
      list(place++, choice.index);
      if (due == choice.index) due = -1;
    }
    ROLLED for (int chain = 0; chain < job[CHAINS]; chain++) {
      int token = __shfl_sync(ALL_LANES, due, chain);
      if (token < 0) continue;
      list(1 + draw.choices(settings) + chain, token);
      if (due == token) due = -1;
    }
  }
  __syncwarp();
  ROLLED for (int place = lane(); place < width; place += 32) {
    int token = out.tokens(k, place);
    if (token < 0) continue;
    float score = so_far + (position < job[UNSCORED] ? 0 : choices.log_probability(x[token]));
    bool fits = place == 0 || position + 2 + out.owed(k, place) <= limit;
    out.scores(k, place) = fits && score < INFINITY ? score : -INFINITY;
  }
}
