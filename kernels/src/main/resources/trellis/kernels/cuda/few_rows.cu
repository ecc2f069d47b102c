// y = x weights^T for a few rows of bf16, and perhaps the layer norm that makes x. Such a product
// costs only latency, so nothing is staged: a block owns 8 * TILES outputs of 8 * HALVES rows, each
// warp takes a slice of the depth, and its operands go from memory straight into mma's registers.
// The weights are fetched while earlier kernels still run. Every block repeats the norm, which is
// cheaper than a launch, and the first one stores it.
#include "few_rows.cuh"

constexpr int STEPS = DEPTH / (32 * WARPS), ROWS = 8 * HALVES, OUTPUTS = 8 * TILES;

struct Norm {
  Matrix<bf16> residual, branch;
  Matrix<float> bias, gain, shift;
  Matrix<bf16> sum;
  Matrix<float> statistics;
  float epsilon;
};

struct Product {
  Matrix<bf16> x, weights;
  Matrix<ELEMENT> bias;
  int relu;
  Matrix<ELEMENT> y;
  int accumulate;
};

// A quad has a row of x in each half, and of the weights in each tile.
__forceinline__ int row_of(int half) { return blockIdx.y * ROWS + 8 * half + quad(); }
__forceinline__ int column_of(int step) {
  return 32 * (warp() * STEPS + step) + threadIdx.x % 4 * VECTOR;
}

// Waits for the inputs, and computes this thread's share of x as norm.cu would.
__forceinline__ void normalize(const Norm& norm, const Matrix<bf16>& out,
                               Vector<bf16> (&x)[2][STEPS]) {
  __shared__ __align__(16) float2 moments[ROWS][WARPS + 2];
  Floats bias[STEPS] = {}, gain[STEPS], shift[STEPS];
  EACH(s, STEPS) {
    gain[s] = load(&norm.gain[column_of(s)]), shift[s] = load(&norm.shift[column_of(s)]);
    if (norm.bias) bias[s] = load(&norm.bias[column_of(s)]);
  }
  await_predecessor();
  Vector<bf16> added[HALVES][STEPS] = {};
  EACH(h, HALVES) EACH(s, STEPS) {
    int row = min(row_of(h), out.rows - 1);
    x[h][s] = load(&norm.residual(row, column_of(s)));
    if (norm.branch) added[h][s] = load(&norm.branch(row, column_of(s)));
  }
  // Each warp's own mean and squares about it are merged, so one barrier is enough.
  EACH(h, HALVES) {
    float mean = 0, squares = 0;
    EACH(s, STEPS) {
      Floats sum = vector_of([&](int j) { return added[h][s][j] + bias[s][j] + x[h][s][j]; });
      x[h][s] = Vector<bf16>::from(sum);
      EACH_ELEMENT(j) mean += x[h][s][j];
    }
    mean = warp_sum<4>(mean) * (1.f / (32 * STEPS));
    EACH(s, STEPS) EACH_ELEMENT(j) squares += (x[h][s][j] - mean) * (x[h][s][j] - mean);
    squares = warp_sum<4>(squares);
    if (threadIdx.x % 4 == 0) moments[8 * h + quad()][warp()] = {mean, squares};
  }
  __syncthreads();
  EACH(h, HALVES) {
    float mean = 0, squares = 0;
    EACH(w, WARPS) mean += moments[8 * h + quad()][w].x * (1.f / WARPS);
    EACH(w, WARPS) {
      float2 part = moments[8 * h + quad()][w];
      squares += part.y + 32 * STEPS * (part.x - mean) * (part.x - mean);
    }
    float inverse = rsqrtf(squares * (1.f / DEPTH) + norm.epsilon);
    Vector<bf16> sum[STEPS];
    EACH(s, STEPS) {
      sum[s] = x[h][s];
      x[h][s] = Vector<bf16>::from(vector_of(
          [&](int j) { return (sum[s][j] - mean) * inverse * gain[s][j] + shift[s][j]; }));
    }
    if (blockIdx.x > 0 || row_of(h) >= out.rows) continue;
    EACH(s, STEPS) {
      *reinterpret_cast<Vector<bf16>*>(&out(row_of(h), column_of(s))) = x[h][s];
      if (norm.sum) *reinterpret_cast<Vector<bf16>*>(&norm.sum(row_of(h), column_of(s))) = sum[s];
    }
    if (column_of(0) == 0) {
      norm.statistics(row_of(h), 0) = mean, norm.statistics(row_of(h), 1) = inverse;
    }
  }
}

// These are plain loads, since ptxas moves read-only ones (ld.global.nc) down past the wait.
__forceinline__ void fetch(const Product& p, int first, Vector<bf16> (&w)[TILES][STEPS],
                           float& bias) {
  EACH(t, TILES) EACH(s, STEPS) {
    w[t][s] = load(&p.weights(min(first + 8 * t + quad(), p.weights.rows - 1), column_of(s)));
  }
  if (p.bias) bias = p.bias[min(first + int(threadIdx.x) % OUTPUTS, p.weights.rows - 1)];
}

// Where outputs are many, a block takes further ones in turn, and fetches them a turn ahead.
extern "C" __global__ void __launch_bounds__(32 * WARPS, RESIDENT)
    few_rows(Product p, Norm norm) {
  constexpr int ROUNDS = (ROWS * OUTPUTS + 32 * WARPS - 1) / (32 * WARPS);
  __shared__ __align__(8) float partial[WARPS][ROWS * OUTPUTS];
  admit_successor();  // The next kernel may be launched even before this one has its inputs.
  Vector<bf16> w[TILES][STEPS], x[2][STEPS] = {};
  float next_bias = 0;
  fetch(p, blockIdx.x * OUTPUTS, w, next_bias);
  if constexpr (NORMALIZES) {
    normalize(norm, p.x, x);
  } else {
    await_predecessor();
    EACH(h, HALVES) EACH(s, STEPS) x[h][s] = load(&p.x(min(row_of(h), p.x.rows - 1), column_of(s)));
  }

  for (int first = blockIdx.x * OUTPUTS;; first += gridDim.x * OUTPUTS) {
    // Each row has its tiles in an order of its own, to spread the stores over the banks.
    EACH(t, TILES) {
      float sums[4] = {};
      EACH(s, STEPS) multiply(sums, x[0][s], x[1][s], w[t][s]);
      EACH(h, HALVES) {
        int at = (8 * h + quad()) * OUTPUTS + 8 * (t ^ quad() % TILES) + threadIdx.x % 4 * 2;
        *reinterpret_cast<float2*>(&partial[warp()][at]) = {sums[2 * h], sums[2 * h + 1]};
      }
    }
    int output = first + threadIdx.x % OUTPUTS, next = first + gridDim.x * OUTPUTS;
    float bias = next_bias;
    bool more = TAKES_TURNS && next < p.y.columns;
    if (more) fetch(p, next, w, next_bias);
    __syncthreads();
    EACH(round, ROUNDS) {
      int i = round * 32 * WARPS + threadIdx.x, row = blockIdx.y * ROWS + i / OUTPUTS;
      if (i >= ROWS * OUTPUTS || row >= p.y.rows || output >= p.y.columns) continue;
      float sum = p.accumulate ? bias + float(p.y(row, output)) : bias;
      EACH(from, WARPS) sum += partial[from][i ^ 8 * (i / OUTPUTS % TILES)];
      p.y(row, output) = p.relu && sum < 0 ? 0.f : sum;
    }
    if (!more) return;
    __syncthreads();
  }
}
