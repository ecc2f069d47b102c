// y = x weights^T for a few rows, with weights of 16, 8 or 4 bits, and the formulas around it: a norm
// before, and RoPE or a gated activation after. Its time goes to reading the weights, so each lane
// keeps BATCH loads of each of two rows in flight, the first of them while earlier kernels still run.
//
// A block computes x into shared memory. Then SLICES warps share the depth of a tile: eight outputs,
// and the eight that lie DISTANCE further on, which the formulas after the product pair them with.
#include "streamed_formulas.cuh"

constexpr int TILES = WARPS / SLICES, HALVES = (ROWS + 7) / 8;

struct Product {
  Matrix<bf16> x;
  Weights weights;
  Matrix<ELEMENT> bias;
  int relu;
  Matrix<ELEMENT> y;
  int accumulate;
};

__forceinline__ int first_output(int tile, int side) {
  constexpr int OF_PAIRING = DISTANCE / 8;
  return tile / OF_PAIRING * 2 * DISTANCE + tile % OF_PAIRING * 8 + side * DISTANCE;
}

__forceinline__ int first_unit(int pass) { return (warp() % SLICES * PASSES + pass) * BATCH; }

// A lane's chunk of one row of weights.
struct Chunk {
  uint32_t words[4];
  uint16_t scale;

  __forceinline__ Vector<bf16> vector(int v) const {
    Vector<bf16> x;
    EACH(n, 4) {
      x.pairs[n] = BITS == 16 ? words[n]
                              : fma_bf16x2(centred_pair(words + v * PLANES, n), scale * 0x10001u, 0x80008000u);
    }
    return x;
  }
};

// Where a lane's chunks of one pass over one tile lie. Past the depth or the outputs, they are zeros.
struct Stream {
  const uint4* codes[2];
  const bf16* scales[2];
  int chunks[2];

  __forceinline__ Stream(const Product& p, int turn, int pass) {
    int chunk = 4 * first_unit(pass) + threadIdx.x % 4;
    EACH(side, 2) {
      int output = first_output(turn * TILES + warp() / SLICES, side) + quad();
      chunks[side] = output < p.y.columns ? DEPTH / CHUNK - chunk : 0;
      codes[side] = reinterpret_cast<const uint4*>(p.weights.codes.row(output)) + chunk;
      scales[side] = p.weights.scales.row(output) + chunk * CHUNK / GROUP;
    }
  }

  // These are plain loads, since ptxas moves read-only ones (ld.global.nc) down past the wait.
  __forceinline__ void fetch(int unit, Chunk (&to)[2]) const {
    EACH(side, 2) {
      uint4 words = {};
      uint16_t scale = 0;
      if (4 * unit < chunks[side]) {
        words = codes[side][4 * unit];
        if (BITS < 16) scale = scales[side][4 * unit * CHUNK / GROUP].bits;
      }
      to[side] = {{words.x, words.y, words.z, words.w}, scale};
    }
  }
};

__forceinline__ void make_x(const Product& p, const Formulas& formulas) {
  int own = threadIdx.x / TEAM, row = blockIdx.y * ROWS + own;
  bool exists = own < ROWS && row < p.x.rows;
  Cursor at{{DEPTH}, exists ? row : 0, 0, int(threadIdx.x % TEAM) * VECTOR, exists ? DEPTH : 0,
            p.x.data, &p.weights, own};
  for (int v = (exists ? DEPTH / VECTOR : 0) + threadIdx.x % TEAM; own < ROWS && v < PADDED_VECTORS; v += TEAM) {
    staged_vector(own, v) = {};
  }
  await_predecessor();
  if (HAS_BEFORE) {
    before(at, formulas);
  } else {
#pragma unroll 4
    for (int c = at.first; c < at.end; c += TEAM * VECTOR) stage(p.weights, own, c, load(&p.x(row, c)));
  }
  __syncthreads();
}

// A thread sums one vector of y, and its neighbour the other side's. Formulas read both back.
__forceinline__ void finish(const Product& p, const Formulas& formulas, int turn,
                            const Floats (&partial)[WARPS][ROWS][2]) {
  int side = threadIdx.x % 2, own = threadIdx.x / 2 % ROWS, tile = threadIdx.x / (2 * ROWS);
  int row = blockIdx.y * ROWS + own, column = first_output(turn * TILES + tile, side);
  bool exists = tile < TILES && row < p.y.rows && column < p.y.columns;
  if (exists) {
    Vector<ELEMENT> bias = {}, old = {};
    if (p.bias) bias = load(&p.bias[column]);
    if (p.accumulate) old = load(&p.y(row, column));
    Floats sums = vector_of([&](int j) { return bias[j] + old[j]; });
#pragma unroll 2
    for (int s = 0; s < SLICES; s++) EACH_ELEMENT(j) sums[j] += partial[tile * SLICES + s][own][side][j];
    store(&p.y(row, column), vector_of([&](int j) { return p.relu && sums[j] < 0 ? 0.f : sums[j]; }));
  }
  __syncwarp();
  if (exists) after(row, column, formulas);
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    streamed_product(const __grid_constant__ Product p, const __grid_constant__ Formulas formulas, int turns) {
  // Two, so that a turn needs only one barrier.
  __shared__ Floats partial[2][WARPS][ROWS][2];
  admit_successor();  // The next kernel may be launched even before this one has its inputs.
  Chunk held[BATCH][2];
  Stream first(p, blockIdx.x, 0);
  EACH(u, BATCH) first.fetch(u, held[u]);
  prefetch(p.weights.column_scales);
  prefetch_parameters(formulas);
  make_x(p, formulas);

#pragma unroll 1
  for (int turn = blockIdx.x, parity = 0; turn < turns; turn += gridDim.x, parity ^= 1) {
    float sums[HALVES][4] = {};
#pragma unroll 1
    for (int pass = 0; pass < PASSES; pass++) {
      Stream next(p, pass + 1 < PASSES ? turn : turn + gridDim.x, (pass + 1) % PASSES);
      const Vector<bf16>* x = staged + first_unit(pass) * UNIT_VECTORS + threadIdx.x % 4;
      EACH(u, BATCH) {
        EACH(v, CHUNK_VECTORS) {
          Vector<bf16> upper = held[u][0].vector(v), lower = held[u][1].vector(v);
          EACH(h, HALVES) {
            int row = min(8 * h + quad(), ROWS - 1);
            Vector<bf16> right = load(reinterpret_cast<const bf16*>(x + row * STAGED_STRIDE + u * UNIT_VECTORS + 4 * v));
            multiply(sums[h], upper, lower, right);
          }
        }
        next.fetch(u, held[u]);
      }
    }
    EACH(h, HALVES) EACH(i, 4) {
      int row = 8 * h + threadIdx.x % 4 * 2 + i % 2;
      if (row < ROWS) partial[parity][warp()][row][i / 2][quad()] = sums[h][i];
    }
    __syncthreads();
    finish(p, formulas, turn, partial[parity]);
  }
}
