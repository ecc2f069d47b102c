// Lets the generated code of formulas run inside streamed_product.cu, and holds that kernel's x.
#pragma once
#include "block.cuh"
#include "few_rows.cuh"
#include "weights.cuh"

constexpr int THREADS = 256, WARPS = THREADS / 32;

// A chunk is a lane's 16 bytes of weights, and a unit is a quad's four chunks.
constexpr int CHUNK = 128 / BITS, CHUNK_VECTORS = CHUNK / VECTOR, UNIT_VECTORS = 4 * CHUNK_VECTORS;
constexpr int PADDED_VECTORS = SLICES * PASSES * BATCH * UNIT_VECTORS;

// This block's rows of x, times the columns' scales. Rows are an odd multiple of 64 bytes apart, and
// a quad's lanes read neighbours, so no two lanes meet in a bank.
constexpr int STAGED_STRIDE = PADDED_VECTORS | 4;
extern __shared__ Vector<bf16> staged[];

__forceinline__ Vector<bf16>& staged_vector(int row, int vector) {
  int within = vector % UNIT_VECTORS;
  return staged[row * STAGED_STRIDE + vector - within + within % CHUNK_VECTORS * 4 + within / CHUNK_VECTORS];
}

template <class Values>
__forceinline__ void stage(const Weights& w, int row, int column, const Values& x) {
  Vector<bf16> scales = {};
  if (BITS < 16) scales = load(&w.column_scales[column]);
  staged_vector(row, column / VECTOR) =
      Vector<bf16>::from(vector_of([&](int j) { return BITS < 16 ? x[j] * scales[j] : x[j]; }));
}

// So many threads share a row of the formula before the product.
constexpr int TEAM = ROWS == 1 ? 256 : ROWS == 2 ? 128 : ROWS <= 4 ? 64 : ROWS <= 8 ? 32 : 16;
constexpr bool KEPT = false;
constexpr int SLOTS = 1;

#include "formula_operand.cuh"

// A thread's vectors of one head of one row, from `first` up to the frame's width or `end`.
struct Cursor {
  struct { int width; } frame;
  int row, head, first, end;
  // Only before the product: the output that is x, and the row's place in this block.
  const void* x = nullptr;
  const Weights* weights = nullptr;
  int staged_row = 0;

  __forceinline__ int source_row() const { return row; }
  template <class T>
  __forceinline__ T* start(const Operand<T>& of, int64_t source_row) const {
    return of.values.data + source_row * of.row_step + head * of.head_step;
  }
  __forceinline__ int swapped(int column) const {
    return column < frame.width / 2 ? column + frame.width / 2 : column - frame.width / 2;
  }
  template <class F>
  __forceinline__ void each(F f) const {
#pragma unroll 1
    for (int column = first; column < end; column += TEAM * VECTOR) f(0, column);
  }
};

#include "formula_input.cuh"

// Every block computes the formula before the product, and the first stores it.
template <class T>
struct Output {
  const Cursor& at;
  const Operand<T>& out;

  __forceinline__ void write(int, int column, const Floats& values) {
    if (!at.x || blockIdx.x == 0) store(at.start(out, at.row) + column, values);
    if (at.x && out.values.data == at.x) {
      stage(*at.weights, at.staged_row, column, Vector<bf16>::from(values));
    }
  }
};

// A vector of parameters is seldom in the cache, and can be asked for before the inputs are ready.
template <class T>
__forceinline__ void prefetch(const Matrix<T>& vector) {
  if (blockIdx.x > 0 || vector.rows != 1) return;
  for (int c = threadIdx.x * 16; c < vector.columns; c += THREADS * 16) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(&vector[c]));
  }
}

// The formulas' arguments, and three functions of them: prefetch_parameters, before and after.
#include "generated_formulas.cuh"
