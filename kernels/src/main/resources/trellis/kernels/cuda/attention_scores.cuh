// Masks and the softmax, with a definition's hooks compiled in. Every attention kernel goes through
// these, so that none of them knows a hook.
#pragma once
#include "attention_scoring.cuh"

// The host defines HAS_X as 1 for each hook x that the definition has. With HAS_VARIANT, a score
// rests on its pair, and kernels ask only about pairs that exist.
#ifdef HAS_SCORE
constexpr bool HAS_VARIANT = true;
#include "variant.cuh"
#else
constexpr bool HAS_VARIANT = scoring::CHANGES || scoring::HAS_LISTS;
#define HAS_SCORE 0
#define HAS_VISIBLE 0
#define HAS_WEIGHT 0
#define HAS_SINK 0
#define HAS_KEEP 0
#endif

constexpr bool CHANGES_SCORES = HAS_SCORE || HAS_WEIGHT || scoring::CHANGES;
// Whether pairs inside the band of the causal mask and the window may be hidden.
constexpr bool HIDES_PAIRS = HAS_VISIBLE || scoring::HAS_LISTS;

// Kernels take weights as exp2(x * TO_LOG2 - offset). A dot product that no hook changes is never
// scaled on its own.
constexpr float SCORE_UNIT = CHANGES_SCORES ? 1 : SCALE, TO_LOG2 = SCORE_UNIT * LOG2_E;

__forceinline__ bool is_visible(Pair at) {
  if (!scoring::is_in_window(at) || !scoring::is_listed(at)) return false;
#if HAS_VISIBLE
  return visible(at);
#else
  return true;
#endif
}

// A scaled dot product as the hooks leave it: a score or, where there is no softmax, a weight.
__forceinline__ Score through_hooks(Score s, Pair at) {
  s = scoring::apply(s, at);
#if HAS_SCORE
  s = score(s, at);
#endif
#if HAS_WEIGHT
  s = weight(s, at);
#endif
  return s;
}

// The score that joins a query's softmax with no value.
__forceinline__ Score sink_of(Pair at) {
#if HAS_SINK
  at.key = -1;
  return sink(at);
#else
  return -INFINITY;
#endif
}

// What multiplies a weight after the softmax.
__forceinline__ float kept_share(Pair at) {
#if HAS_KEEP
  if (at.extras.key) return keep(at);
#endif
  return 1;
}

// A dot product that is known to be visible, as the hooks leave it.
__forceinline__ Score adjust_visible(float dot, Pair at) {
  return CHANGES_SCORES ? through_hooks(Score(dot * SCALE, 1), at) : Score(dot, 1);
}

// Any dot product as the hooks leave it, or minus infinity.
__forceinline__ Score adjust(float dot, Pair at, bool exists) {
  return exists && is_visible(at) ? adjust_visible(dot, at) : Score(-INFINITY, HAS_WEIGHT ? 0 : 1);
}

// As pair_at, for a query that may lie past its end, or be told its position.
__forceinline__ Pair placed_pair(const Layout& layout, const Head& head, int i, int j) {
  Pair at = pair_at(layout, head, i, j);
  if (i >= head.queries.length) {
    at.seen = 0;
  } else if (HAS_VARIANT && layout.positions) {
    at.query = layout.positions[at.row];
  }
  return at;
}

// For the i-th query and the j-th key of a head, either of which may lie past its end.
__forceinline__ Score adjust(float dot, const Layout& layout, const Head& head, int i, int j) {
  Pair at = placed_pair(layout, head, i, j);
  return adjust(dot, at, j < at.seen);
}

__forceinline__ float kept_share(const Layout& layout, const Head& head, int i, int j) {
  if (!HAS_KEEP) return 1;
  Pair at = placed_pair(layout, head, i, j);
  return j < at.seen ? kept_share(at) : 1;
}

// The weight of an adjusted dot product, given its query's statistic.
__forceinline__ float probability(float dot, float statistic) {
  if (HAS_WEIGHT) return dot == -INFINITY ? 0 : dot;
  return fast_exp2(fmaf(dot, TO_LOG2, -statistic));
}

// The gradient of what the hooks gave. `delta` is the weighted sum of the query's `d_weight`s.
__forceinline__ float score_gradient(float weight, float d_weight, float delta) {
  return HAS_WEIGHT ? d_weight : weight * (d_weight - delta);
}

// One query's softmax, gathered a few keys at a time.
struct OnlineSoftmax {
  float top = HAS_WEIGHT ? 0 : -INFINITY, sum = 0;
  // While every key is hidden, any finite offset gives the weight 0.
  __forceinline__ float offset() const { return top == -INFINITY ? 0 : top; }
  // Takes the largest of the next dot products. Returns the factor for what was summed before.
  __forceinline__ float raise(float largest) {
    if (HAS_WEIGHT) return 1;
    float before = top;
    top = fmaxf(top, largest * TO_LOG2);
    float factor = fast_exp2(before - offset());
    sum *= factor;
    return factor;
  }
  __forceinline__ float weigh(float dot) {
    float weight = probability(dot, offset());
    sum += weight;
    return weight;
  }
  __forceinline__ float normalizer() const {
    return HAS_WEIGHT ? 1 : sum == 0 ? 0 : __fdividef(1, sum);
  }
  // Call it once, when `sum` holds all the keys. Returns the factor for the weighted values.
  __forceinline__ float finish(Pair at) {
    if (!HAS_SINK || at.seen <= 0) return normalizer();
    float dot = sink_of(at).value * (1 / SCORE_UNIT), factor = raise(dot);
    weigh(dot);
    return factor * normalizer();
  }
  // What the backward pass gives to `probability`.
  __forceinline__ float statistic() const {
    return HAS_WEIGHT ? 0 : sum == 0 ? INFINITY : top + __log2f(sum);
  }
};
