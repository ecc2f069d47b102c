// Attention's forward pass on sm_90. A job reads its queries once and the keys and values that they
// see, and writes their outputs and statistics. It is fast because the tensor cores seldom wait:
// - A step starts the next scores together with the last weights' product with the values, and
//   takes the softmax while that product runs. This carries on from one job into the next.
// - The warpgroups take turns to start their products, so that one's softmax meets another's.
// - Outputs are rescaled only when a score passes the softmax's offset by a wide margin.
#include "hopper_jobs.cuh"

// Queries that move on to registers free their buffer at once.
constexpr int QUERY_STAGES = IN_REGISTERS ? 1 : 2;

struct Shared {
  OwnTile q[QUERY_STAGES], out;
  StepTile k[STAGES], v[VALUE_STAGES];
  Job jobs[QUERY_STAGES];
  Ring<QUERY_STAGES> q_ring;
  Ring<STAGES> k_ring;
  Ring<VALUE_STAGES> v_ring;
};

// A job's steps. It takes the first even if it sees no key there, so that none is a special case.
struct Walk {
  Steps now, ahead;
  int end;

  static __forceinline__ Walk of(const Layout& layout, const Schedule& schedule, const Job& job) {
    Steps first = schedule.steps<false>(layout, job, job.head);
    int seen = keys_seen(layout, job);
    return {first, first.next(), first.from < seen ? seen : 0};
  }
  __forceinline__ bool advance() {
    if (ahead.from >= end) return false;
    now = ahead, ahead = now.next();
    return true;
  }
};

struct Source {
  int row, column, end;
};

template <int COUNT>
__forceinline__ void load_step(Ring<COUNT>& ring, StepTile* tiles, uint32_t n, const TensorMap& map,
                               Source from) {
  Barrier& filled = ring.await_room(n);
  if (is_elected()) {
    filled.arrive_expecting(sizeof(StepTile));
    tiles[n % COUNT].load(map, from.row, from.column, from.end, filled);
  }
}

// Values follow one step behind the keys, which is how they are used.
__forceinline__ void load_jobs(const Layout& layout, const Schedule& schedule, const TensorMap& q,
                               const TensorMap& k, const TensorMap& v) {
  Shared& shared = shared_as<Shared>();
  Source behind;
  uint32_t step = 0;
  for (uint32_t n = 0;; n++) {
    Job job = schedule.next<false>(layout, n == 0);
    Barrier& filled = shared.q_ring.await_room(n);
    if (is_elected()) {
      shared.jobs[n % QUERY_STAGES] = job;
      filled.arrive_expecting(job.exists() ? sizeof(OwnTile) : 0);
      if (job.exists()) {
        shared.q[n % QUERY_STAGES].load(q, job.queries.start + job.first, job.head * HEAD_SIZE,
                                        end_of(job.queries), filled);
      }
    }
    if (!job.exists()) break;
    int column = uint32_t(job.head) / HEADS_PER_KEY * HEAD_SIZE;
    Walk walk = Walk::of(layout, schedule, job);
#pragma unroll 1
    do {
      Source source{job.keys.start + walk.now.from, column, end_of(job.keys)};
      load_step(shared.k_ring, shared.k, step, k, source);
      if (step > 0) load_step(shared.v_ring, shared.v, step - 1, v, behind);
      behind = source, step++;
    } while (walk.advance());
  }
  if (step > 0) load_step(shared.v_ring, shared.v, step - 1, v, behind);
}

// One computing warp.
struct Attender {
  const Forward& a;
  const Schedule& schedule;
  const TensorMap& out_map;
  int warp;
  uint32_t job_count = 0, step = 0;
  Job job;
  Walk walk;
  Packed<HEAD_SIZE> queries;
  Packed<STEP> weights;
  Sums<HEAD_SIZE> out;
  Softmax softmax;

