// A warp's share of decoding, in plain f32 arithmetic: for f32 models. A group of lanes, each with
// one vector of a head, takes one key at a time for all the tile's queries, with several in flight.
#pragma once
#include "attention_decode.cuh"

constexpr int LANES = HEAD_SIZE > 128 ? 32 : HEAD_SIZE > 64 ? 16 : HEAD_SIZE > 32 ? 8 : 4;
constexpr int PARTS = DECODE_WARPS * 32 / LANES;

struct Decoder {
  static constexpr int IN_FLIGHT = 4, KEYS = IN_FLIGHT * 32 / LANES;
  const QueryTile& tile;
  const int group = threadIdx.x % 32 / LANES, column = threadIdx.x % LANES * VECTOR;
  Query queries[ROWS];
  Vector<real> q[ROWS] = {};
  OnlineSoftmax softmax[ROWS];
  Floats sums[ROWS] = {};

  __forceinline__ explicit Decoder(const QueryTile& tile) : tile(tile) {
    UNROLLED for (int r = 0; r < ROWS; r++) {
      queries[r] = tile.query(r);
      if (column < HEAD_SIZE) q[r] = load(&tile.a.in.q(queries[r].row, queries[r].head * HEAD_SIZE + column));
    }
  }

  // `entry` is the cache's row for the run's key number lane % KEYS.
  __forceinline__ void add(const Run& run, int entry) {
    const AttentionCache& cache = tile.a.cache;
    Vector<cached> keys[IN_FLIGHT] = {}, values[IN_FLIGHT] = {};
    UNROLLED for (int n = 0; n < IN_FLIGHT; n++) {
      int row = __shfl_sync(ALL_LANES, entry, IN_FLIGHT * group + n);
      if (row >= 0 && column < HEAD_SIZE) keys[n] = load(&cache.keys(row, tile.key_head * HEAD_SIZE + column));
      if (row >= 0 && column < VALUE_SIZE) values[n] = load(&cache.values(row, tile.key_head * VALUE_SIZE + column));
    }
    UNROLLED for (int r = 0; r < ROWS; r++) {
      float dots[IN_FLIGHT], largest = -INFINITY;
      UNROLLED for (int n = 0; n < IN_FLIGHT; n++) {
        float dot = 0;
        EACH_ELEMENT(j) dot += q[r][j] * keys[n][j];
        dots[n] = run.adjusted(warp_sum<LANES>(dot), tile.a, queries[r], IN_FLIGHT * group + n);
        largest = fmaxf(largest, dots[n]);
      }
      float factor = softmax[r].raise(largest);
      EACH_ELEMENT(j) sums[r][j] *= factor;
      UNROLLED for (int n = 0; n < IN_FLIGHT; n++) {
        float weight = softmax[r].weigh(dots[n]);
        EACH_ELEMENT(j) sums[r][j] += weight * values[n][j];
      }
    }
  }

  __forceinline__ void finish(Part (&parts)[PARTS][ROWS]) {
    UNROLLED for (int r = 0; r < ROWS; r++) {
      Part& part = parts[threadIdx.x / LANES][r];
      if (column == 0) part.top = softmax[r].top, part.sum = softmax[r].sum;
      EACH_ELEMENT(j) if (column < VALUE_SIZE) part.values[column + j] = sums[r][j];
    }
  }
};
