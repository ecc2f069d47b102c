// Attention with an online softmax, in plain f32 arithmetic: the kernel for f32 models. A block
// owns 32 queries or keys of one head, each in the registers of four lanes, and the other side
// streams past through shared memory. The scores never reach memory, which is the gain over unfused
// attention; each multiplication still costs an instruction and a read of shared memory.
#include "attention_scores.cuh"
#include "attention_slots.cuh"

// Heads past 128 take twice the lanes, and half the rows.
constexpr int THREADS = 128, LANES = HEAD_SIZE > 128 ? 8 : 4, TILE = THREADS / LANES;

// A lane's share of one head's row: four elements in every 4 * LANES.
template <int WIDTH>
struct LaneShare {
  static constexpr int SIZE = (WIDTH + 4 * LANES - 1) / (4 * LANES) * 4;
  template <class T>
  struct alignas(4 * sizeof(T)) Four {
    T x[4];
  };
  float x[SIZE] = {};

  static __forceinline__ bool holds(int c) {
    return (c + 4) * LANES <= WIDTH || c * LANES + threadIdx.x % LANES * 4 < WIDTH;
  }
  LaneShare() = default;
  template <class T>
  __forceinline__ explicit LaneShare(const T* from, bool exists = true) {
    if (!exists) return;
    UNROLLED for (int c = 0; c < SIZE; c += 4) {
      if (!holds(c)) break;
      Four<T> four = reinterpret_cast<const Four<T>*>(from)[c / 4 * LANES + threadIdx.x % LANES];
      UNROLLED for (int j = 0; j < 4; j++) x[c + j] = four.x[j];
    }
  }
  template <class T>
  __forceinline__ void write(T* to, float f = 1) const {
    UNROLLED for (int c = 0; c < SIZE; c += 4) {
      if (!holds(c)) break;
      Four<T> four = {{f * x[c], f * x[c + 1], f * x[c + 2], f * x[c + 3]}};
      reinterpret_cast<Four<T>*>(to)[c / 4 * LANES + threadIdx.x % LANES] = four;
    }
  }
  __forceinline__ float dot(const LaneShare& other) const {
    float sum = 0;
    UNROLLED for (int c = 0; c < SIZE; c++) sum += x[c] * other.x[c];
    return warp_sum<LANES>(sum);
  }
  __forceinline__ void add(float weight, const LaneShare& other) {
    UNROLLED for (int c = 0; c < SIZE; c++) x[c] += weight * other.x[c];
  }
  __forceinline__ void scale(float factor) {
    UNROLLED for (int c = 0; c < SIZE; c++) x[c] *= factor;
  }
};
typedef LaneShare<HEAD_SIZE> Row;
typedef LaneShare<VALUE_SIZE> ValueRow;

// The streamed rows: keys and values, or queries and their outputs' gradients.
__shared__ __align__(16) float firsts[TILE][HEAD_SIZE + 4], seconds[TILE][VALUE_SIZE + 4];

__forceinline__ int my_row() { return threadIdx.x / LANES; }

// Waits for the block, and says whether `visible` hides a whole square of pairs.
__forceinline__ bool await_and_skip(const Layout& layout, const Head& head, int first_query,
                                    int first_key) {
  if (!HIDES_PAIRS) return __syncthreads(), false;
  bool sees = false;
  for (int j = first_key + threadIdx.x % LANES; j < first_key + TILE; j += LANES) {
    Pair at = placed_pair(layout, head, first_query + my_row(), j);
    sees |= j < at.seen && is_visible(at);
  }
  return !__syncthreads_or(sees);
}

// Calls use(j, n) for every STRIDE-th key j that the tile of queries sees, lying at row n.
template <int STRIDE, class Use>
__forceinline__ void stream_keys(const Layout& layout, const Operands& in, const Head& head,
                                 int first_query, Use use) {
  int seen = scoring::keys_end(layout, head, first_query + TILE);
  for (int from = scoring::first_key(head, first_query); from < seen; from += TILE) {
    int j = from + my_row();
    if (await_and_skip(layout, head, first_query, from)) continue;
    Row(head.key(in.k, j), j < seen).write(firsts[my_row()]);
    ValueRow(head.value(in.v, j), j < seen).write(seconds[my_row()]);
    __syncthreads();
#pragma unroll 1
    for (int n = 0; n < min(TILE, seen - from); n += STRIDE) use(from + n, n);
  }
}

#if !BACKWARD

constexpr int KEYS_AT_ONCE = 4;

