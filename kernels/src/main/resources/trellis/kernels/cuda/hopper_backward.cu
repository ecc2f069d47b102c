// Attention's backward pass on sm_90, as two launches of this file. In the first a job owns
// queries, and writes their deltas and gradients. In the second (KEY_PASS) it owns keys, and writes
// their gradients and their values'; its scores are transposed, to come out as the left operand.
//
// Both recompute the weights, which makes seven products where five would do. In return each
// gradient is summed in the registers of one warp, and no wide copy of the queries' gradients is
// cleared, added to and rounded. FUSED makes the other choice, which suits long sequences: the keys'
// pass alone runs, with hopper_fifth_product.cuh. Either way bits repeat, and no block waits for
// another.
#include "hopper_fifth_product.cuh"

#if !KEY_PASS
#define EARLY_VALUES 0
#endif

static_assert(HEAD_SIZE != 64 || STEP != 64 || !IN_REGISTERS,
              "a card gives wrong gradients with these tiles: set IN_REGISTERS to 0");

static_assert(!FUSED || (KEY_PASS && HEAD_SIZE == 128 && GROUPS == 2 && STEP == QuerySums::QUERIES),
              "five products need heads of 128, 2 GROUPS and a STEP of 64");
static_assert(!FUSED || !HAS_SCORE, "the sums' bound allows for no hook that steepens a score");

// A side is two tiles: queries and their outputs' gradients, or keys and values.
struct Stage {
  StepTile first, second;
};
struct Owned {
  OwnTile first, second;
};
struct QueryNumbers {
  float statistics[STEP], deltas[STEP];
#if FUSED
  float factors[STEP];
#endif
};
static_assert(KEY_PASS || sizeof(OwnTile) <= sizeof(Stage), "the outputs pass through a stage");

// The next job's rows arrive while this job's gradients leave through the tiles that it owned.
// The fifth product needs that room, and lends its own to the gradients.
constexpr int JOBS = FUSED ? 1 : 2;

struct Shared {
  Owned owned[JOBS];
  Stage stages[STAGES];
#if FUSED
  FifthProduct fifth;
#endif
  QueryNumbers numbers[KEY_PASS ? STAGES : 1];
  Job jobs[JOBS];
  Ring<JOBS> owned_ring;
  Ring<STAGES> ring;

  __forceinline__ OwnTile& outputs(uint32_t step) {
    return reinterpret_cast<OwnTile&>(stages[step % STAGES]);
  }
};

struct Maps {
  const TensorMap &own_first, &own_second, &first, &second;
  const TensorMap *out, *d_first, *d_second;
  const QuerySums* sums;
};

// Calls use(query head, step) for each step of a job. Keys meet all the heads that share them.
template <class Use>
__forceinline__ void each_step(const Layout& layout, const Schedule& schedule, const Job& job,
                               Use use) {
  constexpr int QUERY_HEADS = KEY_PASS ? HEADS_PER_KEY : 1;
  int end = KEY_PASS ? scoring::queries_end(job.with(0), job.first + TILE) : keys_seen(layout, job);
#pragma unroll 1
  for (int n = 0; n < QUERY_HEADS; n++) {
    int head = job.head * QUERY_HEADS + n;
#pragma unroll 1
    for (Steps now = schedule.steps<KEY_PASS>(layout, job, head); now.from < end;) {
      Steps ahead = now.next();
      use(head, now);
      now = ahead;
    }
  }
}

// A head's numbers lie a row apart, which is too fine for the copy engine.
__forceinline__ void load_numbers(QueryNumbers& to, const Backward& a, Maps maps, int row, int head,
                                  int end, Barrier& filled) {
  auto fetch = [&](float* target, const Matrix<float>& x, int i) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(shared_address(target + i)),
                 "l"(&x(min(row + i, end - 1), head)), "r"(row + i < end ? 4 : 0)
                 : "memory");
  };
#pragma unroll 1
  for (int i = lane_index(); i < STEP; i += 32) {
    fetch(to.statistics, a.statistics, i), fetch(to.deltas, a.scratch, i);
#if FUSED
    fetch(to.factors, maps.sums->row_factors, i);
#endif
  }
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(&filled))
               : "memory");
}

