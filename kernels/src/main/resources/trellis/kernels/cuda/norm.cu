// Bias, dropout, residual and layer norm in one pass. A TEAM of threads owns a few rows at a time,
// each thread one vector of each, so every value is read once and all loads are in flight together.
#include "norm.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    norm_forward(Matrix<real> residual, Branch branch, Matrix<float> gain, Matrix<float> shift,
                 Matrix<real> sum, Matrix<real> out, Matrix<float> statistics, float epsilon) {
  await_inputs();
  int column = threadIdx.x % TEAM * VECTOR;
  int first = (blockIdx.x * (THREADS / TEAM) + threadIdx.x / TEAM) * ROWS;
  bool in_row = TEAM * VECTOR == WIDTH || column < WIDTH;
  auto owns = [&](int i) { return in_row && first + i < out.rows; };

  Vector<real> x[ROWS] = {}, added[ROWS] = {};
  EACH_ROW(i, ROWS) if (owns(i)) {
    x[i] = load(&residual(first + i, column));
    if (branch.values) added[i] = load(&branch.values(first + i, column));
  }
  Floats bias = {}, g = {}, b = {};
  if (in_row) {
    g = load(&gain[column]), b = load(&shift[column]);
    if (branch.bias) bias = load(&branch.bias[column]);
  }
  DropoutMask mask(branch.dropout);

  float mean[ROWS] = {}, variance[ROWS] = {};
  EACH_ROW(i, ROWS) if (owns(i)) {
    Floats s = vector_of([&](int j) { return added[i][j] + bias[j]; });
    mask.apply(s, uint32_t(first + i) * WIDTH + column);
    EACH_ELEMENT(j) s[j] += x[i][j];
    if (sum) store(&sum(first + i, column), s);
    x[i] = Vector<real>::from(s);  // Rounded, as the backward pass will see it.
    EACH_ELEMENT(j) mean[i] += x[i][j];
  }
  team_sum<THREADS, TEAM>(mean);
  EACH_ROW(i, ROWS) if (owns(i)) {
    mean[i] *= 1.f / WIDTH;
    EACH_ELEMENT(j) variance[i] += (x[i][j] - mean[i]) * (x[i][j] - mean[i]);
  }
  team_sum<THREADS, TEAM>(variance);
  EACH_ROW(i, ROWS) if (owns(i)) {
    float inverse = rsqrtf(variance[i] * (1.f / WIDTH) + epsilon);
    store(&out(first + i, column),
          vector_of([&](int j) { return (x[i][j] - mean[i]) * inverse * g[j] + b[j]; }));
    if (column == 0) statistics(first + i, 0) = mean[i], statistics(first + i, 1) = inverse;
  }
}
