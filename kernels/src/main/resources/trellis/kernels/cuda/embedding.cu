#include "dropout.cuh"

#ifdef BITS
#include "weights.cuh"
#else
typedef Matrix<real> Weights;
__forceinline__ auto load_weights(const Weights& w, int row, int column) { return load(&w(row, column)); }
#endif

constexpr int THREADS = 256, WARPS = THREADS / 32;

// One thread owns one vector of the output. Without ids, it copies the table's rows in order.
extern "C" __global__ void __launch_bounds__(THREADS)
    embedding_forward(Weights table, Matrix<int> ids, float scale, Matrix<float> signals,
                      Matrix<int> positions, Dropout dropout, Matrix<real> out) {
  await_inputs();
  Place at(out);
  if (!at.exists) return;
  int id = ids ? ids[at.row] : at.row;
  Floats x = {};
  if (id >= 0) {
    auto word = load_weights(table, id, at.column);
    Floats signal = {};
    if (signals) signal = load(&signals(positions[at.row], at.column));
    x = vector_of([&](int j) { return scale * word[j] + signal[j]; });
    DropoutMask(dropout).apply(x, uint32_t(at.row) * out.columns + at.column);
  }
  store(at.in(out), x);
}

constexpr int WINDOW = 16 * THREADS;  // Tokens scanned at a time.
constexpr int STRETCH = 32 * VECTOR;  // Columns that a warp sums at a time.
constexpr int CROWDED = 32;           // From this many tokens, all warps share one id.

// The tokens of a window whose ids a block owns, in the batch's order.
struct Owned {
  int rows[WINDOW], ids[WINDOW];
  int of_warp[WARPS];
};

__forceinline__ int gather(Owned& owned, const Matrix<int>& ids, int window) {
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32, count = 0;
  int first = window + warp * (WINDOW / WARPS) + lane;
  int mine[WINDOW / THREADS];
#pragma unroll
  for (int i = 0; i < WINDOW / THREADS; i++) {
    mine[i] = first + 32 * i < ids.columns ? ids[first + 32 * i] : -1;
  }
#pragma unroll
  for (int i = 0; i < WINDOW / THREADS; i++) {
    if (mine[i] % gridDim.x != blockIdx.x) mine[i] = -1;
    count += __popc(__ballot_sync(ALL_LANES, mine[i] >= 0));
  }
  __syncthreads();  // The window before may still be in use.
  if (lane == 0) owned.of_warp[warp] = count;
  __syncthreads();
  int next = 0, total = 0;
  for (int w = 0; w < WARPS; w++)
    next += w < warp ? owned.of_warp[w] : 0, total += owned.of_warp[w];
#pragma unroll
  for (int i = 0; i < WINDOW / THREADS; i++) {
    uint32_t found = __ballot_sync(ALL_LANES, mine[i] >= 0);
    int place = next + __popc(found & ((1u << lane) - 1));
    if (mine[i] >= 0) owned.rows[place] = first + 32 * i, owned.ids[place] = mine[i];
    next += __popc(found);
  }
  __syncthreads();
  return total;
}

// A block owns the ids that equal its index modulo the grid, so no two blocks write one row of the
// table, and nothing is atomic. Its warps take its rare ids in turn, and share each frequent one.
extern "C" __global__ void __launch_bounds__(THREADS)
    embedding_backward(Matrix<real> d_out, Matrix<int> ids, float scale, Dropout dropout,
                       Matrix<float> d_table) {
  __shared__ Owned owned;
  __shared__ __align__(16) float shares[WARPS][STRETCH];
  await_inputs();
  DropoutMask mask(dropout);
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;

  for (int window = 0; window < ids.columns; window += WINDOW) {
    int count = gather(owned, ids, window), turn = 0;
    // Every warp walks the distinct ids in ascending order.
    for (int id = -1;;) {
      int next = 0x7fffffff, tokens = 0;
      for (int i = lane; i < count; i += 32)
        next = owned.ids[i] > id ? min(next, owned.ids[i]) : next;
      id = __reduce_min_sync(ALL_LANES, next);
      if (id == 0x7fffffff) break;
      for (int i = lane; i < count; i += 32) tokens += owned.ids[i] == id;
      bool crowded = __reduce_add_sync(ALL_LANES, tokens) >= CROWDED;

      for (int stretch = 0; stretch < d_out.columns; stretch += STRETCH) {
        if (!crowded && turn++ % WARPS != warp) continue;
        int column = stretch + lane * VECTOR, step = crowded ? WARPS : 1;
        bool in_row = column < d_out.columns;
        Floats sum = {};
        for (int first = crowded ? warp : 0; in_row && first < count; first += 4 * step) {
          int rows[4];
          Vector<real> d[4] = {};
#pragma unroll
          for (int k = 0; k < 4; k++) {
            int i = first + k * step;
            rows[k] = i < count && owned.ids[i] == id ? owned.rows[i] : -1;
            if (rows[k] >= 0) d[k] = load(&d_out(rows[k], column));
          }
#pragma unroll
          for (int k = 0; k < 4; k++) {
            if (rows[k] < 0) continue;
            Floats kept = vector_of([&](int j) { return d[k][j]; });
            mask.apply(kept, uint32_t(rows[k]) * d_out.columns + column);
            EACH_ELEMENT(j) sum[j] += kept[j];
          }
        }
        if (crowded) {
          __syncthreads();
          store(&shares[warp][lane * VECTOR], sum);
          __syncthreads();
          if (warp != 0) continue;
          for (int w = 1; w < WARPS; w++) EACH_ELEMENT(j) sum[j] += shares[w][lane * VECTOR + j];
        }
        if (!in_row) continue;
        Floats old = load(&d_table(id, column));
        store(&d_table(id, column), vector_of([&](int j) { return old[j] + scale * sum[j]; }));
      }
    }
  }
}
