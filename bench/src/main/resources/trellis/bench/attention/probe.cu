// Shows the checker what a definition's hooks do, with none of the kernels around them.
#include "attention_rows.cuh"

// Whether the slope of hook(shift), whose input is moved by that much, is its derivative.
// Differences are wrong beside a kink, as of max(), so one agreement at or near the input will do:
// a kink stays behind when the input moves, and a slope that is wrong at this position does not.
template <class Hook>
bool has_right_slope(Hook hook) {
  constexpr float NUDGE = 1.f / 64, SHIFT = 0.25f;
#pragma unroll 1
  for (int n = 0; n < 3; n++) {
    float shift = n == 0 ? 0 : n == 1 ? SHIFT : -SHIFT;
    Score at = hook(shift);
    float difference = (hook(shift + NUDGE).value - hook(shift - NUDGE).value) / (2 * NUDGE);
    float allowed = 0.01f * (1 + fabsf(at.slope)) + 1e-5f * fabsf(at.value);
    if (fabsf(at.slope - difference) <= allowed) return true;
  }
  return false;
}

// The same for each value that hook(trace) reads.
template <class Hook>
bool has_right_slopes(Hook hook) {
  bool right = true;
  each_read(hook, [&](int n, int, float) {
    right &= has_right_slope([&](float shift) {
      HookTrace trace{n, shift};
      return hook(&trace);
    });
  });
  return right;
}

// `faults` keeps the lowest index of a wrong slope: first by an input, and then by an extra.
void report(Matrix<int> faults, bool by_extra, int index) {
  atomicMin(&faults[by_extra], index);
}

// A thread to each of one head's [queries, keys + 1] scores, whose last column is the sink.
// `queries` has three numbers for each: its position, how many keys it has, and its row. This
// replaces the scores, and gives each one's slope and the share of its weight that is kept.
extern "C" __global__ void __launch_bounds__(256)
    probe_scores(int head, int heads, AttentionExtras extras, Matrix<int> queries,
                 Matrix<float> scores, Matrix<float> slopes, Matrix<float> kept,
                 Matrix<int> faults) {
  int index = blockIdx.x * blockDim.x + threadIdx.x, n = index / scores.columns;
  if (n >= scores.rows) return;
  int position = queries(n, 0), row = queries(n, 2);
  // Only self-attention has data, so the keys start at the same row as the queries.
  Pair at = {position, index % scores.columns, head, heads, queries(n, 1), row, extras, row - position};
  // Checks hook(pair) by each parameter and each datum that it reads.
  auto check_extras = [&](auto hook) {
#pragma unroll 1
    for (int of_data = 0; of_data <= (extras.data.columns > 0); of_data++) {
      bool right = has_right_slopes([&](HookTrace* trace) {
        Pair traced = at;
        traced.trace = trace;
        trace->watched = of_data ? HookTrace::OF_DATA : HookTrace::OF_PARAMETERS;
        return hook(traced);
      });
      if (!right) report(faults, true, index);
    }
  };
  float x = scores[index];
  scores[index] = -INFINITY, slopes[index] = kept[index] = 0;
  if (at.key == scores.columns - 1) {
    if (!HAS_SINK || at.seen == 0) return;
    scores[index] = sink_of(at).value;
    check_extras([](Pair traced) { return sink_of(traced); });
  } else if (at.key < at.seen && is_visible(at)) {
    Score changed = through_hooks(Score(x, 1), at);
    scores[index] = changed.value, slopes[index] = changed.slope, kept[index] = kept_share(at);
    if (!CHANGES_SCORES || changed.value == -INFINITY) return;
    if (!has_right_slope([&](float shift) { return through_hooks(Score(x + shift, 1), at); })) {
      report(faults, false, index);
    }
    check_extras([&](Pair traced) { return through_hooks(x, traced); });
  }
}

// A thread to each element of one head's [rows, HEAD_SIZE] queries or keys, which it changes.
extern "C" __global__ void __launch_bounds__(256)
    probe_rows(int is_key, int head, int heads, Matrix<int> positions, Matrix<real> x,
               Matrix<float> changed, Matrix<int> faults) {
  int index = blockIdx.x * blockDim.x + threadIdx.x, n = index / HEAD_SIZE;
  if (n >= x.rows) return;
  auto hook = [&](HookTrace* trace) {
    return changed_element(is_key, {x.row(n), trace}, index % HEAD_SIZE, {positions[n], head, heads});
  };
  changed[index] = hook(nullptr).value;
  if (!has_right_slopes(hook)) report(faults, false, index);
}

// A thread to each of those rows. Adds what the gradient of the changed row makes of its own.
extern "C" __global__ void __launch_bounds__(256)
    probe_row_gradients(int is_key, int head, int heads, Matrix<int> positions, Matrix<real> x,
                        Matrix<float> of_changed, Matrix<float> sums) {
  int n = blockIdx.x * blockDim.x + threadIdx.x;
  if (n >= x.rows) return;
  for (int c = 0; c < HEAD_SIZE; c++) {
    auto hook = [&](HookTrace* trace) {
      return changed_element(is_key, {x.row(n), trace}, c, {positions[n], head, heads});
    };
    each_read(hook, [&](int, int column, float slope) { sums(n, column) += slope * of_changed(n, c); });
  }
}

// A thread to each of a sentence's last queries: how many keys the mask leaves it, and how many the
// hooks.
extern "C" __global__ void __launch_bounds__(256)
    probe_visible(int length, int heads, int causal, AttentionExtras extras, Matrix<int> counts) {
  int n = blockIdx.x * blockDim.x + threadIdx.x, i = length - counts.columns + n;
  int seen = causal ? i + 1 : length, found = 0;
  if (n >= counts.columns) return;
  for (int head = 0; head < heads; head++) {
    for (int j = 0; j < seen; j++) found += is_visible({i, j, head, heads, seen, i, extras});
  }
  counts(0, n) = seen * heads, counts(1, n) = found;
}
