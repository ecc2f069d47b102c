// One step of search, in a cache without pages. A group of lanes, each with 16 bytes of a head, takes one key at a time, with
// several in flight. Where rows are few, SPLIT groups share a (row, head), so that its whole past
// is fetched at once. A block has neighbouring rows: the beams of a sentence share most of their
// ancestors, and so find them in the cache.
#include "attention_cache.cuh"
#include "attention_scores.cuh"

constexpr int LANES =
    HEAD_SIZE > 128 ? 32 : HEAD_SIZE > 64 ? 16 : HEAD_SIZE > 32 ? 8 : HEAD_SIZE > 16 ? 4 : 2;
constexpr int GROUPS = THREADS / LANES;

// Merges the partial results of the groups that share a (row, head), a column to each thread.
__forceinline__ void merge(const OnlineSoftmax& softmax, const Floats& sums, Pair at, real* out) {
  __shared__ __align__(16) float parts[GROUPS][LANES * VECTOR];
  __shared__ float tops[GROUPS], totals[GROUPS];
  int group = threadIdx.x / LANES, first = group / SPLIT * SPLIT;
  store(&parts[group][threadIdx.x % LANES * VECTOR], sums);
  if (threadIdx.x % LANES == 0) tops[group] = softmax.top, totals[group] = softmax.sum;
  __syncthreads();
  OnlineSoftmax all;
  float factors[SPLIT];
  UNROLLED for (int s = 0; s < SPLIT; s++) all.top = fmaxf(all.top, tops[first + s]);
  UNROLLED for (int s = 0; s < SPLIT; s++) {
    factors[s] = fast_exp2(tops[first + s] - all.offset());
    all.sum += factors[s] * totals[first + s];
  }
  float normalizer = all.finish(at);
  for (int c = threadIdx.x % (SPLIT * LANES); out && c < VALUE_SIZE; c += SPLIT * LANES) {
    float sum = 0;
    UNROLLED for (int s = 0; s < SPLIT; s++) sum += factors[s] * parts[first + s][c];
    out[c] = sum * normalizer;
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    attention_step(Operands in, AttentionCache cache, Matrix<real> out, AttentionExtras extras) {
  await_inputs();
  int group = threadIdx.x / LANES, part = group % SPLIT, head = blockIdx.y;
  int wanted = blockIdx.x * (GROUPS / SPLIT) + group / SPLIT, row = min(wanted, out.rows - 1);
  int within = threadIdx.x % LANES * VECTOR, column = head * HEAD_SIZE + within;
  int key_column = head / HEADS_PER_KEY * HEAD_SIZE + within;
  int value_column = head / HEADS_PER_KEY * VALUE_SIZE + within;
  bool has_columns = within < HEAD_SIZE, has_values = VALUE_SIZE == HEAD_SIZE || within < VALUE_SIZE;

  // Ancestors are read a round ahead, the first ones before the position that bounds them is known.
  int ancestors[IN_FLIGHT];
  auto read_ancestors = [&](int from) {
    UNROLLED for (int n = 0; n < IN_FLIGHT; n++) {
      int t = from + n * SPLIT + part;
      ancestors[n] = t < cache.ancestors.columns ? cache.ancestors(row, t) : 0;
    }
  };
  read_ancestors(0);
  int position = wanted == row ? cache.positions[row] : -1;
  Vector<real> q = {}, new_key = {}, new_value = {};
  if (has_columns) {
    q = load(&in.q(row, column));
    if (part == 0) {
      new_key = load(&in.k(row, key_column));
      if (has_values) new_value = load(&in.v(row, value_column));
    }
  }

  OnlineSoftmax softmax;
  Floats sums = {};
  auto pair = [&](int t) { return Pair{position, t, head, int(gridDim.y), position + 1, row, extras}; };
  auto score_of = [&](const Vector<real>& key, int t, bool exists) {
    float dot = 0;
    EACH_ELEMENT(j) dot += q[j] * key[j];
    return adjust(warp_sum<LANES>(dot), pair(t), exists).value;
  };
  auto add = [&](float dot, const Vector<real>& value) {
    float weight = softmax.weigh(dot);
    EACH_ELEMENT(j) sums[j] += weight * value[j];
  };

  bool adds = part == 0 && position >= 0;
  float own = score_of(new_key, position, adds);
  softmax.raise(own);
  if (adds) add(own, new_value);
  if (adds && has_columns && head % HEADS_PER_KEY == 0) {
    *reinterpret_cast<Vector<real>*>(&cache.keys(position * out.rows + row, key_column)) = new_key;
    if (has_values) {
      *reinterpret_cast<Vector<real>*>(&cache.values(position * out.rows + row, value_column)) = new_value;
    }
  }

  int begin = scoring::HAS_WINDOW ? max(0, position - scoring::SPAN + 1) : 0;
  if (begin > 0) read_ancestors(begin);
  for (int from = begin; __any_sync(ALL_LANES, from < position); from += IN_FLIGHT * SPLIT) {
    Vector<real> keys[IN_FLIGHT] = {}, values[IN_FLIGHT] = {};
    UNROLLED for (int n = 0; n < IN_FLIGHT; n++) {
      int t = from + n * SPLIT + part;
      if (t < position && has_columns) {
        keys[n] = load(&cache.keys(t * out.rows + ancestors[n], key_column));
        if (has_values) values[n] = load(&cache.values(t * out.rows + ancestors[n], value_column));
      }
    }
    read_ancestors(from + IN_FLIGHT * SPLIT);
    float dots[IN_FLIGHT], largest = -INFINITY;
    UNROLLED for (int n = 0; n < IN_FLIGHT; n++) {
      int t = from + n * SPLIT + part;
      dots[n] = score_of(keys[n], t, t < position);
      largest = fmaxf(largest, dots[n]);
    }
    float factor = softmax.raise(largest);
    EACH_ELEMENT(j) sums[j] *= factor;
    UNROLLED for (int n = 0; n < IN_FLIGHT; n++) add(dots[n], values[n]);
  }

  if (SPLIT > 1) {
    merge(softmax, sums, pair(0), wanted == row ? &out(row, head * VALUE_SIZE) : nullptr);
  } else if (wanted == row && has_columns && has_values) {
    float normalizer = softmax.finish(pair(0));
    store(&out(row, head * VALUE_SIZE + within), vector_of([&](int j) { return sums[j] * normalizer; }));
  }
}
