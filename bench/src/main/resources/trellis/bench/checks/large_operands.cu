// Fills and compares operands that are too large to pass through the host.
#include "dropout.cuh"

// Roughly normal values that never repeat; or, with a seed of 0, NaN.
extern "C" __global__ void fill(Matrix<real> x, int seed) {
  uint32_t n = blockIdx.x * blockDim.x + threadIdx.x;
  if (n >= x.rows * x.columns) return;
  uint32_t bits = dropout_hash(n, seed, ~seed);
  float sum = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24);
  x(n / x.columns, n % x.columns) = seed == 0 ? __int_as_float(0x7fffffff) : (sum - 510) / 147.8f;
}

// A warp to each patch of `rows` rows of one head: the sums of the squared differences, and of the
// squared reference.
extern "C" __global__ void compare(Matrix<real> actual, Matrix<real> reference, int rows, int size,
                                   Matrix<float> sums) {
  int heads = actual.columns / size, first = blockIdx.x / heads * rows;
  float errors = 0, squares = 0;
  for (int row = first; row < min(first + rows, actual.rows); row++) {
    for (int c = threadIdx.x; c < size; c += 32) {
      int column = blockIdx.x % heads * size + c;
      float right = reference(row, column), miss = actual(row, column) - right;
      errors += miss * miss, squares += right * right;
    }
  }
  errors = warp_sum(errors), squares = warp_sum(squares);
  if (threadIdx.x == 0) sums(blockIdx.x, 0) = errors, sums(blockIdx.x, 1) = squares;
}
