// The operands of the norm's kernels.
#pragma once
#include "block.cuh"
#include "dropout.cuh"

#define EACH_ROW(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)

struct Branch {
  Matrix<real> values;
  Matrix<float> bias;
  Dropout dropout;
};

struct Backward {
  Matrix<real> d_out, d_sum, saved;
  Matrix<float> statistics, gain, shift;
  Dropout dropout;
  Matrix<real> d_residual, d_branch;
  Matrix<float> partials;
};

// One over a gain, to undo it in an output. It falls to zero where rounding beside the shift has
// left nothing of the input, instead of magnifying that rounding without bound.
__forceinline__ float undoing(float gain, float shift) {
  float rounding = shift * 0x1p-10f;
  return gain / (gain * gain + rounding * rounding + 1e-30f);
}
