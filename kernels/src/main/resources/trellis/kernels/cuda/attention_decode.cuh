// What the two ways of attention_decode.cu share: a tile's queries, its runs of keys, and the
// merging of softmaxes that each saw a part of the keys.
#pragma once
#include "attention_cache.cuh"
#include "attention_scores.cuh"

struct Decode {
  Operands in;
  int heads;
  AttentionCache cache;
  Matrix<real> out;
  AttentionExtras extras;
};

// One query's softmax over a part of its keys, with the weighted sum of their values.
struct Part {
  float top, sum, values[VALUE_SIZE];
};

// One column of the sum of some parts.
struct Merged : OnlineSoftmax {
  float value = 0;
  __forceinline__ void add(float its_top, float its_sum, float its_value) {
    float before = top;
    top = fmaxf(top, its_top);
    float mine = fast_exp2(before - offset()), its = fast_exp2(its_top - offset());
    sum = sum * mine + its_sum * its, value = value * mine + its_value * its;
  }
  __forceinline__ void add(const Part& part, int column) { add(part.top, part.sum, part.values[column]); }
};

// One head of one row.
struct Query {
  int row, head;
  int position;  // Or -1, if the row is idle or lies past its slot.

  __forceinline__ Pair pair(const Decode& a, int key) const {
    return {position, key, head, a.heads, position + 1, row, a.extras};
  }
  __forceinline__ void write(const Decode& a, int column, Merged all) const {
    float factor = all.finish(pair(a, 0));
    a.out(row, head * VALUE_SIZE + column) = all.value * factor;
  }
};

// Up to KEYS keys at neighbouring positions: of the prompt, or of one row's own past.
struct Run {
  int first, end;  // Positions.
  int row;         // Or -1 for the prompt.

  // A dot product as the masks and the hooks leave it.
  __forceinline__ float adjusted(float dot, const Decode& a, const Query& query, int n) const {
    bool exists = first + n < end && query.position >= 0 && (row < 0 || row == query.row);
    return adjust(dot, query.pair(a, first + n), exists).value;
  }
};

// ROWS of the queries that read one head of one slot's keys: the heads of the slot's first row, then
// those of its second, and so on.
struct QueryTile {
  const Decode& a;
  SlotLog log;
  int key_head, first;

  __forceinline__ int first_row() const { return log.slot * log.beam + first / HEADS_PER_KEY; }
  __forceinline__ int end_row() const {
    return log.slot * log.beam + min(log.beam, (first + ROWS - 1) / HEADS_PER_KEY + 1);
  }
  __forceinline__ bool has(int n) const { return first + n < log.beam * HEADS_PER_KEY; }
  __forceinline__ Query query(int n) const {
    int row = log.slot * log.beam + min((first + n) / HEADS_PER_KEY, log.beam - 1);
    int step = has(n) ? a.cache.positions[row] : -1;
    return {row, key_head * HEADS_PER_KEY + (first + n) % HEADS_PER_KEY, step < 0 ? -1 : log.prompt + step};
  }

  // The cache's row for the n-th key of a run, or -1.
  __forceinline__ int entry(const Run& run, int n) const {
    int position = run.first + n;
    if (position >= run.end) return -1;
    return run.row < 0 ? log.entry(position) : log.seen(position - log.prompt, run.row, run.end - 1 - log.prompt);
  }
};

// Deals a tile's runs to all the warps of all its blocks in turn, so that they end together however
// long the slot is. The prompt is read once for the whole tile.
template <int KEYS>
struct Runs : Run {
  static constexpr int STRIDE = SPLITS * DECODE_WARPS * KEYS;
  const QueryTile& tile;

  __forceinline__ Runs(const QueryTile& tile, int worker) : tile(tile) {
    int earliest = 1 << 30;
    for (int r = tile.first_row(); r < tile.end_row(); r++) {
      if (tile.a.cache.positions[r] >= 0) earliest = min(earliest, tile.a.cache.positions[r]);
    }
    row = -1, end = earliest == 1 << 30 ? 0 : tile.log.prompt;
    first = min(end, begin(tile.log.prompt + earliest)) + worker * KEYS;
    settle();
  }
  __forceinline__ bool exists() const { return row < tile.end_row(); }
  __forceinline__ void advance() { first += STRIDE, settle(); }

 private:
  static __forceinline__ int begin(int position) {
    return scoring::HAS_WINDOW ? max(0, position - scoring::SPAN + 1) : 0;
  }
  // Carries the turn over from the end of one stretch of keys into the next row's.
  __forceinline__ void settle() {
    while (first >= end) {
      int skipped = (first - end) / KEYS * KEYS;
      row = row < 0 ? tile.first_row() : row + 1;
      if (!exists()) return void(first = end = 0);
      end = tile.log.prompt + tile.a.cache.positions[row] + 1;
      first = max(tile.log.prompt, begin(end - 1)) + skipped;
    }
  }
};
