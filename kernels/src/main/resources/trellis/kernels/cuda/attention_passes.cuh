// Attention on tensor cores. A team owns TILE queries or keys, WARP_ROWS to a warp, and the other
// side streams past them through shared memory, STEP rows at a time, in STAGES buffers. Scores stay
// in registers. Every result has one owner, so nothing is added atomically.
// A block holds TEAMS teams, for neighbouring heads of one sequence.
#pragma once
#include "attention_mma.cuh"
#include "attention_route.cuh"
#include "attention_scores.cuh"

// How the host has listed the steps that the masks leave.
#ifndef ROUTED
#define ROUTED NO_ROUTES
#endif

constexpr int TILE = WARPS * WARP_ROWS;
static_assert(WARP_ROWS == 16 || WARP_ROWS == 32, "a warp owns 16 or 32 rows");
static_assert(STEP % 16 == 0 && (STAGES == 1 || STAGES == 2), "1 or 2 stages of 16 n rows");
typedef Sums<WARP_ROWS, STEP> Scores;
typedef Sums<WARP_ROWS, in_fragments(HEAD_SIZE)> Results;
typedef Sums<WARP_ROWS, in_fragments(VALUE_SIZE)> ValueResults;
typedef Route<STEP, ROUTED> Steps;

#define ATTENTION_KERNEL extern "C" __global__ void __launch_bounds__(TEAMS* TEAM, BLOCKS)

extern __shared__ __align__(128) char shared[];

// The shuffle shows the compiler that all lanes agree, so that it plans for no divergence.
__forceinline__ uint32_t warp() { return __shfl_sync(ALL_LANES, threadIdx.x / 32, 0); }
__forceinline__ int team() { return TEAMS == 1 ? 0 : warp() / WARPS; }
__forceinline__ int warp_row() { return WARPS == 1 ? 0 : warp() % WARPS * WARP_ROWS; }

// Keys and values; or queries, their outputs' gradients, their statistics and their deltas. A
// query's delta is the mean of its weights' gradients, which the gradient of a softmax subtracts.
template <int ROWS>
struct Side {
  static constexpr int BYTES = ROWS * (2 * Tile::PITCH + 2 * sizeof(float));
  char* bytes;

  __forceinline__ Tile first() const { return {uint32_t(__cvta_generic_to_shared(bytes))}; }
  __forceinline__ Tile second() const { return first().from(ROWS); }
  __forceinline__ float* statistics() const {
    return static_cast<float*>(__builtin_assume_aligned(bytes + 2 * ROWS * Tile::PITCH, 16));
  }
  __forceinline__ float* deltas() const { return statistics() + ROWS; }

  __forceinline__ void fetch_keys(const Operands& in, const Head& head, int from) const {
    int live = head.keys.length - from;
    first().template fetch<ROWS>(head.key(in.k, from), in.k.stride, live);
    second().template fetch<ROWS, VALUE_SIZE>(head.value(in.v, from), in.v.stride, live);
  }

  __forceinline__ void fetch_queries(const Backward& a, const Head& head, int from) const {
    int live = head.queries.length - from;
    first().template fetch<ROWS>(head.query(a.in.q, from), a.in.q.stride, live);
    second().template fetch<ROWS, VALUE_SIZE>(head.output(a.d_out, from), a.d_out.stride, live);
    fetch_floats(statistics(), a.statistics, head, from);
  }

  static __forceinline__ void fetch_floats(float* to, const Matrix<float>& x, const Head& head,
                                           int from) {
    UNROLLED for (int r = 0; r < ROWS; r += TEAM) {
      int i = r + team_thread();
      if (i >= ROWS) break;
      fetch_bytes<4>(__cvta_generic_to_shared(to + i), &head.statistic(x, from + i),
                     from + i < head.queries.length);
    }
  }

  // A delta is also the dot product of the query's output and that output's gradient.
  template <bool SAVES>
  __forceinline__ void compute_deltas(const Backward& a, const Head& head, int from) const {
#pragma unroll 1
    for (int i = team_thread() / 2; i < ROWS; i += TEAM / 2) {
      bool exists = from + i < head.queries.length;
      float sum = 0;
      if (exists) {
        const bf16* out = head.output(a.out, from + i) + lane() % 2 * VECTOR;
        const bf16* d_out = head.output(a.d_out, from + i) + lane() % 2 * VECTOR;
#pragma unroll 4
        for (int c = 0; c < VALUE_SIZE; c += 2 * VECTOR) {
          if (VALUE_SIZE % 16 != 0 && c + lane() % 2 * VECTOR >= VALUE_SIZE) break;
          Vector<bf16> y = load(out + c), dy = load(d_out + c);
          EACH_ELEMENT(j) sum += y[j] * dy[j];
        }
      }
      sum = warp_sum<2>(sum);
      if (lane() % 2 == 0) deltas()[i] = sum;
      if (SAVES && lane() % 2 == 0 && exists) head.statistic(a.scratch, from + i) = sum;
    }
  }
};

