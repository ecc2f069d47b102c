// One row of a matrix, spread over a block of THREADS threads with VECTORS vectors each.
#pragma once
#include "block.cuh"
#include "vector.cuh"

#ifdef ROW_IN_SHARED
extern __shared__ __align__(16) bf16 shared_row[];
#endif

// The row is read once and kept if it fits in REGISTERS registers a thread. Otherwise each pass
// reads it again: from the cache or, with ROW_IN_SHARED, from a copy in dynamic shared memory, of
// which each thread reads only what it brought. Columns from `valid` on read as minus infinity.
template <int REGISTERS>
struct Row {
  static constexpr bool KEPT = VECTORS * sizeof(Vector<real>) <= 4 * REGISTERS;
  const real* data;
  int columns, valid;
  Vector<real> kept[KEPT ? VECTORS : 1];

  __forceinline__ Row(const Matrix<real>& x, int row, int valid)
      : data(x.row(row)), columns(x.columns), valid(valid) {
    if constexpr (KEPT) {
      each([&](int i, int column) { kept[i] = load(data + column); });
      each([&](int i, int column) { kept[i] = masked(kept[i], column); });
    }
#ifdef ROW_IN_SHARED
    each([&](int, int column) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(uint32_t(
                       __cvta_generic_to_shared(shared_row + column))),
                   "l"(data + column));
    });
    asm volatile("cp.async.wait_all;" ::: "memory");
    data = shared_row;
#endif
  }

  __forceinline__ Vector<real> masked(const Vector<real>& x, int column) const {
    if (column + VECTOR <= valid) return x;
    return Vector<real>::from(
        vector_of([&](int j) { return column + j < valid ? x[j] : -INFINITY; }));
  }

  // This thread's vector i, which starts at `column`.
  __forceinline__ Vector<real> at(int i, int column) const {
    if constexpr (KEPT) {
      return afresh(kept[i]);
    } else {
      return masked(load(data + column), column);
    }
  }

  // Calls f(i, column) for each of this thread's vectors.
  template <class F>
  __forceinline__ void each(F f) const {
#pragma unroll(KEPT ? VECTORS : 5)
    for (int i = 0; i < VECTORS; i++) {
      int column = (i * THREADS + threadIdx.x) * VECTOR;
      if (i < VECTORS - 1 || EXACT || column < columns) f(i, column);
    }
  }

  // log2 of the sum of the row's exponentials, as the row's maximum and the rest.
  struct Normalizer {
    float maximum, log2_sum;
    __forceinline__ float log2_probability(float x) const {
      return (x - maximum) * LOG2_E - log2_sum;
    }
    __forceinline__ float log_probability(float x) const { return x - maximum - log2_sum / LOG2_E; }
    __forceinline__ float probability(float x) const { return fast_exp2(log2_probability(x)); }
  };

  // Also finds the sum of the valid columns.
  __forceinline__ Normalizer normalizer(float& total) const {
    float maximum[1] = {-INFINITY}, sums[2] = {};
    each([&](int i, int column) {
      auto x = at(i, column);
      EACH_ELEMENT(j) maximum[0] = fmaxf(maximum[0], x[j]);
      if (column + VECTOR <= valid) {
        EACH_ELEMENT(j) sums[1] += x[j];
      } else {
        EACH_ELEMENT(j) sums[1] += column + j < valid ? x[j] : 0.f;
      }
    });
    team_max<THREADS>(maximum);
    each([&](int i, int column) {
      auto x = at(i, column);
      EACH_ELEMENT(j) sums[0] += fast_exp2((x[j] - maximum[0]) * LOG2_E);
    });
    team_sum<THREADS>(sums);
    total = sums[1];
    return {maximum[0], log2f(sums[0])};
  }
};
