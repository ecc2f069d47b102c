// The cache of a search, as Java's Attention.Cache and Pages lay it out.
#pragma once
#include "attention.cuh"

// Whether the cache has pages, and the type that it stores.
#ifndef ATTENTION_PAGED
#define ATTENTION_PAGED 0
#endif
#ifndef ATTENTION_STORED
#define ATTENTION_STORED real
#endif

// The e4m3 of fp8.cuh, by integer arithmetic, so that every card has it.
struct cached_fp8 {
  // Its bits in a float's place make a float that is this much too small.
  static constexpr float REBIAS = 0x1p120f;
  uint8_t bits;
  cached_fp8() = default;
  __forceinline__ cached_fp8(float value) {
    float size = fminf(fabsf(value), 448);
    uint32_t wide = __float_as_uint(size);
    uint32_t normal = (wide + 0x7ffff + (wide >> 20 & 1) >> 20) - (120 << 3);
    bits = (size < 0x1p-6f ? __float2int_rn(size * 512) : normal) | __float_as_uint(value) >> 31 << 7;
  }
  __forceinline__ operator float() const {
    return __uint_as_float((bits & 0x7f) << 20 | (bits & 0x80) << 24) * REBIAS;
  }
};

template <>
struct __align__(8) Vector<cached_fp8> {
  uint32_t fours[VECTOR / 4];
  __forceinline__ float operator[](int j) const {
    cached_fp8 x;
    x.bits = fours[j / 4] >> j % 4 * 8;
    return x;
  }
};
__forceinline__ Vector<cached_fp8> load(const cached_fp8* from) {
  uint2 x = *reinterpret_cast<const uint2*>(from);
  return {{x.x, x.y}};
}
__forceinline__ void store(cached_fp8* to, const Floats& x) {
  uint32_t fours[2] = {};
  EACH_ELEMENT(j) fours[j / 4] |= uint32_t(cached_fp8(x[j]).bits) << j % 4 * 8;
  *reinterpret_cast<uint2*>(to) = make_uint2(fours[0], fours[1]);
}

typedef ATTENTION_STORED cached;

// Copies a vector, and converts it on the way.
template <class From, class To>
__forceinline__ void copy_vector(const From* from, To* to) {
  Vector<From> x = load(from);
  store(to, vector_of([&](int j) { return x[j]; }));
}

struct AttentionCache {
  static constexpr int PAGE = 64;
  Matrix<cached> keys, values;
  Matrix<int> positions, ancestors, table, prompts;
  int drafts;

  // Without pages, all rows form one slot that has no prompt.
  __forceinline__ int beam() const {
    return ATTENTION_PAGED ? positions.columns / table.rows : positions.columns;
  }
};

// Finds one slot's entries among the cache's rows.
struct SlotLog {
  const AttentionCache& cache;
  int slot, beam, prompt;

  __forceinline__ SlotLog(const AttentionCache& cache, int slot)
      : cache(cache), slot(slot), beam(cache.beam()),
        prompt(ATTENTION_PAGED ? cache.prompts[slot] : 0) {}

  __forceinline__ bool holds_draft() const { return ATTENTION_PAGED && cache.drafts; }

  // A slot that outruns its pages lands in page 0, and not outside the cache.
  __forceinline__ int entry(uint32_t index) const {
    if (!ATTENTION_PAGED) return index;
    int page = cache.table(slot, min(int(index / cache.PAGE), cache.table.columns - 1));
    return max(page, 0) * cache.PAGE + index % cache.PAGE;
  }
  __forceinline__ int added(int step, int row) const {
    return entry(prompt + (holds_draft() ? step : (step - slot) * beam + row));
  }
  // What a row that is at step `now` saw or added at some step.
  __forceinline__ int seen(int step, int row, int now) const {
    return added(step, step == now || holds_draft() ? row : cache.ancestors(row, step));
  }

  // By a whole block: stores one head of the new keys and values of some rows, and waits for them.
  // Blocks that store the same entry write the same bits, so none has to wait for another.
  __forceinline__ void append(const Operands& in, int key_head, int first_row, int rows) const {
    constexpr int PIECES = HEAD_SIZE / VECTOR;
    for (int n = threadIdx.x; n < rows * PIECES; n += blockDim.x) {
      int row = first_row + n / PIECES, c = n % PIECES * VECTOR, step = cache.positions[row];
      if (step < 0) continue;
      int to = added(step, row), of_key = key_head * HEAD_SIZE + c, of_value = key_head * VALUE_SIZE + c;
      copy_vector(&in.k(row, of_key), &cache.keys(to, of_key));
      if (c < VALUE_SIZE) copy_vector(&in.v(row, of_value), &cache.values(to, of_value));
    }
    __syncthreads();
  }
};
