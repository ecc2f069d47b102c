// AdamW in two passes over memory: one for the gradients' norm, and one that updates the weights,
// both moments and the bf16 copy. Between them, one block decides what the step is to do.
#include "block.cuh"

constexpr int THREADS = 256;
enum { RATE, GRADIENT_SCALE };
enum { SKIPPED, SKIPPED_IN_A_ROW };

struct Group {
  Matrix<float> weights;
  Matrix<bf16> working;
  Matrix<float> gradients, first_moments, second_moments;
  Matrix<int> steps;
  float rate_scale, decay_scale;
};

struct Settings {
  float beta1, beta2, epsilon, weight_decay, clip_norm;
};

// `scale` is NaN if the step is skipped.
struct __align__(16) Plan {
  float scale, decay, step_size, second_correction;
};

__forceinline__ float4& four(const Matrix<float>& x, int index) {
  return reinterpret_cast<float4*>(x.data)[index];
}

// Reads from the end, so that the update finds the first gradients still in the cache.
extern "C" __global__ void __launch_bounds__(THREADS)
    gradient_squares(Matrix<float> gradients, Matrix<float> controls, Matrix<float> squares) {
  await_inputs();
  float scale = controls[GRADIENT_SCALE], sum[1] = {};
  int last = gradients.columns / 4 - 1;
#pragma unroll 4
  for (int i = blockIdx.x * THREADS + threadIdx.x; i <= last; i += gridDim.x * THREADS) {
    float4 g = four(gradients, last - i);
    g.x *= scale, g.y *= scale, g.z *= scale, g.w *= scale;
    sum[0] += g.x * g.x + g.y * g.y + g.z * g.z + g.w * g.w;
  }
  team_sum<THREADS>(sum);
  if (threadIdx.x == 0) squares[blockIdx.x] = sum[0];
}

extern "C" __global__ void __launch_bounds__(THREADS)
    adamw_plan(Matrix<float> squares, Settings settings, Matrix<float> controls, Group group,
               Matrix<int> health, Matrix<float> norm, Matrix<Plan> plan) {
  await_inputs();
  float sum[1] = {};
  for (int i = threadIdx.x; i < squares.rows * squares.columns; i += THREADS) sum[0] += squares[i];
  team_sum<THREADS>(sum);
  if (threadIdx.x != 0) return;
  float length = norm[0] = sqrtf(sum[0]);
  bool finite = length < INFINITY;
  if (health) {
    health[SKIPPED] += !finite;
    health[SKIPPED_IN_A_ROW] = finite ? 0 : health[SKIPPED_IN_A_ROW] + 1;
  }
  int step = group.steps[0] += finite;
  float rate = group.rate_scale * controls[RATE];
  float clip =
      settings.clip_norm > 0.f && length > settings.clip_norm ? settings.clip_norm / length : 1.f;
  auto correction = [&](float beta) { return -expm1f(step * logf(beta)); };
  plan[0] = {finite ? controls[GRADIENT_SCALE] * clip : __int_as_float(0x7fffffff),
             1.f - rate * (group.decay_scale * settings.weight_decay),
             rate / correction(settings.beta1), rsqrtf(correction(settings.beta2))};
}

extern "C" __global__ void __launch_bounds__(THREADS)
    adamw_update(Group group, Settings settings, Matrix<Plan> plans) {
  await_inputs();
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i >= group.weights.columns / 4) return;
  float4 w = four(group.weights, i), g = four(group.gradients, i);
  float4 m = four(group.first_moments, i), v = four(group.second_moments, i);
  Plan plan = plans[0];
  if (isnan(plan.scale)) return;
  auto update = [&](float& weight, float gradient, float& first, float& second) {
    gradient *= plan.scale;
    first += (1.f - settings.beta1) * (gradient - first);
    second = settings.beta2 * second + (1.f - settings.beta2) * gradient * gradient;
    weight = plan.decay * weight -
             plan.step_size * first / (sqrtf(second) * plan.second_correction + settings.epsilon);
  };
  update(w.x, g.x, m.x, v.x), update(w.y, g.y, m.y, v.y);
  update(w.z, g.z, m.z, v.z), update(w.w, g.w, m.w, v.w);
  four(group.weights, i) = w, four(group.first_moments, i) = m, four(group.second_moments, i) = v;
  if (group.working) {
    reinterpret_cast<uint2*>(group.working.data)[i] =
        make_uint2(pack_bf16(w.x, w.y), pack_bf16(w.z, w.w));
  }
}
