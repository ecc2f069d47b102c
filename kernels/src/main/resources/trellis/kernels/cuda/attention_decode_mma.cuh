// A warp's share of decoding, on the tensor cores. Keys and values go from global memory straight
// into the registers that mma.sync reads, so warps never wait for each other. That works because a
// product may take its columns in any order: each lane loads whole vectors, and the queries and the
// outputs follow its order. A product has 16 rows, so with 8 queries its lower half takes other
// columns of the same queries, and no register is wasted.
#pragma once
#include "attention_decode.cuh"

static_assert(ROWS == 8 || ROWS == 16, "a tile fills half of a product's rows, or all");
constexpr int PARTS = DECODE_WARPS;

// Two FP8, in the high bytes of both halves, as two bf16.
__forceinline__ uint32_t widened(uint32_t halves) {
  uint32_t pair = halves & 0x80008000u | halves >> 4 & 0x07f007f0u, rebias = 0x7b807b80u;
  asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(pair) : "r"(rebias), "r"(0x80008000u));
  return pair;
}

// As two bf16: the n-th pair of a vector, and the j-th elements of two vectors.
__forceinline__ uint32_t along(const Vector<bf16>& x, int n) { return x.pairs[n]; }
__forceinline__ uint32_t along(const Vector<cached_fp8>& x, int n) {
  return widened(__byte_perm(x.fours[n / 2], 0, n % 2 ? 0x3020 : 0x1000));
}
__forceinline__ uint32_t across(const Vector<bf16>& x, const Vector<bf16>& y, int j) {
  return __byte_perm(x.pairs[j / 2], y.pairs[j / 2], j % 2 ? 0x7632 : 0x5410);
}
__forceinline__ uint32_t across(const Vector<cached_fp8>& x, const Vector<cached_fp8>& y, int j) {
  return widened(__byte_perm(x.fours[j / 4], y.fours[j / 4], 0x4000 + j % 4 * 0x1010));
}

struct Decoder {
  // A run is as many bytes in FP8 as in bf16.
  static constexpr int KEYS = 32 / sizeof(cached), HELD = ROWS / 8;
  static constexpr int KEY_LOADS = (HEAD_SIZE + 31) / 32, VALUE_LOADS = (VALUE_SIZE + 63) / 64;
  // Wider heads leave no registers for the values while the keys are in use.
  static constexpr bool LOADS_TOGETHER = HEAD_SIZE <= 128;
  static constexpr float HEADROOM = 8;

  const QueryTile& tile;
  const int group = threadIdx.x % 32 / 4, place = threadIdx.x % 4;
  Query queries[HELD];
  uint32_t q[KEY_LOADS][HELD][4];
  OnlineSoftmax softmax[HELD];
  float sums[VALUE_LOADS][4 * HELD][4] = {};

  // Query r's column 64 c + 16 place + 8 e + j.
  __forceinline__ float& sum(int r, int c, int e, int j) {
    return HELD == 2 ? sums[c][j % (4 * HELD)][2 * r + e] : sums[c][j / 2][j % 2 * 2 + e];
  }

  __forceinline__ explicit Decoder(const QueryTile& tile) : tile(tile) {
    UNROLLED for (int r = 0; r < HELD; r++) {
      queries[r] = tile.query(8 * r + group);
      const bf16* row = &tile.a.in.q(queries[r].row, queries[r].head * HEAD_SIZE);
      UNROLLED for (int c = 0; c < KEY_LOADS; c++) {
        Vector<bf16> x = piece<HEAD_SIZE>(row, 32 * c, place, queries[r].position >= 0);
        UNROLLED for (int p = 0; p < 4; p++) {
          q[c][p / 2 % HELD][p % 2 * 2 + (HELD == 2 ? r : p / 2)] = x.pairs[p];
        }
      }
    }
  }

