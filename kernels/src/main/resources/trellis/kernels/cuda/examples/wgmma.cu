// A plain forward pass on the copy engine and the wgmma of sm_90, for heads of 64 or 128. It waits
// for each copy and each product in turn; hopper_forward.cu shows how to overlap them.
#include "hopper.cuh"
using namespace hopper;

constexpr int THREADS = GROUP_THREADS, TILE = GROUP_ROWS;

struct Shared {
  Tile<TILE, HEAD_SIZE> q, k, v;
  Barrier filled;
};
#define SHARED_BYTES sizeof(Shared)

void forward(const Forward& a, const Head& head, int first, const Maps& maps) {
  Shared& shared = shared_as<Shared>();
  if (threadIdx.x == 0) shared.filled.init(1), publish_shared();
  int query_end = head.queries.start + head.queries.length;
  int key_end = head.keys.start + head.keys.length;
  int column = head.index * HEAD_SIZE, key_column = head.key_index() * HEAD_SIZE;
  int mine = warp_index() * ROWS_PER_WARP;
  auto keys_of = [&](int i) {
    return a.layout.causal ? min(head.keys.length, i + 1) : head.keys.length;
  };

  Sums<HEAD_SIZE> out = {};
  float top[2] = {-3e38f, -3e38f}, sum[2] = {};  // A lane has parts of two rows.
  for (int from = 0; from < keys_of(first + TILE - 1); from += TILE) {
    __syncthreads();
    if (threadIdx.x == 0) {
      // Rows past the sequence's end arrive as zeros.
      shared.filled.arrive_expecting((from == 0 ? 3 : 2) * sizeof(shared.q));
      if (from == 0) {
        shared.q.load(maps.q, head.queries.start + first, column, query_end, shared.filled);
      }
      shared.k.load(maps.k, head.keys.start + from, key_column, key_end, shared.filled);
      shared.v.load(maps.v, head.keys.start + from, key_column, key_end, shared.filled);
    }
    __syncwarp();
    shared.filled.await(from / TILE % 2);

    Sums<TILE> s;
    start_dots(s, shared.q, 0, shared.k);
    await_products<0>(s);
    float raised[2] = {top[0], top[1]}, kept[2];
    UNROLLED for (int i = 0; i < s.HELD; i++) {
      int query = first + mine + lane_row(s.half(i)), key = from + lane_column() + s.column(i);
      s.x[i] = key < keys_of(query) ? s.x[i] * (SCALE * LOG2_E) : -INFINITY;
      raised[s.half(i)] = fmaxf(raised[s.half(i)], s.x[i]);
    }
    UNROLLED for (int h = 0; h < 2; h++) {
      raised[h] = warp_max<4>(raised[h]);
      kept[h] = fast_exp2(top[h] - raised[h]);
      top[h] = raised[h], sum[h] *= kept[h];
    }
    UNROLLED for (int i = 0; i < s.HELD; i++) {
      s.x[i] = fast_exp2(s.x[i] - top[s.half(i)]);
      sum[s.half(i)] += s.x[i];
    }
    out.scale(kept[0], kept[1]);
    Packed<TILE> weights;
    weights.round(s);
    start_weighted(out, weights, shared.v);
    await_products<0>(out);
  }

  UNROLLED for (int h = 0; h < 2; h++) sum[h] = warp_sum<4>(sum[h]);
  out.scale(sum[0] > 0 ? 1 / sum[0] : 0, sum[1] > 0 ? 1 / sum[1] : 0);
  Packed<HEAD_SIZE> rounded;
  rounded.round(out);
  shared.q.store(mine, rounded, maps.out, head.queries.start + first + mine, column, query_end);
  await_stores();
}
