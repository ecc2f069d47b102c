// What every attention kernel is given, ours and users'. The host defines HEAD_SIZE.
#pragma once
#include "vector.cuh"

// With grouped heads, this many neighbouring query heads share one head of keys and values.
#ifndef HEADS_PER_KEY
#define HEADS_PER_KEY 1
#endif

#define UNROLLED _Pragma("unroll")

constexpr double square_root(double x, double guess = 8, int steps = 8) {
  return steps == 0 ? guess : square_root(x, (guess + x / guess) / 2, steps - 1);
}
// A score is SCALE times the dot product of a query and a key.
constexpr float SCALE = 1 / square_root(HEAD_SIZE);

// The rows of one sequence.
struct Span {
  int start, length;
};

// These structs mirror the Java records of the same names.
struct Sequences {
  Matrix<int> starts, ends;
  int max_length;
  __forceinline__ int count() const { return starts.columns; }
  __forceinline__ Span operator[](int s) const { return {starts[s], ends[s] - starts[s]}; }
  __forceinline__ int first_filler() const { return count() == 0 ? 0 : ends[count() - 1]; }
};
// What a definition's hooks may read: [heads, PARAMETERS] learned numbers, and a random key.
struct AttentionExtras {
  Matrix<float> parameters;
  Matrix<uint32_t> key;
  int site;
};
struct Layout {
  Sequences queries, keys;
  int heads, causal;
  Matrix<int> positions;
  AttentionExtras extras;
};
struct Operands {
  Matrix<real> q, k, v;
};
struct Forward {
  Layout layout;
  Operands in;
  Matrix<real> out;
  Matrix<float> statistics;
};
struct Backward {
  Layout layout;
  Operands in;
  Matrix<real> out;
  Matrix<float> statistics;
  Matrix<real> d_out;
  Operands gradients;
  Matrix<float> scratch;
};

// One head of one sequence.
struct Head {
  Span queries, keys;
  int index;
  __forceinline__ Head(Span queries, Span keys, int head)
      : queries(queries), keys(keys), index(head) {}
  __forceinline__ Head(const Layout& layout, int sequence, int head)
      : queries(layout.queries[sequence]), keys(layout.keys[sequence]), index(head) {}
  __forceinline__ int key_index() const { return uint32_t(index) / HEADS_PER_KEY; }
  // The gradients of shared keys and values belong to the first head that shares them.
  __forceinline__ bool owns_keys() const { return uint32_t(index) % HEADS_PER_KEY == 0; }
  // The n-th of the heads that share this one's keys.
  __forceinline__ Head sibling(int n) const {
    Head other = *this;
    other.index = key_index() * HEADS_PER_KEY + n;
    return other;
  }
  // This head's part of the sequence's i-th row, in a matrix with a row for each query or key.
  __forceinline__ real* query(const Matrix<real>& x, int i) const {
    return &x(queries.start + i, index * HEAD_SIZE);
  }
  __forceinline__ real* key(const Matrix<real>& x, int i) const {
    return &x(keys.start + i, key_index() * HEAD_SIZE);
  }
  __forceinline__ float& statistic(const Matrix<float>& x, int i) const {
    return x(queries.start + i, index);
  }
};

// All the blocks of a one-dimensional grid share the filler rows, which spares a launch.
__forceinline__ void clear_rows_from(int first, const Matrix<real>& x) {
#pragma unroll 1
  for (int row = first + blockIdx.x; row < x.rows; row += gridDim.x) {
#pragma unroll 1
    for (int c = threadIdx.x * VECTOR; c < x.columns; c += blockDim.x * VECTOR) {
      store(&x(row, c), Floats{});
    }
  }
}