  // `entry` is the cache's row for the run's key number lane % KEYS.
  __forceinline__ void add(const Run& run, int entry) {
    const AttentionCache& cache = tile.a.cache;
    Vector<cached> keys[KEYS / 8][KEY_LOADS], values[KEYS / 4][VALUE_LOADS];
    UNROLLED for (int n = 0; n < KEYS / 8; n++) {
      int row = __shfl_sync(ALL_LANES, entry, 8 * n + group);
      const cached* key = &cache.keys(row, tile.key_head * HEAD_SIZE);
      UNROLLED for (int c = 0; c < KEY_LOADS; c++) keys[n][c] = piece<HEAD_SIZE>(key, 32 * c, place, row >= 0);
    }
    auto load_values = [&] {
      UNROLLED for (int n = 0; n < KEYS / 4; n++) {
        int row = __shfl_sync(ALL_LANES, entry, held_key(n));
        const cached* value = &cache.values(row, tile.key_head * VALUE_SIZE);
        UNROLLED for (int c = 0; c < VALUE_LOADS; c++) values[n][c] = piece<VALUE_SIZE>(value, 64 * c, group, row >= 0);
      }
    };
    if (LOADS_TOGETHER) load_values();

    float s[KEYS / 8][2 * HELD];
    UNROLLED for (int n = 0; n < KEYS / 8; n++) {
      float halves[2][4] = {};  // Of the first two pairs of each vector, and of the last two.
      UNROLLED for (int c = 0; c < KEY_LOADS; c++) {
        UNROLLED for (int h = 0; h < 2; h++) {
          mma(halves[h], q[c][h % HELD], along(keys[n][c], 2 * h), along(keys[n][c], 2 * h + 1));
        }
      }
      UNROLLED for (int i = 0; i < 2 * HELD; i++) s[n][i] = halves[0][i] + halves[1][HELD == 2 ? i : i + 2];
    }
    if (!LOADS_TOGETHER) load_values();
    weigh(run, s);

    UNROLLED for (int n = 0; n < KEYS / 16; n++) {
      // With 8 queries, the weights lie in the upper half for even columns, and else in the lower.
      uint32_t left[2][4] = {};
      UNROLLED for (int i = 0; i < 4; i++) {
        const float* two = s[2 * n + i / 2] + i % HELD * 2;
        left[HELD == 2 ? 0 : i % 2][i] = pack_bf16(two[0], two[1]);
      }
      UNROLLED for (int c = 0; c < VALUE_LOADS; c++) {
        EACH_ELEMENT(j) {
          mma(sums[c][j * HELD / 2], left[HELD == 2 ? 0 : j % 2],
              across(values[4 * n][c], values[4 * n + 1][c], j),
              across(values[4 * n + 2][c], values[4 * n + 3][c], j));
        }
      }
    }
  }

  __forceinline__ void finish(Part (&parts)[PARTS][ROWS]) {
    UNROLLED for (int r = 0; r < HELD; r++) {
      Part& part = parts[threadIdx.x / 32][8 * r + group];
      float total = warp_sum<4>(softmax[r].sum);
      if (place == 0) part.top = softmax[r].top, part.sum = total;
      UNROLLED for (int c = 0; c < VALUE_LOADS; c++) {
        UNROLLED for (int e = 0; e < 2; e++) {
          int column = 64 * c + 16 * place + 8 * e;
          EACH_ELEMENT(j) if (column < VALUE_SIZE) part.values[column + j] = sum(r, c, e, j);
        }
      }
    }
  }

 private:
  // The key of the n-th score that this lane holds for each query.
  __forceinline__ int held_key(int n) const { return n / 2 * 8 + 2 * place + n % 2; }

  // The n-th vector from some column of a head, or zeros.
  template <int SIZE, class T>
  static __forceinline__ Vector<T> piece(const T* head, int column, int n, bool exists) {
    column += n * VECTOR;
    return exists && column < SIZE ? load(head + column) : Vector<T>{};
  }

  // Turns dot products into weights. As in a whole pass, the sums are seldom rescaled.
  __forceinline__ void weigh(const Run& run, float (&s)[KEYS / 8][2 * HELD]) {
    UNROLLED for (int r = 0; r < HELD; r++) {
      float largest = -INFINITY;
      UNROLLED for (int n = 0; n < KEYS / 4; n++) {
        float& dot = s[n / 2][2 * r + n % 2];
        dot = run.adjusted(dot, tile.a, queries[r], held_key(n));
        largest = fmaxf(largest, dot);
      }
      if (__any_sync(ALL_LANES, largest * TO_LOG2 > softmax[r].top + HEADROOM)) {
        float factor = softmax[r].raise(warp_max<4>(largest));
        UNROLLED for (int c = 0; c < VALUE_LOADS; c++) {
          EACH_ELEMENT(j) sum(r, c, 0, j) *= factor, sum(r, c, 1, j) *= factor;
        }
      }
      UNROLLED for (int n = 0; n < KEYS / 4; n++) {
        float& dot = s[n / 2][2 * r + n % 2];
        dot = softmax[r].weigh(dot);
      }
    }
  }

  static __forceinline__ void mma(float (&d)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
  }
};
