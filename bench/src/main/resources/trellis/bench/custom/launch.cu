// Runs a user's norm, softmax, gate or matmul: one block for each tile of the output. The host
// defines WIDTH, the first input's columns, and which of those operations it is.
#include "vector.cuh"
// Theirs comes second, so that it needs no include.
#include "custom.cuh"

#ifndef SHARED_BYTES
#define SHARED_BYTES 0
#endif

static_assert(THREADS >= 1 && THREADS <= 1024, "THREADS must be from 1 to 1024");
static_assert(TILE_ROWS >= 1 && TILE_COLUMNS >= 1, "a tile must have a row and a column");

extern "C" __global__ void custom_settings(Matrix<int> settings) {
  settings[0] = THREADS, settings[1] = TILE_ROWS, settings[2] = TILE_COLUMNS;
  settings[3] = SHARED_BYTES;
}

#if CUSTOM_NORM
typedef Matrix<float> CustomOperand;
#else
typedef Matrix<real> CustomOperand;
#endif

extern "C" __global__ void __launch_bounds__(THREADS)
    custom_kernel(Matrix<real> first, CustomOperand second, CustomOperand third, Matrix<real> out) {
  int across = (out.columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
  int row = blockIdx.x / across * TILE_ROWS, column = blockIdx.x % across * TILE_COLUMNS;
#if CUSTOM_NORM
  norm(first, second, third, out, row, column);
#elif CUSTOM_SOFTMAX
  softmax(first, out, row, column);
#elif CUSTOM_GATE
  gate(first, second, third, out, row, column);
#else
  matmul(first, second, out, row, column);
#endif
}
