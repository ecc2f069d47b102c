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

// Turns the gradient of a changed row into that of the row itself.
template <class T>
__forceinline__ void pull_back(bool is_key, const real* row, Token at, T* gradient) {
  float sums[HEAD_SIZE] = {};
  for (int c = 0; c < HEAD_SIZE; c++) {
    auto hook = [&](HookTrace* trace) { return changed_element(is_key, {row, trace}, c, at); };
    each_read(hook, [&](int, int column, float slope) { sums[column] += slope * gradient[c]; });
  }
  for (int c = 0; c < HEAD_SIZE; c++) gradient[c] = sums[c];
}
