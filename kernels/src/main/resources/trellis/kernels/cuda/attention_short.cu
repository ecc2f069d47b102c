// Attention for sentences: one launch each way, in which a team of 1 to 4 warps owns a (sentence,
// head). At these lengths the time goes to memory, so a sentence that fits one tile is read once,
// all at the same time, and its gradients need not even the outputs. Small tiles let many teams
// share a multiprocessor, which keeps enough loads in flight. The few longer sentences of a batch
// are cut into tiles for further blocks.
#include "attention_passes.cuh"
#include "attention_slots.cuh"

// Neighbouring blocks take the heads of one slot, whose rows are neighbours in memory.
struct Assignment {
  int slot, head;
  __forceinline__ explicit Assignment(const Layout& layout) {
    uint32_t blocks_per_slot = layout.heads / TEAMS;
    slot = blockIdx.x / blocks_per_slot;
    head = blockIdx.x % blocks_per_slot * TEAMS + team();
  }
};

#if !BACKWARD

ATTENTION_KERNEL attention_short_forward(Forward a) {
  await_inputs();
  const Sequences& queries = a.layout.queries;
  int filler = queries.first_filler();
  Assignment mine(a.layout);
  Slot<TILE> slot;
  if (slot.find(queries, slot.runs(queries, a.out.rows), mine.slot)) {
    Head head(a.layout, slot.sequence, mine.head);
    if (slot.first < head.queries.length) attend(a, head, slot.first);
  }
  clear_rows_from(filler, a.out);
}

#else

static_assert(STEP == TILE, "a whole sentence's queries and keys take turns as the owned side");
static_assert(HEADS_PER_KEY == 1 || (TEAMS == 1 && !ONE_STEP), "shared keys need their own blocks");

// All the gradients of a sentence that fits one tile.
__forceinline__ void differentiate_whole(const Backward& a, const Head& head) {
  BackwardMemory memory;
  Side<TILE> queries = memory.own(), keys = memory.buffer(0);
  queries.fetch_queries(a, head, 0);
  keys.fetch_keys(a.in, head, 0);
  await_fetches();
  int mine = warp_row();
  if (mine < head.queries.length) {
    Scores weights, d;
    Patch<false>{a.layout, head, mine, 0}.differentiate<true>(queries, keys, weights, d);
    Results dq;
    dq.add_weighted(d, keys.first());
    write_rows(dq, a.gradients.q, head.queries, head.index, mine, SCALE);
  } else if (lane() < WARP_ROWS) {
    queries.deltas()[mine + lane()] = 0;
  }
  __syncthreads();
  if (mine < head.keys.length) {
    Scores weights, d;
    Patch<true>{a.layout, head, 0, mine}.differentiate(keys, queries, weights, d);
    ValueResults dv;
    Results dk;
    dv.add_weighted(weights, queries.second());
    write_rows<VALUE_SIZE>(dv, a.gradients.v, head.keys, head.index, mine);
    dk.add_weighted(d, queries.first());
    write_rows(dk, a.gradients.k, head.keys, head.index, mine, SCALE);
  }
}

// Unless every sentence fits, the keys' slots come first and the queries' follow.
__forceinline__ void differentiate(const Backward& a) {
  const Layout& layout = a.layout;
  Assignment mine(layout);
  Slot<TILE> slot;
  int key_runs = slot.runs(layout.keys, a.in.k.rows);
  int key_slots = ONE_STEP ? 0 : key_runs + layout.keys.count();
  bool owns_keys = !ONE_STEP && mine.slot < key_slots;
  int query_runs = ONE_STEP ? 0 : slot.runs(layout.queries, a.in.q.rows);
  if (owns_keys ? !slot.find(layout.keys, key_runs, mine.slot)
                : !slot.find(layout.queries, query_runs, mine.slot - key_slots)) {
    return;
  }
  Head head(layout, slot.sequence, mine.head);
  int longer = max(head.queries.length, head.keys.length);
  if (ONE_STEP || (HEADS_PER_KEY == 1 && longer <= TILE)) {
    if (!owns_keys && slot.first == 0 && longer > 0) differentiate_whole(a, head);
  } else if (owns_keys) {
    if (head.owns_keys() && slot.first < head.keys.length) {
      differentiate_keys<false>(a, head, slot.first);
    }
  } else if (slot.first < head.queries.length) {
    differentiate_queries<false>(a, head, slot.first);
  }
}

ATTENTION_KERNEL attention_short_backward(Backward a) {
  await_inputs();
  int query_filler = a.layout.queries.first_filler(), key_filler = a.layout.keys.first_filler();
  differentiate(a);
  clear_rows_from(query_filler, a.gradients.q);
  clear_rows_from(key_filler, a.gradients.k);
  clear_rows_from(key_filler, a.gradients.v);
}

#endif