  __forceinline__ void run() {
    if (!take_job()) return;
    if (warp / 4 == GROUPS - 1) pass_turn();
    float factors[2];
    {
      Sums<STEP> s;
      start_scores(s);
      pass_turn();
      await_scores<0>(s);
      release_queries();
      softmax.weigh<true>(s, factors);
      weights.round(s);
    }
    for (;;) {
      bool has_output = false;
#pragma unroll 1
      for (; walk.advance(); has_output = true) {
        Sums<STEP> s;
        start_scores(s);
        start_values(has_output);
        pass_turn();
        await_scores<1>(s);
        bool raised = softmax.weigh<false>(s, factors);
        await_values(s);
        weights.round(s);
        if (raised) out.scale(factors[0], factors[1]);
      }
      Job finished = job;
      Softmax totals = softmax;
      if (!take_job()) {
        start_values(has_output);
        await_products<0>(out);
        return write(finished, totals);
      }
      softmax = {};
      Sums<STEP> s;
      start_scores(s);
      start_values(has_output);
      pass_turn();
      await_scores<1>(s);
      release_queries();
      softmax.weigh<true>(s, factors);
      await_values(s);
      weights.round(s);
      write(finished, totals);
    }
  }

 private:
  static __forceinline__ Shared& shared() { return shared_as<Shared>(); }

  __forceinline__ bool take_job() {
    if (!IN_REGISTERS && job_count > 0) shared().q_ring.release(job_count - 1);
    uint32_t n = job_count++;
    shared().q_ring.await(n);
    job = shared().jobs[n % QUERY_STAGES].in_all_lanes();
    if (!job.exists()) return false;
    walk = Walk::of(a.layout, schedule, job);
    if (IN_REGISTERS) shared().q[0].read(warp * ROWS_PER_WARP, queries);
    return true;
  }

  // Once a product has used the registers, the reads that filled them are surely over.
  __forceinline__ void release_queries() {
    if (IN_REGISTERS) shared().q_ring.release(job_count - 1);
  }

  __forceinline__ void await_turn() const {
    if (TURNS) asm volatile("bar.sync %0, 256;" ::"r"(1 + warp / 4) : "memory");
  }
  __forceinline__ void pass_turn() const {
    if (TURNS) asm volatile("bar.arrive %0, 256;" ::"r"(1 + (warp / 4 + 1) % GROUPS) : "memory");
  }

  __forceinline__ void start_scores(Sums<STEP>& s) {
    shared().k_ring.await(step);
    await_turn();
    const StepTile& keys = shared().k[step % STAGES];
    if (IN_REGISTERS) {
      start_dots(s, queries, keys);
    } else {
      start_dots(s, shared().q[(job_count - 1) % QUERY_STAGES], warp / 4 * GROUP_ROWS, keys);
    }
  }

  __forceinline__ void start_values(bool adds) {
    shared().v_ring.await(step - 1);
    start_weighted(out, weights, shared().v[(step - 1) % VALUE_STAGES], adds);
  }

  template <int RUNNING>
  __forceinline__ void await_scores(Sums<STEP>& s) {
    await_products<RUNNING>(s);
    shared().k_ring.release(step++);
    Patch<false>{a.layout, job.with(job.head), job.first + warp * ROWS_PER_WARP,
                 walk.now.from, walk.now.sees_all(warp / 4)}
        .adjust_all(s);
  }

  __forceinline__ void await_values(Sums<STEP>& next_weights) {
    next_weights.pin();
    // This passes at once, but its branch keeps ptxas from moving the wait above the softmax.
    if (OVERLAP) shared().v_ring.await(step - 2);
    await_products<0>(out, next_weights);
    shared().v_ring.release(step - 2);
  }

  __forceinline__ void write(const Job& done, const Softmax& totals) {
    int row = done.queries.start + done.first + warp * ROWS_PER_WARP, end = end_of(done.queries);
    float factors[2], statistics[2];
    totals.finish(factors, statistics);
    out.scale(factors[0], factors[1]);
    Packed<HEAD_SIZE> rounded;
    rounded.round(out);
    await_stores();
    shared().out.store(warp * ROWS_PER_WARP, rounded, out_map, row, done.head * HEAD_SIZE, end);
    write_numbers(a.statistics, row, done.head, end, statistics);
  }
};

HOPPER_KERNEL hopper_forward(IN_PLACE Forward a, IN_PLACE Schedule schedule, MAP q, MAP k, MAP v,
                             MAP out) {
  if (threadIdx.x == 0) {
    prefetch(q), prefetch(k), prefetch(v), prefetch(out);
    Shared& shared = shared_as<Shared>();
    shared.q_ring.init(COMPUTING_WARPS);
    shared.k_ring.init(COMPUTING_WARPS);
    shared.v_ring.init(COMPUTING_WARPS);
  }
  specialize([&] { load_jobs(a.layout, schedule, q, k, v); },
             [&] { clear_filler(a.layout.queries, a.out); },
             [&](int warp) { Attender{a, schedule, out, warp}.run(); });
}
