// Shows a checker what a definition's hooks do, with none of the kernels around them.
#include "attention_rows.cuh"

// A thread to each of one head's [queries, keys + 1] scores, whose last column is the sink.
// `queries` has three numbers for each: its position, how many keys it has, and its row. This
// replaces the scores, and gives each one's slope, that slope by central differences, and the share
// of its weight that is kept.
extern "C" __global__ void __launch_bounds__(256)
    attention_probe(int head, int heads, AttentionExtras extras, Matrix<int> queries,
                    Matrix<float> scores, Matrix<float> slopes, Matrix<float> differences,
                    Matrix<float> kept) {
  await_inputs();
  constexpr float NUDGE = 1.f / 64;
  int index = blockIdx.x * blockDim.x + threadIdx.x, n = index / scores.columns;
  if (n >= scores.rows) return;
  Pair at = {queries(n, 0), index % scores.columns, head, heads, queries(n, 1), queries(n, 2), extras};
  float x = scores[index];
  scores[index] = -INFINITY, slopes[index] = differences[index] = kept[index] = 0;
  if (at.key == scores.columns - 1) {
    if (at.seen > 0) scores[index] = sink_of(at).value;
  } else if (at.key < at.seen && is_visible(at)) {
    Score changed = through_hooks(Score(x, 1), at);
    scores[index] = changed.value, slopes[index] = changed.slope, kept[index] = kept_share(at);
    differences[index] =
        (through_hooks(x + NUDGE, at).value - through_hooks(x - NUDGE, at).value) / (2 * NUDGE);
  }
}

// A thread to each of one head's [rows, HEAD_SIZE] queries or keys. Gives the changed rows or,
// going backward, turns their gradients into those of the rows.
extern "C" __global__ void __launch_bounds__(256)
    attention_probe_rows(int is_key, int backward, int head, int heads, Matrix<int> positions,
                         Matrix<real> x, Matrix<float> result) {
  await_inputs();
  int n = blockIdx.x * blockDim.x + threadIdx.x;
  if (n >= x.rows) return;
  Token at = {positions[n], head, heads};
  if (backward) return pull_back<true>(is_key, x.row(n), at, result.row(n));
  for (int c = 0; c < HEAD_SIZE; c++) result(n, c) = changed_element(is_key, {x.row(n)}, c, at).value;
}

// A thread to each query of a sentence: how many keys the mask leaves it, and how many the hooks.
extern "C" __global__ void __launch_bounds__(256)
    attention_probe_visible(int heads, int causal, AttentionExtras extras, Matrix<int> counts) {
  await_inputs();
  int i = blockIdx.x * blockDim.x + threadIdx.x, seen = causal ? i + 1 : counts.columns, found = 0;
  if (i >= counts.columns) return;
  for (int head = 0; head < heads; head++) {
    for (int j = 0; j < seen; j++) found += is_visible({i, j, head, heads, seen, i, extras});
  }
  counts(0, i) = seen * heads, counts(1, i) = found;
}
