// A linear layer's forward product or input gradient in bf16, with its whole epilogue. With
// READS_OTHER, a second matrix of the output's shape arrives in shared memory while the product
// runs: the old output to add, or the activations whose ReLU the gradient goes through. Each warp
// sends its 16 rows out through the copy engine, and goes on to its next job at once.
#include "product_pipeline.cuh"

constexpr int PANELS = COLUMNS / PANEL, STAGED = READS_OTHER ? PANELS : 2;

struct Shared {
  Pipeline<false, INPUT_GRADIENT> tiles;
  Tile<ROWS, PANEL> staged[STAGED];
  Ring<STAGES> ring;
  Barrier other_arrived[MULTIPLYING_WARPS];
};

struct Problem {
  TensorMap a, b, out, other;
  int rows, columns, depth;
  Matrix<bf16> bias;
  int relu, other_is_mask;
};

__forceinline__ void load_other(Shared& shared, const Problem& p, int warp, int row, int column) {
  await_stores();
  __syncwarp();
  if (is_elected()) {
    Barrier& arrived = shared.other_arrived[warp];
    arrived.arrive_expecting(ROWS_PER_WARP * COLUMNS * sizeof(bf16));
    UNROLLED for (int i = 0; i < PANELS; i++) {
      load_box(shared.staged[i].panels[0] + 128 * ROWS_PER_WARP * warp, p.other,
               Box(row, column + PANEL * i, p.rows), arrived);
    }
  }
  __syncwarp();
}

__forceinline__ void multiply(Shared& shared, const Problem& p, int warp) {
  Steps steps{shared.ring};
  int others = 0, first = ROWS_PER_WARP * warp;
  for (int job = first_job(); job < Corner::jobs(p.rows, p.columns); job += job_step()) {
    Corner at(job, p.rows, p.columns);
    int row = at.row + first;
    uint32_t bias[COLUMNS / 8] = {};
    if (!INPUT_GRADIENT && p.bias) {
      UNROLLED for (int i = 0; i < COLUMNS / 8; i++) {
        int column = at.column + 8 * i + lane_column();
        if (column < p.columns) bias[i] = *reinterpret_cast<const uint32_t*>(&p.bias[column]);
      }
    }
    // By its second step, the last job's stores have left the staging tiles.
    int other_step = p.depth > DEPTH ? 1 : 0;
    Sums<COLUMNS> sums;
    steps.multiply(shared.tiles, sums, warp / 4, p.depth, [&](int step) {
      if (READS_OTHER && step == other_step && row < p.rows) {
        load_other(shared, p, warp, row, at.column);
      }
    });
    if (row >= p.rows) continue;

    if (READS_OTHER) shared.other_arrived[warp].await(others++ % 2);
    UNROLLED for (int panel = 0; panel < PANELS; panel++) {
      auto& staged = shared.staged[panel % STAGED];
      Packed<PANEL> values;
      if (READS_OTHER) {
        staged.read(first, values);
      } else {
        asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(STAGED - 1) : "memory");
      }
      UNROLLED for (int i = 0; i < Packed<PANEL>::HELD; i++) {
        float x = sums.x[panel * PANEL / 2 + 2 * i], y = sums.x[panel * PANEL / 2 + 2 * i + 1];
        if (READS_OTHER) {
          float u = first_bf16(values.pairs[i]), v = second_bf16(values.pairs[i]);
          x = !p.other_is_mask ? x + u : u > 0.f ? x : 0.f;
          y = !p.other_is_mask ? y + v : v > 0.f ? y : 0.f;
        }
        if (!INPUT_GRADIENT) {
          uint32_t pair = bias[panel * PANEL / 8 + i / 2];
          x += first_bf16(pair), y += second_bf16(pair);
          if (p.relu) x = x < 0.f ? 0.f : x, y = y < 0.f ? 0.f : y;
        }
        values.pairs[i] = pack_bf16(x, y);
      }
      staged.store(first, values, p.out, row, at.column + PANEL * panel, p.rows);
    }
  }
  await_stores();
}

PRODUCT product_hopper(const __grid_constant__ Problem p) {
  Shared& shared = shared_as<Shared>();
  int warp = warp_index();
  if (threadIdx.x == 0) {
    prefetch(p.a), prefetch(p.b), prefetch(p.out);
    for (Barrier& barrier : shared.other_arrived) barrier.init(1);
    shared.ring.init(CLUSTER * MULTIPLYING_WARPS);
  }
  sync_cluster();
  await_inputs();
  if (warp < MULTIPLYING_WARPS) {
    raise_registers_to<224>();
    multiply(shared, p, warp);
  } else {
    lower_registers_to<56>();
    if (warp == LOADING_WARP && is_elected()) {
      Steps steps{shared.ring};
      for (int job = first_job(); job < Corner::jobs(p.rows, p.columns); job += job_step()) {
        steps.load(shared.tiles, p.a, p.b, Corner(job, p.rows, p.columns), p.rows, p.columns, p.depth);
      }
    }
  }
  if (CLUSTER > 1) sync_cluster();  // Another block may still be writing to this one's barriers.
}
