// Rows of one head in shared memory, and a warp's products of them on the tensor cores.
// A team of WARPS warps works on one head.
#pragma once
#include "attention.cuh"

constexpr int TEAM = 32 * WARPS;
__forceinline__ uint32_t lane() { return threadIdx.x % 32; }
__forceinline__ uint32_t team_thread() { return threadIdx.x % TEAM; }

// Starts a copy from global to shared memory that bypasses the registers, or writes zeros.
template <int BYTES>
__forceinline__ void fetch_bytes(uint32_t to, const void* from, bool exists) {
  int size = exists ? BYTES : 0;
  if (BYTES == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(size));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(size));
  }
}

__forceinline__ void await_fetches() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

// 16 x 16 elements, spread over a warp as mma.sync wants an operand.
struct Fragment {
  uint32_t x[4];
};

// The tensor cores take 16 columns at a time, so zeros fill up a head of 8, 24, 40...
constexpr int in_fragments(int columns) { return (columns + 15) / 16 * 16; }

// Eight rows must put the same 16-byte chunk in different banks. Where rows are whole multiples of
// the banks' 128 bytes, each row permutes its chunks; other rows are padded.
struct Tile {
  static constexpr int CHUNKS = in_fragments(HEAD_SIZE) / VECTOR;
  static constexpr bool SWIZZLED = CHUNKS % 8 == 0;
  static constexpr int PITCH = 16 * (SWIZZLED ? CHUNKS : CHUNKS + 1);
  uint32_t address;

  // The rows from a multiple of 8.
  __forceinline__ Tile from(int row) const { return {address + row * PITCH}; }

  // Starts to copy ROWS rows of COLUMNS, with zeros in place of those from `live` on.
  template <int ROWS, int COLUMNS = HEAD_SIZE>
  __forceinline__ void fetch(const bf16* first, int stride, int live) const {
    constexpr int ACROSS = SWIZZLED ? 8 : CHUNKS % 4 == 0 ? 4 : 2, DOWN = TEAM / ACROSS;
    int row = team_thread() / ACROSS, chunk = team_thread() % ACROSS;
    const bf16* source = first + row * stride + chunk * VECTOR;
    UNROLLED for (int r = 0; r < ROWS; r += DOWN, source += DOWN * stride) {
      if (ROWS % DOWN != 0 && row + r >= ROWS) break;
      uint32_t target = address + offset(row + r % 8, chunk) + r / 8 * 8 * PITCH;
      UNROLLED for (int c = 0; c < in_fragments(COLUMNS) / VECTOR; c += ACROSS) {
        bool has_columns = (c + ACROSS) * VECTOR <= COLUMNS || (c + chunk) * VECTOR < COLUMNS;
        fetch_bytes<16>(target + 16 * c, source + c * VECTOR, row < live - r && has_columns);
      }
    }
  }

  // The 16 x 16 elements from (row, column): as they are, on the left of a product; transposed, on
  // its right; and as they are, on its right.
  __forceinline__ Fragment left(int row, int column) const {
    return load<false>(offset(lane() % 16, lane() / 16), row, column);
  }
  __forceinline__ Fragment right_transposed(int row, int column) const {
    return load<false>(offset(lane() % 8 + lane() / 16 * 8, lane() / 8 % 2), row, column);
  }
  __forceinline__ Fragment right(int row, int column) const {
    return load<true>(offset(lane() % 16, lane() / 16), row, column);
  }

 private:
  static __forceinline__ uint32_t offset(uint32_t row, uint32_t chunk) {
    return row * PITCH + 16 * (SWIZZLED ? chunk ^ row % 8 : chunk);
  }

  template <bool TRANS>
  __forceinline__ Fragment load(uint32_t in_corner, int row, int column) const {
    uint32_t permuted = SWIZZLED ? 2 * column % 128 : 0;
    uint32_t at = address + (in_corner ^ permuted) + (row * PITCH + 2 * column - permuted);
    Fragment f;
    if (TRANS) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(f.x[0]), "=r"(f.x[1]), "=r"(f.x[2]), "=r"(f.x[3])
                   : "r"(at));
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(f.x[0]), "=r"(f.x[1]), "=r"(f.x[2]), "=r"(f.x[3])
                   : "r"(at));
    }
    return f;
  }
};

// ROWS x COLUMNS floats in a warp's registers. Four neighbouring lanes share every eighth row, each
// with two columns in eight. (r, c) counts the rows and the columns that this lane holds.
template <int ROWS, int COLUMNS>
struct Sums {
  static constexpr int HELD_ROWS = ROWS / 8, HELD_COLUMNS = COLUMNS / 4;
  float x[HELD_ROWS][HELD_COLUMNS] = {};

