// Attention on sm_90 for sentences of up to 64 tokens, where the time goes to memory. A block is
// one warpgroup, and takes one head of one sentence. One thread asks the copy engine for all its
// rows at once, and no row past the sentence's end is read. The backward pass reads neither the
// outputs nor the statistics, and computes the weights once: wgmma transposes them on its way from
// memory.
#define STEP 64
#include "hopper_scores.cuh"

static_assert(!HAS_VARIANT && (!BACKWARD || HEADS_PER_KEY == 1), "the long passes take those");

typedef Tile<STEP, HEAD_SIZE> Rows;
typedef Tile<STEP, STEP> Square;

struct Shared {
  Rows q, k, v;
#if BACKWARD
  Rows d_out;
  Square d_scores;
#endif
  Barrier filled;
};
static_assert(sizeof(Shared) == SHARED_BYTES, "the host must reserve exactly this much");

#define SHORT_KERNEL extern "C" __global__ void __launch_bounds__(GROUP_THREADS, BLOCKS)

// The block's head of its sentence.
struct Sentence : Head {
  int first;  // The first of this warp's rows.

  __forceinline__ explicit Sentence(const Layout& layout)
      : Head(layout, blockIdx.x / layout.heads, blockIdx.x % layout.heads),
        first(warp_index() * ROWS_PER_WARP) {}

  // Starts all copies but that of the outputs' gradients.
  __forceinline__ void load(const TensorMap& q, const TensorMap& k, const TensorMap& v) const {
    Shared& shared = shared_as<Shared>();
    int key_column = key_index() * HEAD_SIZE;
    shared.filled.arrive_expecting((3 + BACKWARD) * sizeof(Rows));
    shared.q.load(q, queries.start, index * HEAD_SIZE, end_of(queries), shared.filled);
    shared.k.load(k, keys.start, key_column, end_of(keys), shared.filled);
    shared.v.load(v, keys.start, key_column, end_of(keys), shared.filled);
  }

  // Turns dot products into weights, which `factors` normalise.
  __forceinline__ void weigh(Sums<STEP>& s, const Layout& layout, float (&factors)[2],
                             float (&statistics)[2]) const {
    Patch<false>{layout, *this, first, 0}.adjust_all(s);
    Softmax softmax;
    softmax.weigh<true>(s, factors);
    softmax.finish(factors, statistics);
  }

  __forceinline__ void store(const Packed<HEAD_SIZE>& x, Rows& through, const TensorMap& map,
                             Span span) const {
    through.store(first, x, map, span.start + first, index * HEAD_SIZE, end_of(span));
  }
};

template <class... Maps>
__forceinline__ void begin(const Maps&... maps) {
  if (threadIdx.x == 0) {
    (prefetch(maps), ...);
    shared_as<Shared>().filled.init(1);
    publish_shared();
  }
  __syncthreads();
  await_inputs();
}

#if !BACKWARD

SHORT_KERNEL hopper_short_forward(Forward a, MAP q, MAP k, MAP v, MAP out) {
  begin(q, k, v, out);
  int filler = a.layout.queries.first_filler();
  if (a.layout.queries.count() > 0) {
    Shared& shared = shared_as<Shared>();
    Sentence mine(a.layout);
    if (mine.first == 0 && is_elected()) mine.load(q, k, v);
    __syncwarp();
    shared.filled.await(0);
    Sums<STEP> s;
    start_dots(s, shared.q, 0, shared.k);
    await_products<0>(s);
    float factors[2], statistics[2];
    mine.weigh(s, a.layout, factors, statistics);
    Packed<STEP> weights;
    weights.round(s);
    Sums<HEAD_SIZE> sums;
    start_weighted(sums, weights, shared.v, false);
    await_products<0>(sums);
    sums.scale(factors[0], factors[1]);
    Packed<HEAD_SIZE> rounded;
    rounded.round(sums);
    mine.store(rounded, shared.q, out, mine.queries);
    write_numbers(a.statistics, mine.queries.start + mine.first, mine.index, end_of(mine.queries),
                  statistics);
  }
  clear_rows_from(filler, a.out);
  await_stores();
}

#else

// Leaves the weights and the scores' gradients in shared memory, and returns the latter too.
__forceinline__ Packed<STEP> differentiate_scores(const Sentence& mine, const Layout& layout,
                                                  Square& weights) {
  Shared& shared = shared_as<Shared>();
  Sums<STEP> s, d;
  start_dots(s, shared.q, 0, shared.k);
  start_dots(d, shared.d_out, 0, shared.v);
  await_products<0>(s, d);
  float factors[2], unused[2], deltas[2] = {};
  mine.weigh(s, layout, factors, unused);
  s.scale(factors[0], factors[1]);
  UNROLLED for (int i = 0; i < s.HELD; i++) deltas[s.half(i)] += s.x[i] * d.x[i];
  UNROLLED for (int h = 0; h < 2; h++) deltas[h] = warp_sum<4>(deltas[h]);
  UNROLLED for (int i = 0; i < s.HELD; i++) d.x[i] = s.x[i] * (d.x[i] - deltas[s.half(i)]);
  Packed<STEP> rounded;
  rounded.round(s);
  __syncthreads();
  weights.write(mine.first, rounded);
  rounded.round(d);
  shared.d_scores.write(mine.first, rounded);
  publish_shared();
  __syncthreads();
  return rounded;
}

SHORT_KERNEL hopper_short_backward(Backward a, MAP q, MAP k, MAP v, MAP d_out, MAP dq, MAP dk,
                                   MAP dv) {
  begin(q, k, v, d_out, dq, dk, dv);
  int query_filler = a.layout.queries.first_filler(), key_filler = a.layout.keys.first_filler();
  if (a.layout.queries.count() > 0) {
    Shared& shared = shared_as<Shared>();
    Sentence mine(a.layout);
    if (mine.first == 0 && is_elected()) {
      mine.load(q, k, v);
      shared.d_out.load(d_out, mine.queries.start, mine.index * HEAD_SIZE, end_of(mine.queries),
                        shared.filled);
    }
    __syncwarp();
    shared.filled.await(0);
    Square& weights = reinterpret_cast<Square&>(shared.v);
    Packed<STEP> d_scores = differentiate_scores(mine, a.layout, weights);
    // Each gradient leaves through the tile that its product was the last to read.
    Sums<HEAD_SIZE> sums;
    auto finish = [&](float factor, Rows& through, const TensorMap& map, Span span) {
      await_products<0>(sums);
      sums.scale(factor, factor);
      Packed<HEAD_SIZE> rounded;
      rounded.round(sums);
      __syncthreads();
      mine.store(rounded, through, map, span);
    };
    start_weighted(sums, d_scores, shared.k, false);
    finish(SCALE, shared.k, dq, mine.queries);
    start_transposed(sums, weights, shared.d_out);
    finish(1, shared.d_out, dv, mine.keys);
    start_transposed(sums, shared.d_scores, shared.q);
    finish(SCALE, shared.q, dk, mine.keys);
  }
  clear_rows_from(query_filler, a.gradients.q);
  clear_rows_from(key_filler, a.gradients.k);
  clear_rows_from(key_filler, a.gradients.v);
  await_stores();
}

#endif
