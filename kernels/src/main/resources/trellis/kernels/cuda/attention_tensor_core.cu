// Attention for long sequences, where the time goes to arithmetic. A block owns 64 or 128 queries
// or keys of one head, so that each row that streams past feeds many tensor-core instructions.
// The backward pass is two launches, each with all the registers to itself: the queries' gradients,
// which saves their deltas, and then the keys' and values'.
#include "attention_passes.cuh"

static_assert(TEAMS == 1, "a block has one head");

// Calls `work` if this block has a tile. Neighbouring blocks share a head, and so find its rows in
// the cache. Under a causal mask the last queries and the first keys take longest, and go first.
template <bool OWNS_KEYS, class Work>
__forceinline__ void with_tile(const Layout& layout, Work work) {
  const Sequences& owned = OWNS_KEYS ? layout.keys : layout.queries;
  uint32_t tiles = max(1, (owned.max_length + TILE - 1) / TILE);
  constexpr int SHARING = OWNS_KEYS ? HEADS_PER_KEY : 1;
  int heads = layout.heads / SHARING;
  int tile = blockIdx.x % tiles, sequence = blockIdx.x / tiles / heads;
  if (sequence >= owned.count()) return;
  Head head(layout, sequence, blockIdx.x / tiles % heads * SHARING);
  int first = TILE * (OWNS_KEYS ? tile : tiles - 1 - tile);
  if (first < (OWNS_KEYS ? head.keys : head.queries).length) work(head, first);
}

#if !BACKWARD

ATTENTION_KERNEL attention_tensor_core_forward(Forward a, Matrix<uint32_t> routes) {
  await_inputs();
  clear_rows_from(a.layout.queries.first_filler(), a.out);
  with_tile<false>(a.layout, [&](const Head& head, int first) { attend(a, head, first, routes); });
}

#elif !KEY_PASS

ATTENTION_KERNEL attention_tensor_core_queries(Backward a, Matrix<uint32_t> routes) {
  await_inputs();
  clear_rows_from(a.layout.queries.first_filler(), a.gradients.q);
  with_tile<false>(a.layout, [&](const Head& head, int first) {
    differentiate_queries<true>(a, head, first, routes);
  });
}

#else

ATTENTION_KERNEL attention_tensor_core_keys(Backward a, Matrix<uint32_t> routes) {
  await_inputs();
  clear_rows_from(a.layout.keys.first_filler(), a.gradients.k);
  clear_rows_from(a.layout.keys.first_filler(), a.gradients.v);
  with_tile<true>(a.layout, [&](const Head& head, int first) {
    differentiate_keys<true>(a, head, first, routes);
  });
}

#endif
