// What a formula's generated kernel is made of. A team of TEAM threads owns a row, or one of HEADS
// parts of it, and each thread STEPS vectors of that, which it loads at once and keeps in registers
// through every pass. With STEPS = 0 a row is too long for that, and each pass reads it again.
//
// A formula with no sum or maximum along its rows cuts them into strips, with a block for each.
// Sums over rows stay in registers while a block walks down its slice, so nothing is atomic.
#pragma once
#include "block.cuh"
#include "dropout.cuh"
#include "formula_operand.cuh"

constexpr int THREADS = TEAM > 256 ? TEAM : 256, TEAMS = THREADS / TEAM;
constexpr bool KEPT = STEPS > 0;
constexpr int SLOTS = KEPT ? STEPS : 1;

// Each head counts as a row.
struct Frame {
  int rows, width, strips;
};

// This thread's part of the present row.
struct Cursor {
  Frame frame;
  int slice, slices, first_column;
  uint32_t top;  // The row of the block's first team.

  __forceinline__ explicit Cursor(Frame frame)
      : frame(frame), slice(blockIdx.x / frame.strips), slices(gridDim.x / frame.strips) {
    first_column = (blockIdx.x % frame.strips * TEAM * SLOTS + threadIdx.x % TEAM) * VECTOR;
    top = slice * TEAMS;
  }
  __forceinline__ bool block_has_rows() const { return top < frame.rows; }
  __forceinline__ void advance() { top += slices * TEAMS; }

  // A team beyond the last row has no columns, but takes part in every barrier.
  __forceinline__ bool exists() const { return top + threadIdx.x / TEAM < frame.rows; }
  __forceinline__ uint32_t row() const { return exists() ? top + threadIdx.x / TEAM : top; }
  __forceinline__ int source_row() const { return row() / HEADS; }
  __forceinline__ bool leads() const { return exists() && first_column == 0; }

  template <class T>
  __forceinline__ T* start(const Operand<T>& x, int64_t source_row) const {
    return x.values.data + source_row * x.row_step + row() % HEADS * x.head_step;
  }
  template <class T>
  __forceinline__ T* start(const Operand<T>& x) const {
    return start(x, source_row());
  }
  __forceinline__ int swapped(int column) const {
    int half = frame.width / 2;
    return column < half ? column + half : column - half;
  }

  // Calls f(slot, column) for each of this thread's vectors.
  template <class F>
  __forceinline__ void each(F f) const {
    int end = exists() ? frame.width : 0;
    if constexpr (KEPT) {
#pragma unroll
      for (int i = 0; i < STEPS; i++) {
        int column = first_column + i * TEAM * VECTOR;
        if (column < end) f(i, column);
      }
    } else {
#pragma unroll 2
      for (int column = first_column; column < end; column += TEAM * VECTOR) f(0, column);
    }
  }
};

#include "formula_input.cuh"

struct Mask {
  DropoutMask mask;
  uint32_t first_index;

  __forceinline__ Mask(const Cursor& at, const Dropout& dropout)
      : mask(dropout), first_index(at.row() * at.frame.width) {}
  __forceinline__ Floats operator()(int column) const {
    Floats x = vector_of([](int) { return 1.f; });
    mask.apply(x, first_index + column);
    return x;
  }
};

template <class T>
__forceinline__ void put(T* to, float x, bool accumulate) {
  *to = accumulate ? x + *to : x;
}
template <class T>
__forceinline__ void put(T* to, Floats x, bool accumulate) {
  if (accumulate) {
    auto old = load(to);
    EACH_ELEMENT(j) x[j] += old[j];
  }
  store(to, x);
}

// An output with a row for each of the frame's.
template <class T>
struct Output {
  const Cursor& at;
  const Operand<T>& out;

  __forceinline__ void write(int, int column, const Floats& x) {
    put(at.start(out) + column, x, out.accumulate);
  }
  __forceinline__ void write(float x) {
    if (at.leads()) put(at.start(out), x, out.accumulate);
  }
};

// Gives the block's first team the sums over all its teams, in a fixed order.
__forceinline__ void sum_teams(Floats& x) {
#pragma unroll
  for (int step = 16; step >= TEAM; step /= 2) {
    EACH_ELEMENT(j) x[j] += __shfl_xor_sync(ALL_LANES, x[j], step);
  }
  constexpr int GROUP = TEAM > 32 ? TEAM : 32;
  if constexpr (GROUP < THREADS) {
    __shared__ float shares[VECTOR][THREADS];
    __syncthreads();  // An earlier call may still be reading.
    EACH_ELEMENT(j) shares[j][threadIdx.x] = x[j];
    __syncthreads();
    if (threadIdx.x >= TEAM) return;
#pragma unroll
    for (int other = GROUP; other < THREADS; other += GROUP) {
      EACH_ELEMENT(j) x[j] += shares[j][other + threadIdx.x];
    }
  }
}

// An output that is summed over rows. It has a row for each slice.
template <class T, bool WIDE>
struct SummedOutput {
  const Cursor& at;
  const Operand<T>& out;
  Floats sums[SLOTS] = {};

  __forceinline__ void write(int i, int column, const Floats& x) {
    if constexpr (KEPT) {
      EACH_ELEMENT(j) sums[i][j] += x[j];
    } else {
      put(out.values.row(at.slice) + column, x, out.accumulate || at.top != at.slice);
    }
  }
  __forceinline__ void write(float x) {
    if (at.leads()) sums[0][0] += x;
  }

  __forceinline__ void finish() {
    T* row = out.values.row(at.slice);
    if constexpr (!WIDE) {
      sum_teams(sums[0]);
      if (threadIdx.x == 0 && at.first_column == 0) put(row, sums[0][0], out.accumulate);
    } else if constexpr (KEPT) {
#pragma unroll
      for (int i = 0; i < STEPS; i++) {
        sum_teams(sums[i]);
        int column = at.first_column + i * TEAM * VECTOR;
        if (threadIdx.x < TEAM && column < at.frame.width) {
          put(row + column, sums[i], out.accumulate);
        }
      }
    }
  }
};
