// What the passes of the `hopper` rung share. One block stays on each multiprocessor, and takes
// jobs until none is left. A job is TILE queries or keys of one head, 64 to each of GROUPS
// computing warpgroups; the other side streams past, STEP rows at a time. One further warpgroup
// gives up its registers: its first warp takes the jobs and loads their tiles, and the others clear
// filler.
#pragma once
#include "attention_route.cuh"
#include "hopper_scores.cuh"

static_assert(GROUPS == 2 || GROUPS == 3, "2 or 3 warpgroups compute");
constexpr int TILE = GROUPS * GROUP_ROWS, COMPUTING_WARPS = 4 * GROUPS;
constexpr int COMPUTING_REGISTERS = GROUPS == 3 ? 160 : 232;
constexpr int LOADING_REGISTERS = GROUPS == 3 ? 32 : 40;

typedef Tile<TILE, HEAD_SIZE> OwnTile;
typedef Tile<STEP, HEAD_SIZE> StepTile;
typedef Route<STEP, ROUTED> Steps;

#define HOPPER_KERNEL extern "C" __global__ void __launch_bounds__((GROUPS + 1) * GROUP_THREADS, 1)

// Whether this is the backward pass with five products.
#ifndef FUSED
#define FUSED 0
#endif

// Whether a job must know its sequence and its queries' offset. 2 is ROUTES_BY_BATCH.
#define JOBS_HAVE_PLACES (ATTENTION_SHIFTED || ROUTED == 2 || FUSED)

struct Job {
  Span queries, keys;
  int head;   // Of the owned side. Negative when no job is left.
  int first;  // The position of the first owned row.
#if JOBS_HAVE_PLACES
  int sequence, offset;
#else
  static constexpr int sequence = 0, offset = 0;
#endif
  __forceinline__ Head with(int query_head) const {
    return Head(queries, keys, query_head, sequence, offset);
  }
  __forceinline__ bool exists() const { return head >= 0; }
  __forceinline__ Job in_all_lanes() const {
    Job same{{uniform(queries.start), uniform(queries.length)},
             {uniform(keys.start), uniform(keys.length)},
             uniform(head),
             uniform(first)};
#if JOBS_HAVE_PLACES
    same.sequence = uniform(sequence), same.offset = uniform(offset);
#endif
    return same;
  }
};

// For each stream, since their launches may overlap. Zero between launches.
__device__ uint32_t tickets_drawn[MAX_STREAMS];

// Hands out jobs by ticket, so that blocks end together however uneven the jobs are. The heads of
// all sequences form sections, whose rows fit the cache. In each, the longest jobs come first.
struct Schedule {
  Matrix<uint32_t> routes;  // With a part for each warpgroup.
  int stream;
  int heads;  // Of the owned side.
  int tiles;  // In the longest sequence.
  int section;
  int tickets;

  // By the whole loading warp. A block's first ticket is its index, and it draws another for each
  // that it uses. So `tickets` are drawn in all, and the last draw wraps the counter to zero.
  template <bool OWNS_KEYS>
  __forceinline__ Job next(const Layout& layout, bool is_first) const {
    for (uint32_t ticket = blockIdx.x;; is_first = false) {
      if (!is_first) {
        if (lane_index() == 0) ticket = atomicInc(&tickets_drawn[stream], tickets - 1);
        ticket = uniform(ticket) + gridDim.x;
      }
      if (ticket >= tickets) return {{}, {}, -1, 0};
      uint32_t before = ticket / (section * tiles) * section, within = ticket - before * tiles;
      uint32_t size = min(section, layout.queries.count() * heads - before);
      uint32_t rank = within / size, head = before + within % size, sequence = head / heads;
      Job job{layout.queries[sequence], layout.keys[sequence], int(head % heads),
              TILE * int(OWNS_KEYS ? rank : tiles - 1 - rank)};
#if JOBS_HAVE_PLACES
      job.sequence = sequence, job.offset = layout.offset(job.queries, job.keys);
#endif
      job = job.in_all_lanes();
      if (job.first < (OWNS_KEYS ? job.keys : job.queries).length) return job;
    }
  }

  // The steps that a job takes in one query head.
  template <bool OWNS_KEYS>
  __forceinline__ Steps steps(const Layout& layout, const Job& job, int head) const {
    int begin = OWNS_KEYS ? scoring::first_query(layout, job.with(head), job.first)
                          : scoring::first_key(job.with(head), job.first);
    if (FUSED) begin = uint32_t(begin) / STEP * STEP;  // The queries' sums lie in whole steps.
    return Steps::start(routes, layout, job.with(head), uint32_t(job.first) / TILE, begin);
  }
};

// The end of the keys that a job's queries see, `visible` aside.
__forceinline__ int keys_seen(const Layout& layout, const Job& job) {
  return scoring::keys_end(layout, job.with(0), min(job.first + TILE, job.queries.length));
}

// By the three idle warps of all blocks.
__forceinline__ void clear_filler(const Sequences& sequences, const Matrix<real>& x) {
  int first = sequences.first_filler() + 3 * blockIdx.x + threadIdx.x / 32 % 4 - 1;
#pragma unroll 1
  for (int row = first; row < x.rows; row += 3 * gridDim.x) {
#pragma unroll 1
    for (int c = lane_index() * VECTOR; c < x.columns; c += 32 * VECTOR) {
      store(&x(row, c), Floats{});
    }
  }
}

// Gives each warp its role, once the barriers are ready. `compute` takes the warp's index.
template <class Load, class Clear, class Compute>
__forceinline__ void specialize(Load load, Clear clear, Compute compute) {
  __syncthreads();
  await_inputs();
  int warp = warp_index();
  if (warp < 4) {
    lower_registers_to<LOADING_REGISTERS>();
    if (warp == 0) {
      load();
    } else {
      clear();
    }
  } else {
    raise_registers_to<COMPUTING_REGISTERS>();
    compute(warp - 4);
    await_stores();
  }
}