__forceinline__ void load_jobs(const Backward& a, const Schedule& schedule, Maps maps) {
  Shared& shared = shared_as<Shared>();
  for (uint32_t n = 0, step = 0;; n++) {
    Job job = schedule.next<KEY_PASS>(a.layout, n == 0);
    Span own = KEY_PASS ? job.keys : job.queries, other = KEY_PASS ? job.queries : job.keys;
    int own_row = own.start + job.first, own_column = job.head * HEAD_SIZE;
    Barrier& arrived = shared.owned_ring.await_room(n);
    if (is_elected()) {
      shared.jobs[n % JOBS] = job;
      arrived.arrive_expecting(job.exists() ? sizeof(Owned) : 0);
      if (job.exists()) {
        shared.owned[n % JOBS].first.load(maps.own_first, own_row, own_column, end_of(own), arrived);
        shared.owned[n % JOBS].second.load(maps.own_second, own_row, own_column, end_of(own), arrived);
      }
    }
    if (!job.exists()) break;
    if (!KEY_PASS) {
      Barrier& filled = shared.ring.await_room(step);
      if (is_elected()) {
        filled.arrive_expecting(sizeof(OwnTile));
        shared.outputs(step).load(*maps.out, own_row, own_column, end_of(own), filled);
      }
      step++;
    }
    each_step(a.layout, schedule, job, [&](uint32_t head, Steps now) {
      int row = other.start + now.from, end = end_of(other);
      int column = (KEY_PASS ? head : head / HEADS_PER_KEY) * HEAD_SIZE;
      Barrier& filled = shared.ring.await_room(step);
      if (is_elected()) {
        filled.arrive_expecting(sizeof(Stage));
        shared.stages[step % STAGES].first.load(maps.first, row, column, end, filled);
        shared.stages[step % STAGES].second.load(maps.second, row, column, end, filled);
      }
      if (KEY_PASS) load_numbers(shared.numbers[step % STAGES], a, maps, row, head, end, filled);
      step++;
    });
  }
  if (KEY_PASS) asm volatile("cp.async.wait_all;" ::: "memory");
}

// One computing warp.
struct Differentiator {
  const Backward& a;
  const Schedule& schedule;
  Maps maps;
  int warp;
  uint32_t job_count = 0, step = 0;
  Job job;
  Packed<HEAD_SIZE> own_first, own_second;
  Sums<HEAD_SIZE> d_first, d_second;  // Of the queries; or of the keys and the values.
  float statistics[2], deltas[2];     // Of the owned queries.

  __forceinline__ void run() {
    for (;; job_count++) {
      shared().owned_ring.await(job_count);
      job = shared().jobs[job_count % JOBS].in_all_lanes();
      if (!job.exists()) return;
      prepare();
#if FUSED
      // Every warpgroup takes every step, since the other needs its scores' gradients.
      each_step(a.layout, schedule, job, [&](int head, Steps now) {
        shared().ring.await(step);
        differentiate(patch(head, now));
        step++;
      });
      shared().owned_ring.release(job_count);
      await_stores(), write(d_first, SCALE, shared().fifth.outgoing, *maps.d_first);
      await_stores(), write(d_second, 1, shared().fifth.outgoing, *maps.d_second);
#else
      bool holds_last_job = job_count > 0;
      auto release_last_job = [&] {
        if (holds_last_job) await_stores(), shared().owned_ring.release(job_count - 1);
        holds_last_job = false;
      };
      each_step(a.layout, schedule, job, [&](int head, Steps now) {
        shared().ring.await(step);
        if (now.sees_some(warp / 4) && meets(now.from)) differentiate(patch(head, now));
        shared().ring.release(step++);
        release_last_job();
      });
      release_last_job();
      write(d_first, SCALE, owned().first, *maps.d_first);
      if (KEY_PASS) write(d_second, 1, owned().second, *maps.d_second);
#endif
    }
  }