  static __forceinline__ int row(int r) { return 8 * r + lane() / 4; }
  static __forceinline__ int column(int c) { return c / 2 * 8 + c % 2 + lane() % 4 * 2; }

  template <class F>
  static __forceinline__ void each(F f) {
    UNROLLED for (int r = 0; r < HELD_ROWS; r++) {
      UNROLLED for (int c = 0; c < HELD_COLUMNS; c++) f(r, c);
    }
  }

  __forceinline__ void scale_row(int r, float factor) {
    UNROLLED for (int c = 0; c < HELD_COLUMNS; c++) x[r][c] *= factor;
  }

  // Over the columns that this lane holds.
  __forceinline__ float row_max(int r) const {
    float largest = x[r][0];
    UNROLLED for (int c = 1; c < HELD_COLUMNS; c++) largest = fmaxf(largest, x[r][c]);
    return largest;
  }

  // Adds the dot product of each row of a with each row of b.
  template <int DEPTH = HEAD_SIZE>
  __forceinline__ void add_dots(Tile a, Tile b) {
    UNROLLED for (int k = 0; k < DEPTH; k += 16) {
      add([&](int i) { return a.left(i, k); }, [&](int j) { return b.right_transposed(j, k); });
    }
  }

  // Adds weighted sums of b's rows. Sums lie in registers just as a left operand does.
  template <int DEPTH>
  __forceinline__ void add_weighted(const Sums<ROWS, DEPTH>& weights, Tile b) {
    UNROLLED for (int k = 0; k < DEPTH; k += 16) {
      add([&](int i) { return weights.fragment(i, k); }, [&](int j) { return b.right(k, j); });
    }
  }

  __forceinline__ Fragment fragment(int row, int column) const {
    int r = row / 8, c = column / 4;
    return {{pair(r, c), pair(r + 1, c), pair(r, c + 2), pair(r + 1, c + 2)}};
  }

  // Writes WIDTH columns of the rows before `live`. Four lanes trade pairs, so that each has 16
  // bytes in a row.
  template <int WIDTH = COLUMNS>
  __forceinline__ void write(bf16* first, int stride, int live, float factor = 1) {
    constexpr int ACROSS = COLUMNS % 32 == 0 ? 4 : 2;
    int t = lane() % 4;
    UNROLLED for (int r = 0; r < HELD_ROWS; r++) scale_row(r, factor);
    UNROLLED for (int r = 0; r < HELD_ROWS; r += 4 / ACROSS) {
      int mine = row(r + t / ACROSS);
      bf16* to = first + mine * stride + t % ACROSS * VECTOR;
      UNROLLED for (int c = 0; c < HELD_COLUMNS; c += 2 * ACROSS) {
        uint32_t p[4];
        UNROLLED for (int i = 0; i < 4; i++) p[i] = pair(r + i / ACROSS, c + i % ACROSS * 2);
        trade(p[0], p[1], 1), trade(p[2], p[3], 1), trade(p[0], p[2], 2), trade(p[1], p[3], 2);
        bool has_columns = WIDTH == COLUMNS || t % ACROSS * VECTOR + 4 * c < WIDTH;
        if (mine < live && has_columns) *reinterpret_cast<uint4*>(to + 4 * c) = {p[0], p[1], p[2], p[3]};
      }
    }
  }

 private:
  __forceinline__ uint32_t pair(int r, int c) const { return pack_bf16(x[r][c], x[r][c + 1]); }

  static __forceinline__ void trade(uint32_t& low, uint32_t& high, int distance) {
    bool is_upper = lane() & distance;
    uint32_t received = __shfl_xor_sync(ALL_LANES, is_upper ? low : high, distance);
    low = is_upper ? received : low;
    high = is_upper ? high : received;
  }

  template <class Left, class Right>
  __forceinline__ void add(Left left, Right right) {
    Fragment a[ROWS / 16];
    UNROLLED for (int i = 0; i < ROWS / 16; i++) a[i] = left(16 * i);
    UNROLLED for (int j = 0; j < COLUMNS / 16; j++) {
      Fragment b = right(16 * j);
      UNROLLED for (int i = 0; i < ROWS / 16; i++) {
        mma(2 * i, 4 * j, a[i], b.x[0], b.x[1]);
        mma(2 * i, 4 * j + 2, a[i], b.x[2], b.x[3]);
      }
    }
  }

  __forceinline__ void mma(int r, int c, const Fragment& a, uint32_t b0, uint32_t b1) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(x[r][c]), "+f"(x[r][c + 1]), "+f"(x[r + 1][c]), "+f"(x[r + 1][c + 1])
        : "r"(a.x[0]), "r"(a.x[1]), "r"(a.x[2]), "r"(a.x[3]), "r"(b0), "r"(b1));
  }
};