// A team's shared memory: what it owns, and then the buffers of what streams past.
template <int OWN_BYTES>
struct Memory {
  static constexpr int BYTES = OWN_BYTES + STAGES * Side<STEP>::BYTES;
  static_assert(TEAMS * BYTES == SHARED_BYTES, "the host must reserve exactly this much");
  char* bytes = shared + team() * BYTES;

  __forceinline__ Side<TILE> own() const { return {bytes}; }
  __forceinline__ Side<STEP> buffer(int stage) const {
    return {bytes + OWN_BYTES + stage * Side<STEP>::BYTES};
  }

  // With two buffers, one is filled while the other is used, and a step needs one barrier.
  // `meanwhile` runs while the first rows are on their way.
  template <class Fetch, class Use, class Meanwhile>
  __forceinline__ void stream(Steps step, int end, Fetch fetch, Meanwhile meanwhile,
                              Use use) const {
    bool is_idle = step.from >= end;
    if (!is_idle) fetch(buffer(0), step.from);
    meanwhile();
#pragma unroll 1
    for (int stage = 0; step.from < end; stage ^= STAGES - 1) {
      Steps next = step.next();
      await_fetches();
      bool is_last = ONE_STEP || next.from >= end;
      if (STAGES == 2 && !is_last) fetch(buffer(stage ^ 1), next.from);
      int part = warp_row() / WARP_ROWS;
      if (step.sees_some(part)) use(buffer(stage), step.from, step.sees_all(part));
      if (ONE_STEP) break;
      if (STAGES == 1 && !is_last) {
        __syncthreads();
        fetch(buffer(0), next.from);
      }
      step = next;
    }
    if (is_idle) await_fetches();
  }
};

// The scores that a warp holds at once. Their rows are the side that it owns.
template <bool OWNS_KEYS>
struct Patch {
  static constexpr int QUERIES = OWNS_KEYS ? STEP : WARP_ROWS, KEYS = OWNS_KEYS ? WARP_ROWS : STEP;
  const Layout& layout;
  const Head& head;
  int first_query, first_key;
  bool is_all_visible = false;

  static __forceinline__ int query(int r, int c) {
    return OWNS_KEYS ? Scores::column(c) : Scores::row(r);
  }
  static __forceinline__ int key(int r, int c) { return Patch<!OWNS_KEYS>::query(r, c); }

  __forceinline__ int position() const { return first_query + head.offset; }

  __forceinline__ bool is_empty() const {
    return first_query >= head.queries.length || first_key >= head.keys.length ||
           scoring::hides(layout, position(), QUERIES, first_key, KEYS);
  }

  __forceinline__ bool holds_all_keys() const {
    return first_key == 0 &&
           (head.keys.length <= KEYS || (layout.causal && position() + QUERIES <= KEYS));
  }

  // Without hooks, queries past the end need no mask: they and their gradients are zeros, and are
  // never written. Away from the edges, hooks are called with no test of bounds.
  __forceinline__ void mask(Scores& dots, Scores& slopes) const {
    auto change = [&](auto how) {
      Scores::each([&](int r, int c) {
        Score s = how(dots.x[r][c], first_query + query(r, c), first_key + key(r, c));
        dots.x[r][c] = s.value, slopes.x[r][c] = s.slope;
      });
    };
    if (first_key + KEYS > head.keys.length ||
        (layout.causal && first_key + KEYS - 1 > position()) ||
        !scoring::is_in_window(position(), QUERIES, first_key, KEYS) ||
        (HAS_VARIANT && (layout.positions || first_query + QUERIES > head.queries.length))) {
      change([&](float dot, int i, int j) { return adjust(dot, layout, head, i, j); });
    } else if (HIDES_PAIRS && !is_all_visible) {
      change([&](float dot, int i, int j) { return adjust(dot, pair_at(layout, head, i, j), true); });
    } else {
      change([&](float dot, int i, int j) { return adjust_visible(dot, pair_at(layout, head, i, j)); });
    }
  }

  __forceinline__ float kept(int r, int c) const {
    return kept_share(layout, head, first_query + query(r, c), first_key + key(r, c));
  }

