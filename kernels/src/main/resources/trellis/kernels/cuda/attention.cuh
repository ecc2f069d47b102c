// What every attention kernel is given, ours and users'. The host defines HEAD_SIZE.
#pragma once
#include "vector.cuh"

// With grouped heads, this many neighbouring query heads share one head of keys and values.
#ifndef HEADS_PER_KEY
#define HEADS_PER_KEY 1
#endif

// The size of a head of the values and of the output, at most HEAD_SIZE.
#ifndef VALUE_SIZE
#define VALUE_SIZE HEAD_SIZE
#endif

// Whether a sequence's first query may have another position than 0.
#ifndef ATTENTION_SHIFTED
#define ATTENTION_SHIFTED 0
#endif

#define UNROLLED _Pragma("unroll")

constexpr double square_root(double x, double guess = 8, int steps = 8) {
  return steps == 0 ? guess : square_root(x, (guess + x / guess) / 2, steps - 1);
}
// A score is SCALE times the dot product of a query and a key.
#ifdef ATTENTION_SCALE
constexpr float SCALE = ATTENTION_SCALE;
#else
constexpr float SCALE = 1 / square_root(HEAD_SIZE);
#endif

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
struct AttentionBlocks {
  Matrix<int> lists;
  int length, size;
};
struct AttentionExtras {
  Matrix<float> parameters;
  Matrix<uint32_t> key;
  int site;
  Matrix<float> bias, data;
  AttentionBlocks blocks;
};
// Kernels are compiled for one scoring, and read it from macros.
struct AttentionScoring {
  int unused[6];
};
struct Layout {
  Sequences queries, keys;
  int heads, causal;
  Matrix<int> positions;
  AttentionExtras extras;
  AttentionScoring scoring;

  // The position of a sequence's first query.
  __forceinline__ int offset(Span of_queries, Span of_keys) const {
    if (!ATTENTION_SHIFTED || of_queries.length == 0) return 0;
    return positions ? positions[of_queries.start] : of_keys.length - of_queries.length;
  }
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
  int index, sequence;
  int offset;  // Query i is at the position i + offset.
  __forceinline__ Head(Span queries, Span keys, int head, int sequence = 0, int offset = 0)
      : queries(queries), keys(keys), index(head), sequence(sequence), offset(offset) {}
  __forceinline__ Head(const Layout& layout, int sequence, int head)
      : queries(layout.queries[sequence]), keys(layout.keys[sequence]), index(head),
        sequence(sequence), offset(layout.offset(queries, keys)) {}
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
  // The same in the matrices whose heads have VALUE_SIZE columns.
  __forceinline__ real* output(const Matrix<real>& x, int i) const {
    return &x(queries.start + i, index * VALUE_SIZE);
  }
  __forceinline__ real* value(const Matrix<real>& x, int j) const {
    return &x(keys.start + j, key_index() * VALUE_SIZE);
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
