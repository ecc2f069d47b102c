// The queries' gradients of the five-product backward pass, while they are being summed.
//
// Every tile of keys adds to them, in whatever order the blocks run. So they are fixed-point
// integers, whose sum has the same bits in any order, and no block waits for another. The unit of an
// element follows from a bound. A query's weights sum to 1, so its gradient in column c is at most
//
//   (the sum over d of |dOut[d]| times the largest |v[d]|) times the largest |k[c]|,
//
// with the largest over its own sequence's keys. That bound is 2^30 units.
#pragma once
#include "attention.cuh"

struct QuerySums {
  // A tile has the sums of so many queries of one head, in the order of the registers that make them.
  static constexpr int QUERIES = 64, WARP_QUADS = 8 * 32, QUADS = 8 * WARP_QUADS;
  static constexpr float BOUND = 0x1p30f;

  Matrix<int> tiles;
  Matrix<float> row_factors;  // [query rows, heads]: BOUND over the first factor of the bound.
  Matrix<float> of_columns;   // [sequences, 2 * key width]: 1 / the largest |k|; the largest |v|.

  // The tile that starts at a query. Each sequence may have one that is not full.
  __forceinline__ int4* tile(const Head& head, int first) const {
    int n = uint32_t(head.queries.start) / QUERIES + head.sequence + uint32_t(first) / QUERIES;
    return reinterpret_cast<int4*>(tiles.row(n * row_factors.columns + head.index));
  }
  __forceinline__ const float* column_factors(const Head& head) const {
    return &of_columns(head.sequence, head.key_index() * HEAD_SIZE);
  }
  __forceinline__ const float* largest_values(const Head& head) const {
    return column_factors(head) + of_columns.columns / 2;
  }
};