  // Recomputes the weights, and the gradients of the scores. With FINDS_DELTAS the patch must hold
  // all its queries' keys, and the deltas are written, not read.
  template <bool FINDS_DELTAS = false, class Own, class Other>
  __forceinline__ void differentiate(Own own, Other other, Scores& weights, Scores& d) const {
    int row = uint32_t(OWNS_KEYS ? first_key : first_query) % TILE;
    const float* statistics = OWNS_KEYS ? other.statistics() : own.statistics() + row;
    float* deltas = OWNS_KEYS ? other.deltas() : own.deltas() + row;
    Scores slopes;
    weights.add_dots(own.first().from(row), other.first());
    mask(weights, slopes);
    d.template add_dots<VALUE_SIZE>(own.second().from(row), other.second());
    Scores::each([&](int r, int c) {
      weights.x[r][c] = probability(weights.x[r][c], statistics[query(r, c)]);
      if (HAS_KEEP) d.x[r][c] *= kept(r, c);
    });
    float found[Scores::HELD_ROWS] = {};
    // A delta from the rounded output is least exact for a query with few keys. The tiles of long
    // sequences have no register to spare for a better one.
    bool finds = FINDS_DELTAS || (!OWNS_KEYS && WARP_ROWS == 16 && holds_all_keys());
    if (finds) {
      Scores::each([&](int r, int c) { found[r] += weights.x[r][c] * d.x[r][c]; });
      UNROLLED for (int r = 0; r < Scores::HELD_ROWS; r++) {
        found[r] = warp_sum<4>(found[r]);
        if (FINDS_DELTAS && lane() % 4 == 0) deltas[Scores::row(r)] = found[r];
      }
    }
    Scores::each([&](int r, int c) {
      float delta = finds ? found[r] : deltas[query(r, c)];
      d.x[r][c] = score_gradient(weights.x[r][c], d.x[r][c], delta) * slopes.x[r][c];
      if (HAS_KEEP) weights.x[r][c] *= kept(r, c);
    });
  }
};

template <int SIZE = HEAD_SIZE, class Rows>
__forceinline__ void write_rows(Rows& x, const Matrix<bf16>& to, Span span, int head, int from,
                                float factor = 1) {
  if (from >= span.length) return;
  x.template write<SIZE>(&to(span.start + from, head * SIZE), to.stride, span.length - from, factor);
}

#if !BACKWARD

// Weights may reach 2^HEADROOM before the softmax's offset follows them. After the first step it
// then seldom moves, and the outputs are seldom rescaled.
constexpr float HEADROOM = 8;

// The outputs and statistics of the tile of queries from `first`.
__forceinline__ void attend(const Forward& a, const Head& head, int first,
                            const Matrix<uint32_t>& routes = {}) {
  Memory<TILE * Tile::PITCH> memory;
  Tile queries = memory.own().first();
  queries.fetch<TILE>(head.query(a.in.q, first), a.in.q.stride, head.queries.length - first);
  int mine = first + warp_row();
  OnlineSoftmax softmax[Scores::HELD_ROWS];
  ValueResults out;
  memory.stream(
      Steps::start(routes, a.layout, head, first / TILE, scoring::first_key(head, first)),
      scoring::keys_end(a.layout, head, first + TILE),
      [&](Side<STEP> keys, int from) { keys.fetch_keys(a.in, head, from); }, [] {},
      [&](Side<STEP> keys, int from, bool is_all_visible) {
        Patch<false> patch{a.layout, head, mine, from, is_all_visible};
        if (patch.is_empty()) return;
        Scores s, unused;
        s.add_dots(queries.from(mine - first), keys.first());
        patch.mask(s, unused);
        float largest[Scores::HELD_ROWS];
        bool must_raise = false;
        UNROLLED for (int r = 0; r < Scores::HELD_ROWS; r++) {
          largest[r] = s.row_max(r);
          must_raise |= largest[r] * TO_LOG2 > softmax[r].top + HEADROOM;
        }
        if (ONE_STEP || __any_sync(ALL_LANES, must_raise)) {
          UNROLLED for (int r = 0; r < Scores::HELD_ROWS; r++) {
            float factor = softmax[r].raise(warp_max<4>(largest[r]));
            if (!ONE_STEP) out.scale_row(r, factor);
          }
        }
        Scores::each([&](int r, int c) { s.x[r][c] = softmax[r].weigh(s.x[r][c]) * patch.kept(r, c); });
        out.add_weighted(s, keys.second());
      });
  // Each of the four lanes that share some rows writes the statistic of one.
  float statistic = 0;
  UNROLLED for (int r = 0; r < Scores::HELD_ROWS; r++) {
    softmax[r].sum = warp_sum<4>(softmax[r].sum);
    out.scale_row(r, softmax[r].finish(placed_pair(a.layout, head, mine + Scores::row(r), 0)));
    float candidate = softmax[r].statistic();
    statistic = lane() % 4 == r ? candidate : statistic;
  }
  int i = mine + Scores::row(lane() % 4);
  if (lane() % 4 < Scores::HELD_ROWS && i < head.queries.length) {
    head.statistic(a.statistics, i) = statistic;
  }
  write_rows<VALUE_SIZE>(out, a.out, head.queries, head.index, mine);
}

