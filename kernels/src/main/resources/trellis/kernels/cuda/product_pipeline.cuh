// The main loop of a matrix product on sm_90. A block owns 128 x COLUMNS of the output at a time.
// One warp has the copy engine fill STAGES pairs of tiles, and two warpgroups multiply them. The
// CLUSTER blocks of a cluster own the same columns, so each loads its share of b for all of them:
// the cache could not feed every block a whole b.
#pragma once
#include "hopper.cuh"

using namespace hopper;

constexpr int ROWS = 2 * GROUP_ROWS, COLUMNS = TILE_COLUMNS, DEPTH = 64, PANEL = 64;
constexpr int THREADS = 3 * GROUP_THREADS, MULTIPLYING_WARPS = 8, LOADING_WARP = 8;

#if CLUSTER > 1
#define PRODUCT extern "C" __global__ void __cluster_dims__(CLUSTER, 1, 1) __launch_bounds__(THREADS, 1)
#else
#define PRODUCT extern "C" __global__ void __launch_bounds__(THREADS, 1)
#endif

// Clusters of one block are launched as plain blocks.
__forceinline__ int cluster_rank() { return blockIdx.x % CLUSTER; }
__forceinline__ int first_job() { return blockIdx.x / CLUSTER; }
__forceinline__ int job_step() { return gridDim.x / CLUSTER; }

__forceinline__ void sync_cluster() {
  __syncwarp();
  if constexpr (CLUSTER > 1) {
    asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
  } else {
    __syncthreads();
  }
}

__forceinline__ void load_for_cluster(void* to, const TensorMap& map, Box box, Barrier& barrier) {
  if constexpr (CLUSTER == 1) return load_box(to, map, box, barrier);
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%2, %3, %4, %7}], [%5], %6;" ::"r"(shared_address(to)),
      "l"(&map), "r"(box.x), "r"(box.y), "r"(box.z), "r"(shared_address(&barrier)),
      "h"(uint16_t((1 << CLUSTER) - 1)), "r"(Box::FAR)
      : "memory");
}

// The corner of this block's part of a cluster's job. Jobs go down bands of 2,048 rows, so that
// those that run together share their operands in the cache.
struct Corner {
  int row, column;
  static __forceinline__ int jobs(int rows, int columns) {
    return (rows + CLUSTER * ROWS - 1) / (CLUSTER * ROWS) * ((columns + COLUMNS - 1) / COLUMNS);
  }
  __forceinline__ Corner(int job, int rows, int columns) {
    constexpr int BAND = 2048 / (CLUSTER * ROWS);
    int down = (rows + CLUSTER * ROWS - 1) / (CLUSTER * ROWS);
    int in_band = BAND * ((columns + COLUMNS - 1) / COLUMNS);
    int top = job / in_band * BAND, height = min(BAND, down - top);
    row = ((top + job % in_band % height) * CLUSTER + cluster_rank()) * ROWS;
    column = job % in_band / height * COLUMNS;
  }
};

// An operand is "by depth" if each row of its matrix holds one step of the depth.
template <bool A_BY_DEPTH, bool B_BY_DEPTH>
struct Pipeline {
  typedef Tile<A_BY_DEPTH ? DEPTH : ROWS, A_BY_DEPTH ? ROWS : DEPTH> TileOfA;
  typedef Tile<B_BY_DEPTH ? DEPTH : COLUMNS, B_BY_DEPTH ? COLUMNS : DEPTH> TileOfB;
  TileOfA a[STAGES];
  TileOfB b[STAGES];
};

// The barriers of a pipeline, and one role's count of the steps that have passed through it.
struct Steps {
  Ring<STAGES>& ring;
  uint32_t count = 0;

  // By one thread: loads all of one job.
  template <bool A_BY_DEPTH, bool B_BY_DEPTH>
  __forceinline__ void load(Pipeline<A_BY_DEPTH, B_BY_DEPTH>& tiles, const TensorMap& a,
                            const TensorMap& b, Corner at, int rows, int columns, int depth) {
    constexpr int SHARE = COLUMNS / CLUSTER;
    int first = cluster_rank() * SHARE;
    for (int k = 0; k < depth; k += DEPTH, count++) {
      Barrier& filled = ring.await_room(count);
      auto &to_a = tiles.a[count % STAGES];
      auto &to_b = tiles.b[count % STAGES];
      filled.arrive_expecting(sizeof(to_a) + sizeof(to_b));
      if constexpr (A_BY_DEPTH) {
        to_a.load(a, k, at.row, depth, filled);
      } else {
        to_a.load(a, at.row, k, rows, filled);
      }
      if constexpr (B_BY_DEPTH) {
        UNROLLED for (int c = 0; c < SHARE; c += PANEL) {
          load_for_cluster(to_b.panels[(first + c) / PANEL], b, Box(k, at.column + first + c, depth),
                           filled);
        }
      } else {
        load_for_cluster(to_b.panels[0] + 128 * first, b, Box(at.column + first, k, columns), filled);
      }
    }
  }

  // By a whole warp. Every block of the cluster writes to a stage, so each must hear of it.
  __forceinline__ void release(uint32_t step) {
    if constexpr (CLUSTER == 1) return ring.release(step);
    if (lane_index() < CLUSTER) {
      asm volatile(
          "{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
          " mbarrier.arrive.shared::cluster.b64 _, [there]; }" ::"r"(
              shared_address(&ring.emptied[step % STAGES])),
          "r"(lane_index())
          : "memory");
    }
  }

  // By a warpgroup: computes its 64 rows of one job, and calls meanwhile(step) while each step runs.
  template <bool A_BY_DEPTH, bool B_BY_DEPTH, class F>
  __forceinline__ void multiply(Pipeline<A_BY_DEPTH, B_BY_DEPTH>& tiles, Sums<COLUMNS>& sums,
                                int group, int depth, F meanwhile) {
    for (int step = 0; step * DEPTH < depth; step++, count++) {
      ring.await(count);
      auto& a = tiles.a[count % STAGES];
      auto& b = tiles.b[count % STAGES];
      open_product(sums);
      // In both layouts, the second warpgroup's half of a starts 64 lines of 128 bytes further on.
      UNROLLED for (int k = 0; k < DEPTH; k += 16) {
        wgmma<A_BY_DEPTH, B_BY_DEPTH>(
            sums.x, a.descriptor(GROUP_ROWS * group, A_BY_DEPTH ? k : 0, A_BY_DEPTH ? 0 : k),
            b.descriptor(0, B_BY_DEPTH ? k : 0, B_BY_DEPTH ? 0 : k), step > 0 || k > 0);
      }
      close_product();
      await_products<1>();
      if (step > 0) release(count - 1);
      meanwhile(step);
    }
    await_products<0>(sums);
    release(count - 1);
  }
};
