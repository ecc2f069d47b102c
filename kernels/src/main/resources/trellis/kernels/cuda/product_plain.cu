// A matrix product of any shape, stride and alignment. One block owns a square tile of the output,
// and one thread 4 x 4 of its elements. Both operands pass through shared memory a few steps of the
// depth at a time, read along their rows whether or not they are transposed.
constexpr int THREADS = 256, SIDE = 16, OWNED = TILE / SIDE, DEPTH = 16;

typedef float Slab[DEPTH][TILE + 1];  // The odd row length spreads a column over all the banks.

// slab[k][i] is the operand's element at `first + i` across and `depth + k` deep, or 0 beyond it.
template <bool ROWS_ARE_DEPTH>
__forceinline__ void stage(Slab& slab, const Matrix<real>& x, int first, int depth) {
#pragma unroll
  for (int n = 0; n < DEPTH * TILE / THREADS; n++) {
    int at = n * THREADS + threadIdx.x;
    int i = ROWS_ARE_DEPTH ? at % TILE : at / DEPTH, k = ROWS_ARE_DEPTH ? at / TILE : at % DEPTH;
    int row = ROWS_ARE_DEPTH ? depth + k : first + i;
    int column = ROWS_ARE_DEPTH ? first + i : depth + k;
    slab[k][i] = row < x.rows && column < x.columns ? float(x(row, column)) : 0.f;
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    product_plain(Matrix<real> a, Matrix<real> b, Matrix<ELEMENT> out, int accumulate,
                  Matrix<ELEMENT> bias, int relu) {
  __shared__ Slab left, right;
  await_inputs();
  int across = (out.columns + TILE - 1) / TILE;
  int top = blockIdx.x / across * TILE, first = blockIdx.x % across * TILE;
  int y = threadIdx.x / SIDE, x = threadIdx.x % SIDE;
  float sums[OWNED][OWNED] = {};
  for (int depth = 0; depth < (TRANSPOSE_A ? a.rows : a.columns); depth += DEPTH) {
    __syncthreads();
    stage<TRANSPOSE_A>(left, a, top, depth);
    stage<!TRANSPOSE_B>(right, b, first, depth);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
#pragma unroll
      for (int n = 0; n < OWNED * OWNED; n++) {
        int i = n / OWNED, j = n % OWNED;
        sums[i][j] += left[k][y + i * SIDE] * right[k][x + j * SIDE];
      }
    }
  }
#pragma unroll
  for (int n = 0; n < OWNED * OWNED; n++) {
    int i = n / OWNED, j = n % OWNED, row = top + y + i * SIDE, column = first + x + j * SIDE;
    if (row >= out.rows || column >= out.columns) continue;
    float value = sums[i][j];
    if (accumulate) value += out(row, column);
    if (bias) value += bias[column];
    out(row, column) = relu && value < 0.f ? 0.f : value;
  }
}
