// One block sums a slice of the rows over a strip of 64 columns. The last of a strip's blocks to
// arrive adds up their partial sums, in the slices' order, so the result repeats bit for bit.
#include "vector.cuh"

constexpr int THREADS = 256, STRIP = 64, ROWS_AT_ONCE = THREADS / (STRIP / VECTOR);

extern "C" __global__ void __launch_bounds__(THREADS)
    column_sums(Matrix<ELEMENT> x, Matrix<float> target, int accumulate, Matrix<float> partials,
                Matrix<uint32_t> arrivals) {
  __shared__ __align__(16) float sums[ROWS_AT_ONCE][STRIP];
  __shared__ bool is_last;
  await_inputs();
  int strip = blockIdx.x, slices = gridDim.y;
  int within = threadIdx.x % (STRIP / VECTOR) * VECTOR, first_row = threadIdx.x / (STRIP / VECTOR);
  Floats sum = {};
  if (strip * STRIP + within < x.columns) {
#pragma unroll 8
    for (int row = blockIdx.y * ROWS_AT_ONCE + first_row; row < x.rows;
         row += slices * ROWS_AT_ONCE) {
      auto values = load(&x(row, strip * STRIP + within));
      EACH_ELEMENT(j) sum[j] += values[j];
    }
  }
  store(&sums[first_row][within], sum);
  __syncthreads();
  float total = 0.f;
  if (threadIdx.x < STRIP) {
#pragma unroll
    for (int row = 0; row < ROWS_AT_ONCE; row++) total += sums[row][threadIdx.x];
  }

  if (slices > 1) {
    float* mine = &partials[strip * slices * STRIP + threadIdx.x];
    if (threadIdx.x < STRIP) mine[blockIdx.y * STRIP] = total;
    __threadfence();
    __syncthreads();
    // The counter wraps to zero, ready for the next launch.
    if (threadIdx.x == 0) is_last = atomicInc(&arrivals[strip], slices - 1) == slices - 1;
    __syncthreads();
    if (!is_last || threadIdx.x >= STRIP) return;
    __threadfence();
    total = 0.f;
#pragma unroll 8
    for (int slice = 0; slice < slices; slice++) total += __ldcg(mine + slice * STRIP);
  }

  int column = strip * STRIP + threadIdx.x;
  if (threadIdx.x >= STRIP || column >= x.columns) return;
  target[column] = accumulate ? target[column] + total : total;
}
