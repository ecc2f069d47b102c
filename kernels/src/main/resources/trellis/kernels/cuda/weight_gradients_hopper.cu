// The gradients of several layers' weights and biases in one launch. One layer's is too few tiles
// for the card, so a library splits its depth and adds the parts up; together they fill the card as
// they are. Two spare warps sum the tiles of dy as they pass, which gives the bias's gradient.
#include "product_pipeline.cuh"
#include "vector.cuh"

constexpr int SUMMING_WARPS = ROWS / PANEL;

struct Shared {
  Pipeline<true, true> tiles;
  Ring<STAGES> ring;
};

struct Member {
  TensorMap dy, x;
  Matrix<float> d_weights, d_bias;
  int depth, accumulate, end_job;
};

struct Members {
  Member of[MAX_MEMBERS];
};

// Calls f(member, corner) for each of this block's jobs.
template <class F>
__forceinline__ void each_job(const Members& members, int jobs, F f) {
  int m = 0, start = 0;
  for (int job = first_job(); job < jobs; job += job_step()) {
    while (job >= members.of[m].end_job) start = members.of[m++].end_job;
    const Member& member = members.of[m];
    f(member, Corner(job - start, member.d_weights.rows, member.d_weights.columns));
  }
}

__forceinline__ void store_sums(const Sums<COLUMNS>& sums, const Member& m, int top, int left) {
  constexpr int AT_ONCE = 8;
  UNROLLED for (int half = 0; half < 2; half++) {
    int row = top + lane_row(half), room = m.d_weights.columns - left;
    if (row >= m.d_weights.rows) continue;
    float2* to = reinterpret_cast<float2*>(&m.d_weights(row, left + lane_column()));
    UNROLLED for (int first = 0; first < COLUMNS / 8; first += AT_ONCE) {
      float2 old[AT_ONCE] = {};
      UNROLLED for (int i = first; i < first + AT_ONCE; i++) {
        if (m.accumulate && 8 * i < room) old[i - first] = to[4 * i];
      }
      UNROLLED for (int i = first; i < first + AT_ONCE; i++) {
        const float* x = sums.x + 4 * i + 2 * half;
        if (8 * i < room) to[4 * i] = make_float2(old[i - first].x + x[0], old[i - first].y + x[1]);
      }
    }
  }
}

// A warp owns one panel of dy. Where several jobs read the same rows, they share its panels out.
__forceinline__ void sum_panel(Shared& shared, Steps& steps, const Member& m, Corner at, int panel) {
  int across = (m.d_weights.columns + COLUMNS - 1) / COLUMNS, lane = lane_index();
  bool is_mine = m.d_bias && panel % across == at.column / COLUMNS;
  Floats sum = {};
  for (int k = 0; k < m.depth; k += DEPTH, steps.count++) {
    shared.ring.await(steps.count);
    const char* lines = shared.tiles.a[steps.count % STAGES].panels[panel];
    if (is_mine) {
#pragma unroll 4
      for (int line = lane / 8; line < DEPTH; line += 4) {
        auto x = load(reinterpret_cast<const bf16*>(lines + 128 * line + 16 * (lane % 8 ^ line % 8)));
        EACH_ELEMENT(j) sum[j] += x[j];
      }
    }
    __syncwarp();
    steps.release(steps.count);
  }
  if (!is_mine) return;
  EACH_ELEMENT(j) {
    sum[j] += __shfl_xor_sync(ALL_LANES, sum[j], 8);
    sum[j] += __shfl_xor_sync(ALL_LANES, sum[j], 16);
  }
  int column = at.row + PANEL * panel + VECTOR * lane;
  if (lane < 8 && column < m.d_bias.columns) {
    Floats old = m.accumulate ? load(&m.d_bias[column]) : Floats{};
    store(&m.d_bias[column], vector_of([&](int j) { return old[j] + sum[j]; }));
  }
}

PRODUCT weight_gradients_hopper(const __grid_constant__ Members members, int jobs) {
  Shared& shared = shared_as<Shared>();
  int warp = warp_index();
  if (threadIdx.x == 0) shared.ring.init(CLUSTER * (MULTIPLYING_WARPS + SUMMING_WARPS));
  sync_cluster();
  await_inputs();
  Steps steps{shared.ring};
  if (warp < MULTIPLYING_WARPS) {
    raise_registers_to<216>();
    each_job(members, jobs, [&](const Member& m, Corner at) {
      Sums<COLUMNS> sums;
      steps.multiply(shared.tiles, sums, warp / 4, m.depth, [](int) {});
      store_sums(sums, m, at.row + ROWS_PER_WARP * warp, at.column);
    });
  } else {
    lower_registers_to<72>();
    if (warp == LOADING_WARP) {
      if (is_elected()) {
        each_job(members, jobs, [&](const Member& m, Corner at) {
          steps.load(shared.tiles, m.dy, m.x, at, m.d_weights.rows, m.d_weights.columns, m.depth);
        });
      }
    } else if (warp <= LOADING_WARP + SUMMING_WARPS) {
      each_job(members, jobs, [&](const Member& m, Corner at) {
        sum_panel(shared, steps, m, at, warp - LOADING_WARP - 1);
      });
    }
  }
  if (CLUSTER > 1) sync_cluster();  // Another block may still be writing to this one's barriers.
}
