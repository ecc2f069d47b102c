// Runs a user's forward, backward and step functions: one block for each TILE rows of each head of
// each sequence. Their file defines THREADS and TILE, and SHARED_BYTES if it wants dynamic shared
// memory.
#include "attention.cuh"
#if HAS_HOOKS
#include "attention_hooks.cuh"
#endif

#if TAKES_MAPS
#include "hopper.cuh"
// Boxes have 64 rows where a pass reads, and 16 where it writes. It has only the maps that it
// needs.
struct Maps {
  TensorMap q, k, v, out, d_out, dq, dk, dv;
};
#define MAPS_PARAMETER , const __grid_constant__ Maps maps
#define MAPS_ARGUMENT , maps
#else
#define MAPS_PARAMETER
#define MAPS_ARGUMENT
#endif

#if HAS_STEP
#include "attention_cache.cuh"

struct StepArguments {
  Operands in;
  int heads;
  AttentionCache cache;
  Matrix<real> result;
  AttentionExtras extras;
};

// One head of one hypothesis in search, whose query sees the keys from 0 to `position`.
struct Past {
  const StepArguments& a;
  SlotLog log;
  int row, head, heads, position;

  __forceinline__ const real* query() const { return &a.in.q(row, head * HEAD_SIZE); }
  __forceinline__ const cached* key(int t) const {
    return &a.cache.keys(entry(t), head / HEADS_PER_KEY * HEAD_SIZE);
  }
  __forceinline__ const cached* value(int t) const {
    return &a.cache.values(entry(t), head / HEADS_PER_KEY * VALUE_SIZE);
  }
  __forceinline__ real* out() const { return &a.result(row, head * VALUE_SIZE); }
#if HAS_HOOKS
  __forceinline__ Pair pair(int t) const {
    return {position, t, head, heads, position + 1, row, a.extras};
  }
#endif
  __forceinline__ int entry(int t) const {
    if (ATTENTION_PAGED && t < log.prompt) return log.entry(t);
    return log.seen(t - log.prompt, row, position - log.prompt);
  }
};
#endif

// Theirs comes last, so that it needs no include.
#include "custom.cuh"

#ifndef SHARED_BYTES
#define SHARED_BYTES 0
#endif

static_assert(THREADS >= 1 && THREADS <= 1024, "THREADS must be from 1 to 1024");
static_assert(TILE >= 1, "TILE must be at least 1");
static_assert(SHARED_BYTES >= 0 && SHARED_BYTES <= CARD_SHARED_BYTES, "this card has less shared memory");

extern "C" __global__ void attention_custom_settings(Matrix<int> settings) {
  await_inputs();
  settings[0] = THREADS, settings[1] = TILE, settings[2] = SHARED_BYTES;
}

template <class Work>
__forceinline__ void with_custom_tile(const Layout& layout, int tiles, Work work) {
  int sequence = blockIdx.x / tiles / layout.heads;
  if (sequence >= layout.queries.count()) return;
  work(Head(layout, sequence, blockIdx.x / tiles % layout.heads), int(blockIdx.x % tiles * TILE));
}

extern "C" __global__ void __launch_bounds__(THREADS)
    attention_custom_forward(Forward a, int tiles MAPS_PARAMETER) {
  await_inputs();
  clear_rows_from(a.layout.queries.first_filler(), a.out);
  with_custom_tile(a.layout, tiles, [&](const Head& head, int first) {
    if (first < head.queries.length) forward(a, head, first MAPS_ARGUMENT);
  });
}

#if HAS_BACKWARD
extern "C" __global__ void __launch_bounds__(THREADS)
    attention_custom_backward(Backward a, int tiles MAPS_PARAMETER) {
  await_inputs();
  clear_rows_from(a.layout.queries.first_filler(), a.gradients.q);
  clear_rows_from(a.layout.keys.first_filler(), a.gradients.k);
  clear_rows_from(a.layout.keys.first_filler(), a.gradients.v);
  with_custom_tile(a.layout, tiles, [&](const Head& head, int first) {
    if (first < max(head.queries.length, head.keys.length)) backward(a, head, first MAPS_ARGUMENT);
  });
}
#endif

#if HAS_STEP
// One block for each row and head. The cache is extended here, so that their step only reads it.
extern "C" __global__ void __launch_bounds__(THREADS) attention_custom_step(StepArguments a) {
  await_inputs();
  int row = blockIdx.x, head = blockIdx.y, now = a.cache.positions[row];
  SlotLog log(a.cache, row / a.cache.beam());
  Past past = {a, log, row, head, int(gridDim.y), log.prompt + now};
  if (now < 0) {
    for (int c = threadIdx.x; c < VALUE_SIZE; c += THREADS) past.out()[c] = 0.f;
    return;
  }
  // With pages, a row may see what another row of its slot adds now.
  int first = ATTENTION_PAGED ? log.slot * log.beam : row;
  log.append(a.in, head / HEADS_PER_KEY, first, ATTENTION_PAGED ? log.beam : 1);
  step(past);
}
#endif
