// A block finds the least logit of one row that a draw among the top p leaves in. It measures a
// logit by its distance below the largest, over the temperature. Each pass over the row adds up
// the probability within eight distances, and so narrows the boundary to an eighth.
#pragma once
#include "beams.cuh"

// The maxima or sums of N values over the block, in an order that never varies.
template <int N, class Combine>
__forceinline__ void over_block(float (&values)[N], Combine combine) {
  __shared__ float of_warps[NUCLEUS_THREADS / 32][N];
#pragma unroll
  for (int i = 0; i < N; i++) {
    for (int step = 16; step > 0; step /= 2) {
      values[i] = combine(values[i], __shfl_xor_sync(ALL_LANES, values[i], step));
    }
    if (lane() == 0) of_warps[threadIdx.x / 32][i] = values[i];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < N; i++) {
    values[i] = of_warps[0][i];
    ROLLED for (int warp = 1; warp < NUCLEUS_THREADS / 32; warp++) {
      values[i] = combine(values[i], of_warps[warp][i]);
    }
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(NUCLEUS_THREADS)
    beams_nucleus(Settings settings, Queue queue, State state, Matrix<float> logits) {
  constexpr int WAYS = 8, PASSES = 7;
  await_inputs();
  int row = blockIdx.x;
  if (state.positions[row] < 0) return;
  const int* job = queue.jobs.row(state.slots(JOB, row));
  float temperature = __int_as_float(job[TEMPERATURE]), top_p = __int_as_float(job[TOP_P]);
  if (temperature == 0 || job[TOP_K] > 0 || top_p == 1) {
    if (threadIdx.x == 0) state.floors[row] = -INFINITY;
    return;
  }
  float* x = logits.row(row);
  exclude(settings, queue, state, row, x, 0, settings.classes);
  float top[1] = {-INFINITY};
  for (int id = threadIdx.x; id < settings.classes; id += NUCLEUS_THREADS) {
    top[0] = fmaxf(top[0], x[id]);
  }
  over_block(top, [](float a, float b) { return fmaxf(a, b); });

  // The boundary lies between `near` and `near + span`. Beyond 32, nothing counts in f32.
  float near = 0, span = 32, wanted = 0, inverse = 1 / temperature;
  ROLLED for (int pass = 0; pass < PASSES; pass++) {
    span /= WAYS;
    float within[WAYS] = {};
    for (int id = threadIdx.x; id < settings.classes; id += NUCLEUS_THREADS) {
      float distance = (top[0] - x[id]) * inverse, weight = fast_exp2(-distance * LOG2_E);
#pragma unroll
      for (int i = 0; i < WAYS; i++) within[i] += distance < near + (i + 1) * span ? weight : 0;
    }
    over_block(within, [](float a, float b) { return a + b; });
    if (pass == 0) wanted = top_p * within[WAYS - 1];
    int too_few = 0;
#pragma unroll
    for (int i = 0; i < WAYS - 1; i++) too_few += within[i] < wanted;
    near += too_few * span;
  }
  if (threadIdx.x == 0) state.floors[row] = top[0] - (near + span) * temperature;
}
