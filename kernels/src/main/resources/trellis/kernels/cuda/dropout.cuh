// The mask that Dropout.java defines, regenerated wherever it is needed.
#pragma once
#include "vector.cuh"

struct Dropout {
  float rate;
  Matrix<uint32_t> key;
  int site;
};

__forceinline__ uint32_t dropout_hash(uint32_t counter, uint32_t first, uint32_t second) {
  uint32_t x = counter + first;
  x = (x ^ (x >> 16)) * 0x7feb352du;
  x = (x ^ (x >> 15) ^ second) * 0x846ca68bu;
  return x ^ (x >> 16);
}

struct DropoutMask {
  uint32_t first = 0, second = 0, threshold = 0;
  float scale = 1.f;

  __forceinline__ explicit DropoutMask(const Dropout& dropout) {
    if (!dropout.key) return;
    first = dropout_hash(dropout.site, dropout.key[0], dropout.key[1]);
    second = dropout_hash(dropout.site, dropout.key[1], ~dropout.key[0]);
    threshold = floorf(dropout.rate * 65536.f + 0.5f);
    scale = 1.f / (1.f - dropout.rate);
  }

  // Masks the one element that has this index.
  __forceinline__ float applied(float x, uint32_t index) const {
    uint32_t bits = dropout_hash(index / 2, first, second) >> 16 * (index & 1);
    return (bits & 0xffff) >= threshold ? x * scale : 0.f;
  }

  // Masks the vector whose first element has this index.
  __forceinline__ void apply(Floats& x, uint32_t index) const {
    if (threshold == 0) return;
    if constexpr (VECTOR == 1) x[0] = applied(x[0], index);
#pragma unroll
    for (int j = 0; j + 1 < VECTOR; j += 2) {
      uint32_t bits = dropout_hash(index / 2 + j / 2, first, second);
      x[j] = (bits & 0xffff) >= threshold ? x[j] * scale : 0.f;
      x[j + 1] = (bits >> 16) >= threshold ? x[j + 1] * scale : 0.f;
    }
  }
};