#else

typedef Memory<Side<TILE>::BYTES> BackwardMemory;

// The gradients of the tile of queries from `first`.
template <bool SAVES_DELTAS>
__forceinline__ void differentiate_queries(const Backward& a, const Head& head, int first,
                                           const Matrix<uint32_t>& routes = {}) {
  BackwardMemory memory;
  memory.own().fetch_queries(a, head, first);
  int mine = first + warp_row();
  Results dq;
  memory.stream(
      Steps::start(routes, a.layout, head, first / TILE, scoring::first_key(head, first)),
      scoring::keys_end(a.layout, head, first + TILE),
      [&](Side<STEP> keys, int from) { keys.fetch_keys(a.in, head, from); },
      [&] { memory.own().compute_deltas<SAVES_DELTAS>(a, head, first); },
      [&](Side<STEP> keys, int from, bool is_all_visible) {
        Patch<false> patch{a.layout, head, mine, from, is_all_visible};
        if (patch.is_empty()) return;
        Scores weights, d;
        patch.differentiate(memory.own(), keys, weights, d);
        dq.add_weighted(d, keys.first());
      });
  write_rows(dq, a.gradients.q, head.queries, head.index, mine, SCALE);
}

// The gradients of the tile of keys, of values or of both from `first`, summed over the heads that
// share them. The scores are computed transposed, so that they come out as the left operand of both
// products.
template <bool HAS_SAVED_DELTAS, bool OF_KEYS, bool OF_VALUES>
__forceinline__ void sum_over_queries(const Backward& a, const Head& owner, int first,
                                      const Matrix<uint32_t>& routes) {
  BackwardMemory memory;
  int mine = first + warp_row();
  Results dk;
  ValueResults dv;
#pragma unroll 1
  for (int n = 0; n < HEADS_PER_KEY; n++) {
    Head head = owner.sibling(n);
    // The buffers may still be in use.
    if (n > 0 || !OF_VALUES) __syncthreads();
    memory.stream(
        Steps::start(routes, a.layout, head, first / TILE, scoring::first_query(a.layout, head, first)),
        scoring::queries_end(head, first + TILE),
        [&](Side<STEP> queries, int from) {
          queries.fetch_queries(a, head, from);
          if (HAS_SAVED_DELTAS) {
            queries.fetch_floats(queries.deltas(), a.scratch, head, from);
          } else {
            queries.compute_deltas<false>(a, head, from);
          }
        },
        [] {},
        [&](Side<STEP> queries, int from, bool is_all_visible) {
          Patch<true> patch{a.layout, head, from, mine, is_all_visible};
          if (patch.is_empty()) return;
          Scores weights, d;
          patch.differentiate(memory.own(), queries, weights, d);
          if (OF_VALUES) dv.add_weighted(weights, queries.second());
          if (OF_KEYS) dk.add_weighted(d, queries.first());
        });
  }
  if (OF_VALUES) write_rows<VALUE_SIZE>(dv, a.gradients.v, owner.keys, owner.key_index(), mine);
  if (OF_KEYS) write_rows(dk, a.gradients.k, owner.keys, owner.key_index(), mine, SCALE);
}

// Past heads of 128, the two gradients do not fit a thread's registers together.
template <bool HAS_SAVED_DELTAS>
__forceinline__ void differentiate_keys(const Backward& a, const Head& head, int first,
                                        const Matrix<uint32_t>& routes = {}) {
  BackwardMemory().own().fetch_keys(a.in, head, first);
  sum_over_queries<HAS_SAVED_DELTAS, HEAD_SIZE <= 128, true>(a, head, first, routes);
  if (HEAD_SIZE > 128) sum_over_queries<HAS_SAVED_DELTAS, true, false>(a, head, first, routes);
}

#endif