 private:
  static __forceinline__ Shared& shared() { return shared_as<Shared>(); }
  __forceinline__ Owned& owned() const { return shared().owned[job_count % JOBS]; }
  __forceinline__ Span own_span() const { return KEY_PASS ? job.keys : job.queries; }
  __forceinline__ int warp_row() const { return warp * ROWS_PER_WARP; }
  __forceinline__ int group_row() const { return warp / 4 * GROUP_ROWS; }

  __forceinline__ void prepare() {
    if (IN_REGISTERS >= 1) owned().first.read(warp_row(), own_first);
    if (IN_REGISTERS >= 2 || !KEY_PASS) owned().second.read(warp_row(), own_second);
    if (!KEY_PASS) find_deltas();
    d_first = {}, d_second = {};
  }

  // A query's delta is the dot product of its output and that output's gradient.
  __forceinline__ void find_deltas() {
    int row = job.queries.start + job.first + warp_row(), end = end_of(job.queries);
    UNROLLED for (int h = 0; h < 2; h++) {
      statistics[h] = row + lane_row(h) < end ? a.statistics(row + lane_row(h), job.head) : 0;
      deltas[h] = 0;
    }
    Packed<HEAD_SIZE> out;
    shared().ring.await(step);
    shared().outputs(step).read(warp_row(), out);
    UNROLLED for (int i = 0; i < out.HELD; i++) {
      deltas[i % 2] += first_bf16(out.pairs[i]) * first_bf16(own_second.pairs[i]);
      deltas[i % 2] += second_bf16(out.pairs[i]) * second_bf16(own_second.pairs[i]);
    }
    UNROLLED for (int h = 0; h < 2; h++) deltas[h] = warp_sum<4>(deltas[h]);
    shared().ring.release(step++);
    write_numbers(a.scratch, row, job.head, end, deltas);
  }

  // Whether any of the warpgroup's rows meets any of a step's.
  __forceinline__ bool meets(int from) const {
    int first = job.first + group_row();
    return first < own_span().length &&
           !(KEY_PASS ? scoring::hides(a.layout, from + job.offset, STEP, first, GROUP_ROWS)
                      : scoring::hides(a.layout, first + job.offset, GROUP_ROWS, from, STEP));
  }

  __forceinline__ Patch<KEY_PASS> patch(int head, Steps now) const {
    int first = job.first + warp_row();
    return {a.layout, job.with(head), KEY_PASS ? now.from : first,
            KEY_PASS ? first : now.from, now.sees_all(warp / 4)};
  }

  // The number of the query to which element i of a step's scores belongs.
  static __forceinline__ float of_query(int i, const float (&owned)[2], const float* streamed) {
    if (!KEY_PASS) return owned[Sums<STEP>::half(i)];
    float2 pair = *reinterpret_cast<const float2*>(streamed + lane_column() + i / 4 * 8);
    return i % 2 ? pair.y : pair.x;
  }

