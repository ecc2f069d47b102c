// What the tuner checks products against. A thread owns a square of the output. It sums one element
// the plain way and marks the rest as unknown, which finds a wrong tile or a lost part of the depth
// at a sixty-fourth of the arithmetic.
#include "fp8.cuh"

constexpr int SQUARE = 8;

struct Product {
  Matrix<A_ELEMENT> a;
  int transpose_a;
  Matrix<B_ELEMENT> b;
  int transpose_b;
  Matrix<ELEMENT> out;
  int accumulate;
  Matrix<ELEMENT> bias;
  int relu;
  Matrix<ELEMENT> mask;
  Matrix<float> sums_of_a, scale_of_a, scale_of_b;
};

extern "C" __global__ void __launch_bounds__(256) product_reference(Product p) {
  await_inputs();
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  int depth = p.transpose_a ? p.a.rows : p.a.columns;
  if (index < p.sums_of_a.columns) {
    float sum = p.accumulate ? p.sums_of_a[index] : 0.f;
    for (int k = 0; k < depth; k++) sum += p.a(k, index);
    p.sums_of_a[index] = sum;
  }

  int across = (p.out.columns + SQUARE - 1) / SQUARE;
  int top = index / across * SQUARE, left = index % across * SQUARE;
  if (top >= p.out.rows) return;
  int rows = min(SQUARE, p.out.rows - top), columns = min(SQUARE, p.out.columns - left);
  int row = top + (left / SQUARE / 4 + top / SQUARE) % rows;
  int column = left + (left / SQUARE + top / SQUARE * 3) % columns;
  const A_ELEMENT* a = p.transpose_a ? &p.a(0, row) : &p.a(row, 0);
  const B_ELEMENT* b = p.transpose_b ? &p.b(column, 0) : &p.b(0, column);
  int64_t a_step = p.transpose_a ? p.a.stride : 1, b_step = p.transpose_b ? 1 : p.b.stride;
  float sum = 0.f;
#pragma unroll 8
  for (int k = 0; k < depth; k++) sum += float(a[k * a_step]) * float(b[k * b_step]);
  if (p.scale_of_a) sum *= p.scale_of_a[0] * p.scale_of_b[0];
  if (p.accumulate) sum += p.out(row, column);
  if (p.bias) sum += p.bias[column];
  if ((p.relu && sum < 0.f) || (p.mask && !(p.mask(row, column) > 0.f))) sum = 0.f;
  for (int r = top; r < top + rows; r++) {
    for (int c = left; c < left + columns; c++) p.out(r, c) = __int_as_float(0x7fffffff);
  }
  p.out(row, column) = sum;
}
