// The norm's backward pass. A block owns a range of rows, and leaves one row of partial sums for the
// gain, shift and bias. A TEAM of threads takes ROWS rows at a time, each thread one vector of each.
// Registers cannot hold a block's whole range, so all of it is first called into the cache.
#include "norm.cuh"

constexpr int TEAMS = THREADS / TEAM;

__forceinline__ void call_into_cache(const Matrix<real>& x, int first, int end) {
  constexpr int LINE = 128 / sizeof(real), LINES = (WIDTH + LINE - 1) / LINE;
  for (int i = first * LINES + threadIdx.x; i < end * LINES; i += THREADS) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(&x(i / LINES, i % LINES * LINE)));
  }
}

// Adds up one vector from each of the block's teams.
__forceinline__ void sum_teams(const Floats& mine, float* to) {
  __shared__ __align__(16) float all[THREADS * VECTOR];
  __syncthreads();
  store(&all[threadIdx.x * VECTOR], mine);
  __syncthreads();
  for (int column = threadIdx.x; column < WIDTH; column += THREADS) {
    float total = 0.f;
#pragma unroll 8
    for (int team = 0; team < TEAMS; team++) total += all[team * TEAM * VECTOR + column];
    to[column] = total;
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) norm_backward(Backward a) {
  int share = (a.saved.rows + gridDim.x - 1) / gridDim.x;
  int start = blockIdx.x * share, end = min(a.saved.rows, start + share);
  call_into_cache(a.saved, start, end);  // Only a hint, so it need not wait.
  await_inputs();
  call_into_cache(a.d_out, start + TEAMS * ROWS, end);
  int column = threadIdx.x % TEAM * VECTOR;
  bool in_row = TEAM * VECTOR == WIDTH || column < WIDTH;
  Floats g = in_row ? load(&a.gain[column]) : Floats{};
  Floats shift = FROM_OUTPUT && in_row ? load(&a.shift[column]) : Floats{};
  Floats undo = vector_of([&](int j) { return undoing(g[j], shift[j]); });
  Floats d_gain = {}, d_shift = {}, d_bias = {};
  DropoutMask mask(a.dropout);

  for (int first = start; first < end; first += TEAMS * ROWS) {
    auto row = [&](int i) { return first + i * TEAMS + int(threadIdx.x) / TEAM; };
    auto owns = [&](int i) { return in_row && row(i) < end; };
    Vector<real> d[ROWS] = {}, x[ROWS] = {};
    float mean[ROWS] = {}, inverse[ROWS] = {};
    EACH_ROW(i, ROWS) if (owns(i)) {
      d[i] = load(&a.d_out(row(i), column)), x[i] = load(&a.saved(row(i), column));
      mean[i] = a.statistics(row(i), 0), inverse[i] = a.statistics(row(i), 1);
    }
    auto normal = [&](int i, int j) {
      return FROM_OUTPUT ? (x[i][j] - shift[j]) * undo[j] : (x[i][j] - mean[i]) * inverse[i];
    };

    float moments[2 * ROWS] = {};
    EACH_ROW(i, ROWS) EACH_ELEMENT(j) {
      float along = d[i][j] * normal(i, j);
      moments[2 * i] += d[i][j] * g[j];
      moments[2 * i + 1] += along * g[j];
      d_gain[j] += along;
      d_shift[j] += d[i][j];
    }
    team_sum<THREADS, TEAM>(moments);

    EACH_ROW(i, ROWS) if (owns(i)) {
      if (ROWS > 2) d[i] = afresh(d[i]), x[i] = afresh(x[i]);
      float along_ones = moments[2 * i] * (1.f / WIDTH), along_x = moments[2 * i + 1] * (1.f / WIDTH);
      Floats dx = vector_of([&](int j) {
        return inverse[i] * (d[i][j] * g[j] - along_ones - normal(i, j) * along_x);
      });
      if (a.d_sum) {
        auto direct = load(&a.d_sum(row(i), column));
        EACH_ELEMENT(j) dx[j] += direct[j];
      }
      store(&a.d_residual(row(i), column), dx);
      mask.apply(dx, uint32_t(row(i)) * WIDTH + column);
      if (a.d_branch) store(&a.d_branch(row(i), column), dx);
      EACH_ELEMENT(j) d_bias[j] += dx[j];
    }
  }
  sum_teams(d_gain, &a.partials(blockIdx.x, 0));
  sum_teams(d_shift, &a.partials(blockIdx.x, WIDTH));
  sum_teams(d_bias, &a.partials(blockIdx.x, 2 * WIDTH));
}