  // The exponentials overlap the second product, and the scores' gradients the third.
  __forceinline__ void differentiate(const Patch<KEY_PASS>& patch) {
    const Stage& stage = shared().stages[step % STAGES];
    const QueryNumbers& numbers = shared().numbers[KEY_PASS ? step % STAGES : 0];
    Sums<STEP> s, d;
    if (IN_REGISTERS >= 1) {
      start_dots(s, own_first, stage.first);
    } else {
      start_dots(s, owned().first, group_row(), stage.first);
    }
    if (IN_REGISTERS >= 2) {
      start_dots(d, own_second, stage.second);
    } else {
      start_dots(d, owned().second, group_row(), stage.second);
    }
    await_products<1>(s);
    // From here on, `s` holds each weight times the slope of the hooks.
    Packed<STEP> weights, d_scores;
    float before;
    patch.each_score(s, [&](int i, Score score) {
      float weight = probability(score.value, of_query(i, statistics, numbers.statistics));
      if (i % 2) weights.pairs[i / 2] = pack_bf16(before, weight);
      before = weight, s.x[i] = weight * score.slope;
    });
    if (EARLY_VALUES) start_weighted(d_second, weights, stage.second);
    s.pin();
    // This passes at once, but its branch keeps ptxas from moving the wait above the exponentials.
    if (OVERLAP) shared().ring.await(step);
    await_products<EARLY_VALUES>(d);
    UNROLLED for (int i = 0; i < s.HELD; i++) {
      d.x[i] = s.x[i] * (d.x[i] - of_query(i, deltas, numbers.deltas));
    }
    d_scores.round(d);
#if FUSED
    shared().fifth.share(step, warp, d_scores);
#endif
    if (KEY_PASS && !EARLY_VALUES) weights.pin();
    start_weighted(d_first, d_scores, stage.first);
    if (KEY_PASS && !EARLY_VALUES) start_weighted(d_second, weights, stage.second);
#if FUSED
    Sums<GROUP_ROWS> dq;
    shared().fifth.start(step, warp, owned().first, dq);
    const float* factors = numbers.factors + warp % 4 * ROWS_PER_WARP;
    float of_rows[2] = {factors[lane_row(0)], factors[lane_row(1)]};
    await_products<0>(d_first, d_second, dq);
    __syncwarp();
    shared().ring.release(step);
    shared().fifth.add(dq, warp, of_rows, maps.sums->column_factors(patch.head),
                       maps.sums->tile(patch.head, patch.first_query));
#else
    await_products<0>(d_first);
    if (KEY_PASS) d_second.pin();
#endif
  }

  __forceinline__ void write(Sums<HEAD_SIZE>& x, float factor, OwnTile& through,
                             const TensorMap& map) const {
    x.scale(factor, factor);
    Packed<HEAD_SIZE> rounded;
    rounded.round(x);
    through.store(warp_row(), rounded, map, own_span().start + job.first + warp_row(),
                  job.head * HEAD_SIZE, end_of(own_span()));
  }
};

__forceinline__ void differentiate_jobs(const Backward& a, const Schedule& schedule, Maps maps) {
  if (threadIdx.x == 0) {
    prefetch(maps.own_first), prefetch(maps.own_second);
    prefetch(maps.first), prefetch(maps.second);
    shared_as<Shared>().owned_ring.init(COMPUTING_WARPS);
    // In the keys' pass each loading lane arrives too, once its share of the numbers is in.
    shared_as<Shared>().ring.init(COMPUTING_WARPS, KEY_PASS ? 1 + 32 : 1);
  }
  specialize([&] { load_jobs(a, schedule, maps); },
             [&] {
               if (!KEY_PASS || FUSED) clear_filler(a.layout.queries, a.gradients.q);
               if (!KEY_PASS) return;
               clear_filler(a.layout.keys, a.gradients.k);
               clear_filler(a.layout.keys, a.gradients.v);
             },
             [&](int warp) { Differentiator{a, schedule, maps, warp}.run(); });
}

#if !KEY_PASS
HOPPER_KERNEL hopper_backward_queries(IN_PLACE Backward a, IN_PLACE Schedule schedule, MAP q,
                                      MAP d_out, MAP out, MAP k, MAP v, MAP dq) {
  differentiate_jobs(a, schedule, {q, d_out, k, v, &out, &dq, nullptr});
}
#elif FUSED
HOPPER_KERNEL hopper_backward_fused(IN_PLACE Backward a, IN_PLACE Schedule schedule, MAP k, MAP v,
                                    MAP q, MAP d_out, MAP dk, MAP dv, IN_PLACE QuerySums sums) {
  differentiate_jobs(a, schedule, {k, v, q, d_out, nullptr, &dk, &dv, &sums});
  // The additions themselves must be over, and not only their reads.
  asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}
#else
HOPPER_KERNEL hopper_backward_keys(IN_PLACE Backward a, IN_PLACE Schedule schedule, MAP k, MAP v,
                                   MAP q, MAP d_out, MAP dk, MAP dv) {
  differentiate_jobs(a, schedule, {k, v, q, d_out, nullptr, &dk, &dv});
}
#endif
