// Makes and compares the operands on which the tuner tries its candidates. A warp takes a row.
#include "block.cuh"
#include "dropout.cuh"
#include "fp8.cuh"

constexpr int THREADS = 256, WARPS = THREADS / 32;
typedef Matrix<ELEMENT> Elements;

template <class F>
__forceinline__ void each_element(const Elements& x, F f) {
  await_inputs();
  for (int row = blockIdx.x * WARPS + threadIdx.x / 32; row < x.rows; row += gridDim.x * WARPS) {
#pragma unroll 4
    for (int column = threadIdx.x % 32; column < x.columns; column += 32) f(row, column);
  }
}

// With random values from -1 to 1, or for seed 0 with NaN.
extern "C" __global__ void __launch_bounds__(THREADS) fill(Elements x, int seed) {
  each_element(x, [&](int row, int column) {
    int bits = dropout_hash(uint32_t(row) * x.columns + column, seed * 0x9e3779b9u, seed);
    x(row, column) = seed ? bits * 0x1p-31f : __int_as_float(0x7fffffff);
  });
}

extern "C" __global__ void __launch_bounds__(THREADS) keep(Elements to, Elements from) {
  each_element(to, [&](int row, int column) { to(row, column) = from(row, column); });
}

// One block, which lets the kernels behind it start long before it writes.
extern "C" __global__ void __launch_bounds__(THREADS) negate_first_row(Elements x, int pause) {
  admit_successor();
  await_predecessor();
  for (int slept = 0; slept < pause; slept += 10000) __nanosleep(10000);
  for (int c = threadIdx.x; x.rows > 0 && c < x.columns; c += THREADS) x[c] = -float(x[c]);
}

// Gives each block's worst difference and largest expected value. Where NaN is expected, any finite
// value passes: fmaxf passes over NaN.
extern "C" __global__ void __launch_bounds__(THREADS)
    compare(Elements actual, Elements expected, Matrix<float> of_block) {
  float worst[2] = {};
  each_element(actual, [&](int row, int column) {
    float x = actual(row, column), right = expected(row, column);
    worst[0] = fmaxf(worst[0], fabsf(x) < INFINITY ? fabsf(x - right) : INFINITY);
    worst[1] = fmaxf(worst[1], fabsf(right));
  });
  team_max<THREADS>(worst);
  if (threadIdx.x == 0) of_block(blockIdx.x, 0) = worst[0], of_block(blockIdx.x, 1) = worst[1];
}
