// Fills, reads and compares operands that are too large to pass through the host. The host defines
// ELEMENT as their type.
#include "dropout.cuh"

// FP8, written out here so that the checks do not rest on the kernels' own conversions.
struct checked_fp8 {
  uint8_t bits;
  // Rounds towards zero, which will do for made-up values.
  checked_fp8(float value) {
    float size = fminf(fabsf(value), 448);
    int exponent = size < 0x1p-6f ? -6 : ilogbf(size);
    bits = (value < 0) * 128 + (exponent + 6) * 8 + int(ldexpf(size, 3 - exponent));
  }
  operator float() const {
    int exponent = bits >> 3 & 15, fraction = bits & 7;
    float size = exponent == 0 ? ldexpf(fraction, -9) : ldexpf(8 + fraction, exponent - 10);
    return bits & 128 ? -size : size;
  }
};

// Roughly normal values that never repeat; or, with a seed of 0, NaN.
extern "C" __global__ void fill(Matrix<ELEMENT> x, int seed) {
  uint32_t n = blockIdx.x * blockDim.x + threadIdx.x;
  if (n >= x.rows * x.columns) return;
  uint32_t bits = dropout_hash(n, seed, ~seed);
  float sum = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24);
  x(n / x.columns, n % x.columns) = seed == 0 ? __int_as_float(0x7fffffff) : (sum - 510) / 147.8f;
}

// A thread to each element of some rows, which it copies.
extern "C" __global__ void gather(Matrix<ELEMENT> x, Matrix<int> rows, Matrix<float> out) {
  int n = blockIdx.x * blockDim.x + threadIdx.x;
  if (n < out.rows * out.columns) out[n] = x(rows[n / out.columns], n % out.columns);
}

// A thread to each element of some distinct rows, which it multiplies.
extern "C" __global__ void amplify(Matrix<ELEMENT> x, Matrix<int> rows, float factor) {
  int n = blockIdx.x * blockDim.x + threadIdx.x;
  if (n >= rows.columns * x.columns) return;
  ELEMENT& element = x(rows[n / x.columns], n % x.columns);
  element = factor * float(element);
}

// A warp to each patch of `rows` rows of one head: the sums of the squared differences, and of the
// squared reference.
extern "C" __global__ void compare(Matrix<ELEMENT> actual, Matrix<ELEMENT> reference, int rows,
                                   int size, Matrix<float> sums) {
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
