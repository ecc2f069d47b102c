// What the keys' pass adds when it also finds the queries' gradients. Both warpgroups leave a step's
// scores' gradients in shared memory. Each then multiplies all of those with its half of the keys'
// columns, and has the copy engine add the result to the sums of hopper_query_sums.cuh.
#pragma once
#include "hopper_jobs.cuh"
#include "hopper_query_sums.cuh"

struct FifthProduct {
  typedef Tile<TILE, GROUP_ROWS> Panel;
  static constexpr int PIECE_BYTES = ROWS_PER_WARP * 128;

  // With two, a warpgroup may write the next step's while the other still multiplies these.
  Panel d_scores[2];
  // Each warp has 16 rows of each panel, for its sums and at last for its keys' gradients.
  OwnTile outgoing;

  __forceinline__ void share(uint32_t step, int warp, const Packed<GROUP_ROWS>& mine) {
    d_scores[step % 2].write(warp * ROWS_PER_WARP, mine);
    publish_shared();
  }

  // Waits for the other warpgroup's share. Start the keys' own products first, to run meanwhile.
  __forceinline__ void start(uint32_t step, int warp, const OwnTile& keys, Sums<GROUP_ROWS>& dq) const {
    asm volatile("bar.sync 1, 256;" ::: "memory");
    start_transposed(dq, d_scores[step % 2], *reinterpret_cast<const Panel*>(keys.panels[warp / 4]));
  }

  // `of_rows` are the factors of this lane's two queries.
  __forceinline__ void add(const Sums<GROUP_ROWS>& dq, int warp, const float (&of_rows)[2],
                           const float* of_columns, int4* tile) {
    of_columns += warp / 4 * GROUP_ROWS + lane_column();
    await_stores();
    __syncwarp();
    UNROLLED for (int n = 0; n < dq.HELD / 4; n++) {
      float2 factors = *reinterpret_cast<const float2*>(of_columns + 8 * n);
      auto units = [&](int i) {
        return __float2int_rn(dq.x[4 * n + i] * (i % 2 ? factors.y : factors.x) * of_rows[i / 2]);
      };
      piece(warp, n / 4)[n % 4 * 32 + lane_index()] = {units(0), units(1), units(2), units(3)};
    }
    publish_shared();
    __syncwarp();
    if (is_elected()) {
      UNROLLED for (int p = 0; p < 2; p++) {
        asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.s32 [%0], [%1], %2;" ::"l"(
                         tile + warp * QuerySums::WARP_QUADS + p * PIECE_BYTES / sizeof(int4)),
                     "r"(shared_address(piece(warp, p))), "n"(PIECE_BYTES)
                     : "memory");
      }
      asm volatile("cp.async.bulk.commit_group;" ::: "memory");
    }
    __syncwarp();
  }

 private:
  __forceinline__ int4* piece(int warp, int panel) {
    return reinterpret_cast<int4*>(outgoing.panels[panel] + warp * PIECE_BYTES);
  }
};
