// Lists the routes of attention_route.cuh. A warp asks `visible` about every pair of one head's
// tile, which has `parts` parts of `part_rows` queries or keys, and writes the steps that see any.
#include "attention_route.cuh"
#include "attention_scores.cuh"

extern "C" __global__ void __launch_bounds__(32)
    attention_routes(Matrix<uint32_t> routes, int heads, int causal, int owns_keys, int parts,
                     int part_rows, int step_rows) {
  await_inputs();
  int tiles = routes.rows / heads, head = blockIdx.x / tiles, count = 0;
  for (int step = 0; step < routes.columns - 1; step++) {
    uint32_t flags = 0;
    for (int part = 0; part < parts; part++) {
      int first = (blockIdx.x % tiles * parts + part) * part_rows;
      bool some = false, all = true;
      for (int other = step * step_rows; other < (step + 1) * step_rows; other++) {
        for (int own = first + threadIdx.x; own < first + part_rows; own += 32) {
          HookTrace trace;
          Pair at = {owns_keys ? other : own, owns_keys ? own : other, head, heads};
          at.trace = &trace;
          bool seen = !(causal && at.key > at.query) && is_visible(at);
          some |= seen || trace.varies, all &= seen && !trace.varies;
        }
      }
      flags |= (__any_sync(ALL_LANES, some) * SEES_SOME | __all_sync(ALL_LANES, all) * SEES_ALL)
               << 2 * part;
    }
    if (flags != 0 && threadIdx.x == 0) routes(blockIdx.x, count++) = step << 16 | flags;
  }
  if (threadIdx.x == 0) routes(blockIdx.x, count) = END_OF_ROUTE;
}
