// A block rounds a square of 128 x 128 to FP8, and writes it both as it lies and transposed. Each
// thread holds 8 x 8 of it, so that either way it has 8 bytes in a line. Every block finds the same
// scale from the same sample, which the cache serves while its own square arrives. A layer's
// weights are too few squares to fill the card, so they share the launch of its input.
#include "block.cuh"
#include "fp8.cuh"
#include "vector.cuh"

constexpr int THREADS = 256, TILE = 128, ACROSS = TILE / VECTOR;

// A byte of `mask` or `signs` holds a bit for each of 8 rows of a column.
struct Cast {
  Matrix<bf16> x;
  Matrix<uint8_t> mask;
  Matrix<ELEMENT> rounded, transposed;
  Matrix<float> scale, partial_sums;
  Matrix<uint8_t> signs;
};

struct Casts {
  Cast of[2];
};

// The sample's largest value is scaled to between this power of two and the next.
constexpr int aim(e4m3) { return 3; }
constexpr int aim(e5m2) { return 4; }

// The threads take the columns in turn, since it is whole columns that stand out in activations.
__forceinline__ float factor_for(const Matrix<bf16>& x) {
  int vectors = x.columns / VECTOR, row = int64_t(threadIdx.x * 157 % THREADS) * x.rows / THREADS;
  auto sample = load(&x(row, threadIdx.x * max(vectors, THREADS) / THREADS % vectors * VECTOR));
  float largest[1] = {};
  EACH_ELEMENT(j) largest[0] = fmaxf(largest[0], fabsf(sample[j]));
  team_max<THREADS>(largest);
  int exponent = max(-60, min(60, (__float_as_int(largest[0]) >> 23) - 127));
  return largest[0] == 0.f ? 1.f : __int_as_float(127 + aim(ELEMENT{}) - exponent << 23);
}

template <class F>
__forceinline__ uint2 rounded(F f) {
  return make_uint2(ELEMENT::pack(f(0), f(1)) | ELEMENT::pack(f(2), f(3)) << 16,
                    ELEMENT::pack(f(4), f(5)) | ELEMENT::pack(f(6), f(7)) << 16);
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    quantize(const __grid_constant__ Casts casts, int tiles_of_first) {
  __shared__ uint2 turned[TILE][ACROSS];
  __shared__ __align__(16) float sums[ACROSS][TILE];
  await_inputs();
  int down = threadIdx.x / ACROSS, across = threadIdx.x % ACROSS;
  bool is_second = blockIdx.x >= tiles_of_first;
  const Cast& q = casts.of[is_second];
  int tile = blockIdx.x - (is_second ? tiles_of_first : 0), bands = (q.x.rows + TILE - 1) / TILE;
  int top = tile % bands * TILE, left = tile / bands * TILE;
  int row = top + VECTOR * down, column = left + VECTOR * across;
  auto exists = [&](int i) { return row + i < q.x.rows && column < q.x.columns; };
  auto bit = [](int i, int j) { return uint64_t(1) << 8 * j + i; };
  Vector<bf16> x[VECTOR] = {};
  EACH_ELEMENT(i) if (exists(i)) x[i] = load(&q.x(row + i, column));
  uint64_t mask = ~uint64_t(0);
  if (q.mask && exists(0)) mask = *reinterpret_cast<uint64_t*>(&q.mask(row / 8, column));
  float factor = factor_for(q.x);
  if (tile + threadIdx.x == 0) q.scale[0] = 1.f / factor;
  if (q.signs && exists(0)) {
    uint64_t signs = 0;
    EACH_ELEMENT(i) EACH_ELEMENT(j) if (x[i][j] > 0.f) signs |= bit(i, j);
    *reinterpret_cast<uint64_t*>(&q.signs(row / 8, column)) = signs;
  }

  Floats scaled[VECTOR], sum = {};
  EACH_ELEMENT(i) {
    EACH_ELEMENT(j) {
      float value = mask & bit(i, j) ? x[i][j] : 0.f;
      sum[j] += value;
      scaled[i][j] = fmaf(value, 0.f, value * factor);  // Clipping must not hide an infinity.
    }
    uint2 line = rounded([&](int j) { return scaled[i][j]; });
    if (exists(i)) *reinterpret_cast<uint2*>(&q.rounded(row + i, column)) = line;
  }
  // The exclusive or spreads a warp's writes over the banks.
  EACH_ELEMENT(j) turned[VECTOR * across + j][down ^ across] = rounded([&](int i) { return scaled[i][j]; });
  if (q.partial_sums) store(&sums[down][VECTOR * across], sum);
  __syncthreads();

  EACH_ELEMENT(j) {
    int c = left + VECTOR * down + j, r = top + VECTOR * across;
    if (c < q.x.columns && r < q.transposed.columns) {
      *reinterpret_cast<uint2*>(&q.transposed(c, r)) = turned[VECTOR * down + j][across ^ down];
    }
  }
  if (q.partial_sums && threadIdx.x < TILE && left + threadIdx.x < q.x.columns) {
    float total = 0.f;
#pragma unroll
    for (int part = 0; part < ACROSS; part++) total += sums[part][threadIdx.x];
    q.partial_sums(top / TILE, left + threadIdx.x) = total;
  }
}
