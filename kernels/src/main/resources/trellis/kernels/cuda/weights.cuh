// A matrix of weights with BITS bits each: bf16 as it is, or codes as CudaWeights.java lays them out.
#pragma once
#include "vector.cuh"

constexpr int GROUP = 32, PLANES = BITS / 4;

// A weight is its code less the zero, times its group's scale and its column's. A word has four bits
// of eight neighbours, the even ones in its low half. An 8-bit code takes two words, its low bits first.
struct Weights {
#if BITS == 16
  Matrix<bf16> codes;
#else
  Matrix<uint32_t> codes;
#endif
  Matrix<bf16> scales, column_scales;
};

__forceinline__ uint32_t fma_bf16x2(uint32_t a, uint32_t b, uint32_t c) {
  asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
}

// The n-th pair of some words' codes, less the zero, exactly. Four bits put into the mantissa of 128
// make 128 plus their value, so no conversion is needed.
__forceinline__ uint32_t centred_pair(const uint32_t* words, int n) {
  constexpr uint32_t BOTH = 0x10001, ONE = 0x3f80 * BOTH, SIXTEEN = 0x4180 * BOTH;
  auto plane = [&](int p) {
    return fma_bf16x2(words[p] >> 4 * n & 15 * BOTH | 0x4300 * BOTH, ONE, 0xc308 * BOTH);  // -136
  };
  return PLANES == 1 ? plane(0) : fma_bf16x2(plane(1), SIXTEEN, plane(0));
}

#if BITS < 16
// The weights from a column that is a multiple of VECTOR.
__forceinline__ Floats load_weights(const Weights& w, int row, int column) {
  uint32_t words[PLANES];
#pragma unroll
  for (int p = 0; p < PLANES; p++) words[p] = w.codes(row, column / 8 * PLANES + p);
  float scale = w.scales(row, column / GROUP);
  auto of_column = load(&w.column_scales[column]);
  return vector_of([&](int j) {
    int place = column % 8 / VECTOR * VECTOR + j;
    uint32_t pair = centred_pair(words, place / 2);
    return (place % 2 ? second_bf16(pair) : first_bf16(pair)) * scale * of_column[j];
  });
}
#endif
