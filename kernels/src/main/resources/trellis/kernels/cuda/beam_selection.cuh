// A warp selects which of a slot's candidates live on, and which are finished. A candidate's index
// is row * width + place, with rows counted from the slot's first.
#pragma once
#include "beams.cuh"

struct Selection {
  float score[MAX_BEAM];  // Of the hypotheses that live on.
  int parent[MAX_BEAM], token[MAX_BEAM], owed[MAX_BEAM], index[MAX_BEAM];
  int next_place[MAX_BEAM];  // Each row's best choice that is left.
  int live;
  bool closes;  // A lone hypothesis wanted to end, and now takes only the tokens that it owes.
};

struct Selector {
  const Settings& settings;
  const Candidates& all;
  Selection& out;
  int width = all.scores.columns, live = 0;

  // Takes a candidate off the table, and returns what it owes.
  __forceinline__ int keep(Best pick) {
    int row = pick.index / width, place = pick.index % width, owed = all.owed(row, place);
    __syncwarp();
    if (lane() == 0) {
      out.score[live] = pick.score, out.index[live] = pick.index, out.parent[live] = row;
      out.token[live] = all.tokens(row, place), out.owed[live] = owed;
      out.next_place[row] = place + 1;
      all.scores(row, place) = -INFINITY;
    }
    __syncwarp();
    live++;
    return owed;
  }

  // With nothing required, each row's choices are in order, and so only need merging.
  __forceinline__ void keep_likeliest() {
    ROLLED for (int row = lane(); row < settings.beam; row += 32) out.next_place[row] = 1;
    while (live < settings.beam) {
      Best best;
      ROLLED for (int row = lane(); row < settings.beam; row += 32) {
        int place = out.next_place[row];
        if (place < width) best.offer({all.scores(row, place), row * width + place});
      }
      best = best.of_warp();
      if (!best.exists()) return;
      keep(best);
    }
  }

  // The likeliest that does not end, and owes more than `above` and less than `below`; or the
  // likeliest of those among them that owe least.
  __forceinline__ Best find(int above, int below, bool owing_least) const {
    Best best;
    int least = 0x7fffffff;
    ROLLED for (int index = lane(); index < settings.beam * width; index += 32) {
      int row = index / width, place = index % width, owed = all.owed(row, place);
      Best candidate = {all.scores(row, place), index};
      if (place == 0 || !candidate.exists() || owed <= above || owed >= below) continue;
      if (owing_least && owed < least) least = owed, best = {};
      if (!owing_least || owed == least) best.offer(candidate);
    }
    return (least == __reduce_min_sync(ALL_LANES, least) ? best : Best{}).of_warp();
  }

  __forceinline__ void keep_by_turns() {
    ROLLED for (int before = -1; before < live && live < settings.beam;) {
      before = live;
      int above = -1, below = 0x7fffffff;
      ROLLED for (bool likeliest = true; live < settings.beam; likeliest = !likeliest) {
        Best pick = find(above, below, !likeliest);
        if (!pick.exists()) break;
        int owed = keep(pick);
        above = likeliest ? above : owed, below = likeliest ? owed : below;
      }
    }
  }

  // Whether a draw among the top k, and among the top p of those, may take a candidate.
  __forceinline__ bool is_drawn(Best candidate, const Draw& draw, float top, float total) const {
    int better = 0;
    float mass = 0;
    ROLLED for (int other = 0; other < width; other++) {
      if (!Best{all.scores(0, other), other}.beats(candidate)) continue;
      better++, mass += expf((all.scores(0, other) - top) / draw.temperature);
    }
    return better < draw.top_k && (draw.top_p == 1 || mass < draw.top_p * total);
  }

  // A lone hypothesis's likeliest candidate, or a random one.
  __forceinline__ Best pick_one(const Draw& draw, const float* logits) const {
    auto each = [&](auto visit) {
      ROLLED for (int place = lane(); place < width; place += 32) {
        Best candidate = {all.scores(0, place), place};
        if (candidate.exists()) visit(candidate, all.tokens(0, place));
      }
    };
    Best best;
    each([&](Best candidate, int token) {
      best.offer(draw.among_all() ? Best{draw.rank(logits[token], token), candidate.index}
                                  : candidate);
    });
    if (DRAWS && draw.temperature > 0 && draw.top_k > 0) {
      float top = best.of_warp().score, mass = 0;
      each([&](Best candidate, int) {
        if (is_drawn(candidate, draw, top, INFINITY)) {
          mass += expf((candidate.score - top) / draw.temperature);
        }
      });
      float total = warp_sum(mass);
      best = {};
      each([&](Best candidate, int token) {
        if (is_drawn(candidate, draw, top, total)) {
          best.offer({candidate.score / draw.temperature + draw.noise(token), candidate.index});
        }
      });
    }
    best = best.of_warp();
    return best.exists() ? Best{all.scores(0, best.index), best.index} : best;
  }

  // Fills the selection, and calls finish(row, score) for each finished candidate, best first.
  template <class Finish>
  __forceinline__ void select(const int* job, const Draw& draw, const float* logits,
                              Finish finish) {
    bool closes = false;
    if (settings.beam == 1) {
      Best pick = pick_one(draw, logits);
      closes = pick.index == 0 && all.owed(0, 0) > 0;
      if (closes) pick = find(-1, 0x7fffffff, true);
      if (pick.exists() && pick.index == 0) finish(0, pick.score);
      if (pick.exists() && pick.index > 0) keep(pick);
    } else {
      job[CHAINS] == 0 ? keep_likeliest() : keep_by_turns();
      Best last = {INFINITY, -1};
      ROLLED for (int ended = 0;; ended++) {
        Best end;
        ROLLED for (int row = lane(); row < settings.beam; row += 32) {
          Best candidate = {all.scores(row, 0), row * width};
          if (all.owed(row, 0) == 0 && last.beats(candidate)) end.offer(candidate);
        }
        last = end.of_warp();
        int better = 0;
        ROLLED for (int i = lane(); i < live; i += 32) {
          better += out.owed[i] == 0 && Best{out.score[i], out.index[i]}.beats(last);
        }
        if (!last.exists() || ended + __reduce_add_sync(ALL_LANES, better) >= settings.beam) break;
        finish(last.index / width, last.score);
      }
    }
    if (lane() == 0) out.live = live, out.closes = closes;
  }
};
