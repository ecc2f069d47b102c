// The gradient of a learned input, LEARNED: a definition's parameters, the relative bias or the
// tokens' data. A warp owns one query of one head, a lane to a key, and takes the softmax again, so that this serves any forward kernel.
//
// Any pair may read any parameter, so no gradient can have one owner. They are summed atomically as
// fixed-point integers, whose sum has the same bits in any order, in COPIES tables so that few
// additions meet.
#include "attention_scores.cuh"
#include "attention_slots.cuh"

constexpr float FIXED_ONE = 0x1p36f;

// `sums` holds COPIES integers for each element of the gradient.
extern "C" __global__ void __launch_bounds__(128)
    attention_parameters_clear(Matrix<uint64_t> sums, int count) {
  await_inputs();
  int n = blockIdx.x * blockDim.x + threadIdx.x;
  if (n < count) sums[n] = 0;
}

template <int SIZE>
__forceinline__ float dot_product(const real* x, const real* y) {
  float sum = 0;
  for (int c = 0; c < SIZE; c += VECTOR) {
    Vector<real> a = load(x + c), b = load(y + c);
    EACH_ELEMENT(j) sum += a[j] * b[j];
  }
  return sum;
}

extern "C" __global__ void __launch_bounds__(128)
    attention_parameters_sum(Layout layout, Operands in, Matrix<real> d_out,
                             Matrix<uint64_t> sums, Matrix<float> shape) {
  await_inputs();
  int row = blockIdx.x * 4 + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (row >= layout.queries.first_filler()) return;
  Head head(layout, sequence_at(layout.queries, row), blockIdx.y);
  int i = row - head.queries.start;
  Pair of_query = placed_pair(layout, head, i, 0);
  auto each_key = [&](auto use) {
    Pair at = of_query;
    for (at.key = scoring::first_key(head, i); at.key < scoring::keys_end(layout, head, i + 1); at.key += 32) {
      Pair mine = at;
      mine.key += lane;
      if (mine.key >= at.seen || !is_visible(mine)) continue;
      float dot = dot_product<HEAD_SIZE>(head.query(in.q, i), head.key(in.k, mine.key));
      float d_weight = dot_product<VALUE_SIZE>(head.output(d_out, i), head.value(in.v, mine.key));
      use(mine, dot, adjust_visible(dot, mine).value, d_weight * kept_share(mine));
    }
  };
  // A hook's index counts within its head's row, but for the data's, which all heads read.
  constexpr bool IS_DATA = HookTrace::LEARNED == HookTrace::OF_DATA;
  int size = shape.rows * shape.columns, indices = IS_DATA ? size : shape.columns;
  uint64_t* table = &sums[blockIdx.x % COPIES * size + (IS_DATA ? 0 : head.index * shape.columns)];
  auto learn = [&](Pair at, float gradient, auto hook) {
    each_read([&](HookTrace* trace) { return trace->watched = HookTrace::LEARNED, at.trace = trace, hook(at); },
              [&](int, int index, float slope) {
                if (uint32_t(index) >= indices) return;
                atomicAdd(table + index, uint64_t(__float2ll_rn(gradient * slope * FIXED_ONE)));
              });
  };

  OnlineSoftmax softmax;
  float delta = 0;
  each_key([&](Pair, float, float x, float d_weight) {
    delta *= softmax.raise(x);
    delta += softmax.weigh(x) * d_weight;
  });
  float top = warp_max(softmax.top);
  float share = softmax.top == -INFINITY ? 0 : fast_exp2(softmax.top - top);
  softmax.top = top, softmax.sum = warp_sum(softmax.sum * share);
  delta = warp_sum(delta * share) * softmax.finish(of_query);

  each_key([&](Pair at, float dot, float x, float d_weight) {
    if (x == -INFINITY) return;
    learn(at, score_gradient(probability(x, softmax.statistic()), d_weight, delta),
          [&](Pair traced) { return through_hooks(dot * SCALE, traced); });
  });
  if (HAS_SINK && lane == 0 && of_query.seen > 0) {
    float weight = probability(sink_of(of_query).value * (1 / SCORE_UNIT), softmax.statistic());
    learn(of_query, -weight * delta, [](Pair traced) { return sink_of(traced); });
  }
}

extern "C" __global__ void __launch_bounds__(128)
    attention_parameters_finish(Matrix<int64_t> sums, Matrix<float> gradient, int accumulate) {
  await_inputs();
  int n = blockIdx.x * blockDim.x + threadIdx.x, size = gradient.rows * gradient.columns;
  if (n >= size) return;
  int64_t total = 0;
  for (int copy = 0; copy < COPIES; copy++) total += sums[copy * size + n];
  float& to = gradient(n / gradient.columns, n % gradient.columns);
  to = (accumulate ? to : 0) + total * (1 / FIXED_ONE);
}
