// The hooks that change queries and keys, for one head's row.
#pragma once
#include "attention_scores.cuh"

// One element of the changed row.
__forceinline__ Score changed_element(bool is_key, Features x, int column, Token at) {
#if HAS_KEY
  if (is_key) return key(x, column, at);
#endif
#if HAS_QUERY
  if (!is_key) return query(x, column, at);
#endif
  return x[column];
}

// Turns the gradient of a changed row into that of the row itself. With BY_DIFFERENCES it trusts no
// slope, which is how the checks judge them.
template <bool BY_DIFFERENCES, class T>
__forceinline__ void pull_back(bool is_key, const real* row, Token at, T* gradient) {
  constexpr float NUDGE = 1.f / 64;
  float sums[HEAD_SIZE] = {};
  for (int c = 0; c < HEAD_SIZE; c++) {
    auto hook = [&](HookTrace* trace) { return changed_element(is_key, {row, trace}, c, at); };
    each_read(hook, [&](int n, int column, float slope) {
      if (BY_DIFFERENCES) {
        HookTrace above{n, NUDGE}, below{n, -NUDGE};
        slope = (hook(&above).value - hook(&below).value) / (2 * NUDGE);
      }
      sums[column] += slope * gradient[c];
    });
  }
  for (int c = 0; c < HEAD_SIZE; c++) gradient[c] = sums[c];
}
