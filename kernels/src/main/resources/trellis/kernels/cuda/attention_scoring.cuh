// The built-in changes to attention, which Java's Scoring and VisibleBlocks describe. The host
// defines the macros of those in use, and the others cost nothing.
#pragma once
#include "attention_hooks.cuh"

#ifndef ATTENTION_WINDOW
#define ATTENTION_WINDOW 0
#endif
#ifndef ATTENTION_SOFT_CAP
#define ATTENTION_SOFT_CAP 0
#endif
#ifndef ATTENTION_MAX_DISTANCE
#define ATTENTION_MAX_DISTANCE 0
#define ATTENTION_BUCKETS 0
#endif
#ifndef ATTENTION_LISTS
#define ATTENTION_LISTS 0
#define ATTENTION_LIST_LENGTH 0
#define ATTENTION_BLOCK_SIZE 1
#endif

namespace scoring {

constexpr int SPAN = ATTENTION_WINDOW, FARTHEST = ATTENTION_MAX_DISTANCE;
constexpr bool HAS_WINDOW = SPAN > 0, HAS_LISTS = ATTENTION_LISTS > 0;
constexpr bool CHANGES = ATTENTION_SOFT_CAP > 0 || FARTHEST > 0;

// The bucket of a key that lies from -FARTHEST to FARTHEST positions after its query.
__device__ const uint8_t BUCKET_AT[2 * FARTHEST + 1] = {ATTENTION_BUCKETS};

// The soft cap, and then the relative bias.
__forceinline__ Score apply(Score s, const Pair& at) {
  if (ATTENTION_SOFT_CAP > 0) {
    // One exponential gives tanh to 1e-7. The hardware's own is off by 5e-4, times the cap.
    constexpr float CAP = ATTENTION_SOFT_CAP > 0 ? ATTENTION_SOFT_CAP : 1;
    float y = 1 - __fdividef(2, 1 + fast_exp2(s.value * (2 * LOG2_E / CAP)));
    s = {CAP * y, (1 - y * y) * s.slope};
  }
  if (FARTHEST > 0) {
    int bucket = BUCKET_AT[max(-FARTHEST, min(at.key - at.query, FARTHEST)) + FARTHEST];
    float bias = at.extras.bias(at.head, bucket);
    s = s + (at.trace ? at.trace->read(bias, bucket, HookTrace::OF_BIAS) : Score(bias));
  }
  return s;
}

__forceinline__ bool is_in_window(const Pair& at) {
  return !HAS_WINDOW || abs(at.query - at.key) < SPAN;
}

// Whether the window leaves all pairs of some queries, from a position, and some keys.
__forceinline__ bool is_in_window(int position, int queries, int first_key, int keys) {
  return !HAS_WINDOW || max(position + queries - first_key, first_key + keys - position) <= SPAN;
}

// Which of a query's lists of blocks a head reads.
__forceinline__ int list_of(int head, int heads) {
  return ATTENTION_LISTS > 1 ? head * ATTENTION_LISTS / heads : 0;
}

__forceinline__ bool is_listed(const Pair& at) {
  if (!HAS_LISTS) return true;
  const int* list = &at.extras.blocks.lists(at.row, list_of(at.head, at.heads) * ATTENTION_LIST_LENGTH);
  int block = uint32_t(at.key) / ATTENTION_BLOCK_SIZE;
  bool found = false;
#pragma unroll 4
  for (int n = 0; n < ATTENTION_LIST_LENGTH; n++) found |= list[n] == block;
  return found;
}

// The causal mask and the window leave a band of pairs. These bound the keys that some queries see,
// from the first query and from the end of the queries, and the queries that see some keys.
__forceinline__ int first_key(const Head& head, int first) {
  return HAS_WINDOW ? max(0, first + head.offset - SPAN + 1) : 0;
}
__forceinline__ int keys_end(const Layout& layout, const Head& head, int end) {
  if (layout.causal) return min(head.keys.length, end + head.offset);
  return HAS_WINDOW ? min(head.keys.length, end + head.offset + SPAN - 1) : head.keys.length;
}
__forceinline__ int first_query(const Layout& layout, const Head& head, int first) {
  if (layout.causal) return ATTENTION_SHIFTED ? max(0, first - head.offset) : first;
  return HAS_WINDOW ? max(0, first - head.offset - SPAN + 1) : 0;
}
__forceinline__ int queries_end(const Head& head, int end) {
  return HAS_WINDOW ? min(head.queries.length, end - head.offset + SPAN - 1) : head.queries.length;
}

// Whether some queries and some keys all lie outside the band.
__forceinline__ bool hides(const Layout& layout, int position, int queries, int first_key, int keys) {
  return (layout.causal && first_key >= position + queries) ||
         (HAS_WINDOW && max(position - first_key - keys, first_key - position - queries) + 1 >= SPAN);
}

}  // namespace scoring
