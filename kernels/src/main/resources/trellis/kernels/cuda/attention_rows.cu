// Applies the `query` and `key` hooks before attention, and their derivatives after it. A row is
// changed once, not once for each tile that meets it, and the cache of search holds changed keys.
#include "attention_rows.cuh"

// Rows are told their positions, or count within their sequences. If there is a context, each
// sequence is the end of one of the context's.
struct Places {
  Sequences sequences, context;
  Matrix<int> positions;
};

// A column of blocks shares a sequence, or all the rows if there are no sequences. Each head's row
// is PIECES pieces of work.
template <int PIECES, class Work>
__forceinline__ void each_piece(const Places& places, const Matrix<real>& x, Work work) {
  const auto& [sequences, context, positions] = places;
  Span span = sequences.starts ? sequences[blockIdx.x] : Span{0, x.rows};
  int heads = x.columns / HEAD_SIZE;
  int offset = context.starts ? context[blockIdx.x].length - span.length : 0;
  int64_t pieces = int64_t(span.length) * heads * PIECES;
  for (int64_t n = blockIdx.y * blockDim.x + threadIdx.x; n < pieces; n += gridDim.y * blockDim.x) {
    int head = uint32_t(n / PIECES) % heads, i = uint32_t(n / PIECES) / heads, row = span.start + i;
    work(row, int(n % PIECES), Token{max(0, positions ? positions[row] : i + offset), head, heads});
  }
}

extern "C" __global__ void __launch_bounds__(128)
    attention_change_rows(int is_key, Places places, Matrix<real> x, Matrix<real> changed) {
  await_inputs();
  each_piece<HEAD_SIZE>(places, x, [&](int row, int column, Token at) {
    changed(row, at.head * HEAD_SIZE + column) =
        changed_element(is_key, {&x(row, at.head * HEAD_SIZE)}, column, at).value;
  });
}

extern "C" __global__ void __launch_bounds__(128)
    attention_pull_back_rows(int is_key, Places places, Matrix<real> x, Matrix<real> gradient) {
  await_inputs();
  each_piece<1>(places, x, [&](int row, int, Token at) {
    pull_back(is_key, &x(row, at.head * HEAD_SIZE), at, &gradient(row, at.head * HEAD_SIZE));
  });
}
