// Lists the routes of attention_route.cuh for one batch, where masks read its data or its lists of
// blocks. A block takes one tile, of PARTS parts of PART_ROWS queries or keys. Its warps share out
// the steps, and the first then drops those that see nothing.
//
// The SHARING heads that read one list share a route. Where `visible` ignores the head, the compiler
// asks it once for all of them, so this costs a small share of the attention that follows.
#include "attention_route.cuh"
#include "attention_scores.cuh"

constexpr int ROUTE_WARPS = 8;

// The flags of the pairs of one part with one step.
__forceinline__ uint32_t flags_of(const Layout& layout, const Head& head, int own, int other) {
  constexpr int QUERIES = OWNS_KEYS ? OTHER_ROWS : PART_ROWS, KEYS = OWNS_KEYS ? PART_ROWS : OTHER_ROWS;
  int first_query = OWNS_KEYS ? other : own, first_key = OWNS_KEYS ? own : other;
  if (scoring::hides(layout, first_query + head.offset, QUERIES, first_key, KEYS)) return 0;
  int queries_end = min(first_query + QUERIES, head.queries.length);
  int keys_end = min(first_key + KEYS, head.keys.length);
  bool some = false, all = true;
  for (int i = first_query + threadIdx.x % 32; i < queries_end; i += 32) {
    for (int from = first_key, to; from < keys_end; from = to) {
      constexpr int SIZE = ATTENTION_BLOCK_SIZE;
      to = scoring::HAS_LISTS ? min(keys_end, (from / SIZE + 1) * SIZE) : keys_end;
      Pair at = pair_at(layout, head, i, from);
      bool is_listed = scoring::is_listed(at);
      all &= is_listed, some |= is_listed && !HAS_VISIBLE;
#if HAS_VISIBLE
#pragma unroll 4
      for (; is_listed && at.key < min(to, at.seen); at.key++) {
        UNROLLED for (int n = 0; n < SHARING; n++) {
          at.head = head.index + n;
          bool is_seen = visible(at);
          some |= is_seen, all &= is_seen;
        }
      }
#endif
    }
  }
  some = __any_sync(ALL_LANES, some), all = __all_sync(ALL_LANES, all);
  return some * SEES_SOME | (some && all) * SEES_ALL;
}

extern "C" __global__ void __launch_bounds__(32 * ROUTE_WARPS)
    attention_batch_routes(Layout layout, Matrix<uint32_t> routes) {
  await_inputs();
  int tiles = routes.rows / (layout.queries.count() * ROUTES_PER_SEQUENCE);
  int owner = blockIdx.x / tiles, first = blockIdx.x % tiles * PARTS * PART_ROWS;
  Head head(layout, owner / ROUTES_PER_SEQUENCE, owner % ROUTES_PER_SEQUENCE * SHARING);
  if (first >= (OWNS_KEYS ? head.keys : head.queries).length) return;
  int steps = ((OWNS_KEYS ? head.queries : head.keys).length + OTHER_ROWS - 1) / OTHER_ROWS;
  uint32_t* route = routes.row(blockIdx.x);
  int lane = threadIdx.x % 32;
  for (int step = threadIdx.x / 32; step < steps; step += ROUTE_WARPS) {
    uint32_t flags = 0;
#pragma unroll 1
    for (int part = 0; part < PARTS; part++) {
      flags |= flags_of(layout, head, first + part * PART_ROWS, step * OTHER_ROWS) << 2 * part;
    }
    if (lane == 0) route[step] = flags;
  }
  __syncthreads();
  if (threadIdx.x >= 32) return;
  int count = 0;
  for (int step = lane; step - lane < steps; step += 32) {
    uint32_t flags = step < steps ? route[step] : 0, taken = __ballot_sync(ALL_LANES, flags != 0);
    __syncwarp();
    if (flags != 0) route[count + __popc(taken & ((1u << lane) - 1))] = step << 16 | flags;
    count += __popc(taken);
  }
  __syncwarp();
  if (lane == 0) route[count] = END_OF_ROUTE;
}
