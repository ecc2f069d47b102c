// norm.cu for rows that are unaligned, or too wide for registers. A block takes one row at a time.
// Each column belongs to one thread, which reads it again from the cache in each pass.
#include "norm.cuh"

#define EACH_COLUMN(c, width) for (int c = threadIdx.x; c < width; c += THREADS)

extern "C" __global__ void __launch_bounds__(THREADS)
    norm_forward(Matrix<real> residual, Branch branch, Matrix<float> gain, Matrix<float> shift,
                 Matrix<real> sum, Matrix<real> out, Matrix<float> statistics, float epsilon) {
  await_inputs();
  int row = blockIdx.x, width = out.columns;
  DropoutMask mask(branch.dropout);
  real* x = out.row(row);  // Holds the sum, rounded as the backward pass will see it.
  float total[1] = {}, squares[1] = {};
  EACH_COLUMN(c, width) {
    float added = branch.values ? float(branch.values(row, c)) : 0.f;
    if (branch.bias) added += branch.bias[c];
    real s = residual(row, c) + mask.applied(added, uint32_t(row) * width + c);
    x[c] = s;
    if (sum) sum(row, c) = s;
    total[0] += s;
  }
  team_sum<THREADS>(total);
  float mean = total[0] / width;
  EACH_COLUMN(c, width) squares[0] += (x[c] - mean) * (x[c] - mean);
  team_sum<THREADS>(squares);
  float inverse = rsqrtf(squares[0] / width + epsilon);
  EACH_COLUMN(c, width) x[c] = (x[c] - mean) * inverse * gain[c] + shift[c];
  if (threadIdx.x == 0) statistics(row, 0) = mean, statistics(row, 1) = inverse;
}

// A block leaves one row of partial sums for the gain, shift and bias.
extern "C" __global__ void __launch_bounds__(THREADS) norm_backward(Backward a) {
  await_inputs();
  int width = a.saved.columns;
  float *d_gain = a.partials.row(blockIdx.x), *d_shift = d_gain + width, *d_bias = d_shift + width;
  EACH_COLUMN(c, width) d_gain[c] = d_shift[c] = d_bias[c] = 0.f;
  DropoutMask mask(a.dropout);
  for (int row = blockIdx.x; row < a.saved.rows; row += gridDim.x) {
    float mean = a.statistics(row, 0), inverse = a.statistics(row, 1), moments[2] = {};
    auto normal = [&](int c) {
      return FROM_OUTPUT ? (a.saved(row, c) - a.shift[c]) * undoing(a.gain[c], a.shift[c])
                         : (a.saved(row, c) - mean) * inverse;
    };
    EACH_COLUMN(c, width) {
      float d = a.d_out(row, c);
      moments[0] += d * a.gain[c];
      moments[1] += d * a.gain[c] * normal(c);
      d_gain[c] += d * normal(c);
      d_shift[c] += d;
    }
    team_sum<THREADS>(moments);
    EACH_COLUMN(c, width) {
      float dx = inverse * (a.d_out(row, c) * a.gain[c] - (moments[0] + normal(c) * moments[1]) / width);
      if (a.d_sum) dx += a.d_sum(row, c);
      a.d_residual(row, c) = dx;
      dx = mask.applied(dx, uint32_t(row) * width + c);
      if (a.d_branch) a.d_branch(row, c) = dx;
      d_bias[c] += dx;
    }
  }
}
