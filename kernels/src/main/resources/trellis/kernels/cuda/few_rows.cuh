// What the products of a few rows share.
#pragma once
#include "vector.cuh"

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// mma wants a lane's elements apart, but any order serves that both operands share. So a lane
// supplies eight neighbours of its two rows on the left, and of its row on the right, to two
// instructions.
__forceinline__ void multiply(float (&sums)[4], const Vector<bf16>& upper,
                              const Vector<bf16>& lower, const Vector<bf16>& right) {
  EACH(i, 2) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper.pairs[2 * i]), "r"(lower.pairs[2 * i]), "r"(upper.pairs[2 * i + 1]),
          "r"(lower.pairs[2 * i + 1]), "r"(right.pairs[2 * i]), "r"(right.pairs[2 * i + 1]));
  }
}

// The four lanes of a quad share a row of each operand.
__forceinline__ int warp() { return threadIdx.x / 32; }
__forceinline__ int quad() { return threadIdx.x % 32 / 4; }
