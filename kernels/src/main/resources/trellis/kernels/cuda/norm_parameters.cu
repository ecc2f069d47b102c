// Adds up the partial sums that several norms' backward passes have left. A block owns 32 columns
// of one norm, and its warps share the rows in a fixed order.

constexpr int THREADS = 256, WARPS = THREADS / 32;

struct Norm {
  Matrix<float> partials, d_gain, d_shift, d_bias;
  int accumulate;
};

struct Norms {
  Norm of[MAX_NORMS];
};

extern "C" __global__ void __launch_bounds__(THREADS)
    norm_parameters(const __grid_constant__ Norms norms) {
  __shared__ float of_warp[WARPS][32];
  await_inputs();
  const Norm& norm = norms.of[blockIdx.y];
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32, column = 32 * blockIdx.x + lane;
  int width = norm.d_gain.columns;
  bool wanted = column < (norm.d_bias ? 3 : 2) * width;
  float sum = 0.f;
#pragma unroll 8
  for (int row = warp; wanted && row < norm.partials.rows; row += WARPS) {
    sum += norm.partials(row, column);
  }
  of_warp[warp][lane] = sum;
  __syncthreads();
  if (warp != 0 || !wanted) return;
#pragma unroll
  for (int w = 1; w < WARPS; w++) sum += of_warp[w][lane];
  float& target = column < width       ? norm.d_gain[column]
                  : column < 2 * width ? norm.d_shift[column - width]
                                       : norm.d_bias[column - 2 * width];
  target = norm.accumulate ? target + sum : sum;
}
