// Tells the host a definition's constant, which only the compiler can work out.
#include "attention_scores.cuh"

extern "C" __global__ void attention_needs(Matrix<int> count) {
  await_inputs();
  static_assert(NEEDED >= 1 && NEEDED <= 4096, "PARAMETERS and TOKEN_DATA must be from 1 to 4096");
  count[0] = NEEDED;
}