extern "C" __global__ void __launch_bounds__(THREADS, 1) attention_tiled_forward(Forward a) {
  await_inputs();
  const Layout& layout = a.layout;
  clear_rows_from(layout.queries.first_filler(), a.out);
  Slot<TILE> slot;
  int runs = slot.runs(layout.queries, a.out.rows);
  if (!slot.find(layout.queries, runs, blockIdx.x / layout.heads)) return;
  Head head(layout, slot.sequence, blockIdx.x % layout.heads);
  if (slot.first >= head.queries.length) return;

  int i = slot.first + my_row();
  Row q(head.query(a.in.q, i), i < head.queries.length);
  ValueRow out;
  OnlineSoftmax softmax;
  stream_keys<KEYS_AT_ONCE>(layout, a.in, head, slot.first, [&](int j, int n) {
    float dots[KEYS_AT_ONCE], largest = -INFINITY;
    UNROLLED for (int k = 0; k < KEYS_AT_ONCE; k++) {
      dots[k] = adjust(q.dot(Row(firsts[n + k])), layout, head, i, j + k).value;
      largest = fmaxf(largest, dots[k]);
    }
    out.scale(softmax.raise(largest));
    UNROLLED for (int k = 0; k < KEYS_AT_ONCE; k++) {
      out.add(softmax.weigh(dots[k]) * kept_share(layout, head, i, j + k), ValueRow(seconds[n + k]));
    }
  });
  if (i >= head.queries.length) return;
  out.write(head.output(a.out, i), softmax.finish(placed_pair(layout, head, i, 0)));
  if (threadIdx.x % LANES == 0) head.statistic(a.statistics, i) = softmax.statistic();
}

#else

// What the backward pass needs of one query.
struct Query {
  Row q;
  ValueRow d_out;
  float statistic, delta;
  __forceinline__ Query(const Backward& a, const Head& head, int i, bool exists)
      : q(head.query(a.in.q, i), exists),
        d_out(head.output(a.d_out, i), exists),
        statistic(exists ? head.statistic(a.statistics, i) : 0),
        delta(d_out.dot(ValueRow(head.output(a.out, i), exists))) {}
};

__forceinline__ void differentiate_queries(const Backward& a, const Head& head, int first) {
  int i = first + my_row();
  Query mine(a, head, i, i < head.queries.length);
  Row dq;
  stream_keys<1>(a.layout, a.in, head, first, [&](int j, int n) {
    Row k(firsts[n]);
    Score s = adjust(mine.q.dot(k), a.layout, head, i, j);
    float d_weight = mine.d_out.dot(ValueRow(seconds[n])) * kept_share(a.layout, head, i, j);
    dq.add(score_gradient(probability(s.value, mine.statistic), d_weight, mine.delta) * s.slope, k);
  });
  if (i < head.queries.length) dq.write(head.query(a.gradients.q, i), SCALE);
}

// Adds what one head's queries give to the gradients of this lane's key and value.
__forceinline__ void sum_over_queries(const Backward& a, const Head& head, int first, const Row& k,
                                      const ValueRow& v, Row& dk, ValueRow& dv) {
  __shared__ float statistics[TILE], deltas[TILE];
  int j = first + my_row();
  int end = scoring::queries_end(head, first + TILE);
  for (int from = scoring::first_query(a.layout, head, first); from < end; from += TILE) {
    if (await_and_skip(a.layout, head, from, first)) continue;
    Query query(a, head, from + my_row(), from + my_row() < head.queries.length);
    query.q.write(firsts[my_row()]);
    query.d_out.write(seconds[my_row()]);
    if (threadIdx.x % LANES == 0) {
      statistics[my_row()] = query.statistic, deltas[my_row()] = query.delta;
    }
    __syncthreads();
#pragma unroll 1
    for (int n = 0; n < min(TILE, head.queries.length - from); n++) {
      Row q(firsts[n]);
      ValueRow d_out(seconds[n]);
      Score s = adjust(k.dot(q), a.layout, head, from + n, j);
      float weight = probability(s.value, statistics[n]);
      float kept = kept_share(a.layout, head, from + n, j);
      dv.add(weight * kept, d_out);
      dk.add(score_gradient(weight, v.dot(d_out) * kept, deltas[n]) * s.slope, q);
    }
  }
}

__forceinline__ void differentiate_keys(const Backward& a, const Head& head, int first) {
  int j = first + my_row();
  bool exists = j < head.keys.length;
  Row k(head.key(a.in.k, j), exists), dk;
  ValueRow v(head.value(a.in.v, j), exists), dv;
#pragma unroll 1
  for (int n = 0; n < HEADS_PER_KEY; n++) sum_over_queries(a, head.sibling(n), first, k, v, dk, dv);
  if (!exists) return;
  dk.write(head.key(a.gradients.k, j), SCALE);
  dv.write(head.value(a.gradients.v, j));
}

// The keys' slots come first, and the queries' follow.
extern "C" __global__ void __launch_bounds__(THREADS, 1) attention_tiled_backward(Backward a) {
  await_inputs();
  const Layout& layout = a.layout;
  clear_rows_from(layout.queries.first_filler(), a.gradients.q);
  clear_rows_from(layout.keys.first_filler(), a.gradients.k);
  clear_rows_from(layout.keys.first_filler(), a.gradients.v);
  Slot<TILE> slot;
  int index = blockIdx.x / layout.heads, key_runs = slot.runs(layout.keys, a.in.k.rows);
  int key_slots = key_runs + layout.keys.count();
  if (index < key_slots) {
    if (!slot.find(layout.keys, key_runs, index)) return;
    Head head(layout, slot.sequence, blockIdx.x % layout.heads);
    if (head.owns_keys() && slot.first < head.keys.length) differentiate_keys(a, head, slot.first);
  } else if (slot.find(layout.queries, slot.runs(layout.queries, a.in.q.rows), index - key_slots)) {
    Head head(layout, slot.sequence, blockIdx.x % layout.heads);
    if (slot.first < head.queries.length) differentiate_queries(a, head, slot.first);
  }
}

#endif
