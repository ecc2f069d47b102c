// The launches around the five-product backward pass: two find the units of hopper_query_sums.cuh
// and the queries' deltas, and the last turns the sums into bf16. Each reads its operands once.
#include "hopper_query_sums.cuh"

static_assert(HEAD_SIZE == 128, "the five-product pass takes heads of 128");
constexpr int THREADS = 512, SLICE = 32;

// Keeps an inverse finite. NaN stays NaN, and so reaches the gradient.
__forceinline__ float not_tiny(float x) { return x < 0x1p-90f ? 0x1p-90f : x; }

// A block takes SLICE columns of one sequence's keys or values. As integers, sizes keep their order,
// and NaN is the largest.
extern "C" __global__ void __launch_bounds__(THREADS) hopper_largest_columns(Backward a, QuerySums sums) {
  constexpr int ACROSS = SLICE / VECTOR;
  __shared__ uint32_t largest[SLICE];
  if (threadIdx.x < SLICE) largest[threadIdx.x] = 0;
  __syncthreads();
  await_inputs();
  int width = a.in.k.columns, first = blockIdx.y * SLICE, within = threadIdx.x % ACROSS * VECTOR;
  Matrix<real> x = first < width ? a.in.k : a.in.v;
  Span keys = a.layout.keys[blockIdx.x];
  uint32_t mine[VECTOR] = {};
#pragma unroll 4
  for (int j = threadIdx.x / ACROSS; j < keys.length; j += THREADS / ACROSS) {
    Vector<real> row = load(&x(keys.start + j, first % width + within));
    EACH_ELEMENT(c) mine[c] = max(mine[c], __float_as_uint(row[c]) & 0x7fffffff);
  }
  EACH_ELEMENT(c) {
    UNROLLED for (int step = ACROSS; step < 32; step *= 2) {
      mine[c] = max(mine[c], __shfl_xor_sync(ALL_LANES, mine[c], step));
    }
    if (threadIdx.x % 32 < ACROSS) atomicMax(&largest[within + c], mine[c]);
  }
  __syncthreads();
  if (threadIdx.x >= SLICE) return;
  float size = __uint_as_float(largest[threadIdx.x]);
  sums.of_columns(blockIdx.x, first + threadIdx.x) = first < width ? 1 / not_tiny(size) : size;
}

// A block has one tile, and a thread one vector of two of its queries, eight apart. Calls
// work(head, the upper query, the column, the four quads that hold both).
template <class Work>
__forceinline__ void with_sums(const Layout& layout, const QuerySums& sums, Work work) {
  await_inputs();
  int tiles = gridDim.x / layout.queries.count(), first = blockIdx.x % tiles * sums.QUERIES;
  Head head(layout, blockIdx.x / tiles, blockIdx.y);
  if (first >= head.queries.length) return;
  int vector = threadIdx.x % 16, row = threadIdx.x / 16 % 8, warp = threadIdx.x / 128;
  int4* quads = sums.tile(head, first) + (vector / 8 * 4 + warp) * sums.WARP_QUADS + vector % 8 * 32 + 4 * row;
  work(head, first + 16 * warp + row, vector * VECTOR, quads);
}

extern "C" __global__ void __launch_bounds__(THREADS) hopper_start_sums(Backward a, QuerySums sums) {
  with_sums(a.layout, sums, [&](const Head& head, int upper, int column, int4* quads) {
    UNROLLED for (int n = 0; n < 4; n++) quads[n] = {};
    Floats largest = load(sums.largest_values(head) + column);
    UNROLLED for (int half = 0; half < 2; half++) {
      int i = upper + 8 * half;
      float delta = 0, bound = 0;
      if (i < head.queries.length) {
        Vector<real> y = load(head.query(a.out, i) + column), dy = load(head.query(a.d_out, i) + column);
        EACH_ELEMENT(c) delta += y[c] * dy[c], bound += fabsf(dy[c]) * largest[c];
      }
      delta = warp_sum<16>(delta), bound = warp_sum<16>(bound);
      if (i < head.queries.length && column == 0) {
        head.statistic(a.scratch, i) = delta;
        head.statistic(sums.row_factors, i) = sums.BOUND / not_tiny(bound + 0 * delta);
      }
    }
  });
}

extern "C" __global__ void __launch_bounds__(THREADS) hopper_finish_sums(Backward a, QuerySums sums) {
  with_sums(a.layout, sums, [&](const Head& head, int upper, int column, int4* quads) {
    int4 found[4] = {quads[0], quads[1], quads[2], quads[3]};
    Floats factors = load(sums.column_factors(head) + column);
    UNROLLED for (int half = 0; half < 2; half++) {
      int i = upper + 8 * half;
      if (i >= head.queries.length) return;
      float unit = SCALE / head.statistic(sums.row_factors, i);
      store(head.query(a.gradients.q, i) + column, vector_of([&](int c) {
              int4 quad = found[c / 2];
              int sum = half ? (c % 2 ? quad.w : quad.z) : (c % 2 ? quad.y : quad.x);
              return __fdividef(sum * unit, factors[c]);
            }));
    }
  });
}
