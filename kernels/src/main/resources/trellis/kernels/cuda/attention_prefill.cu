// Moves keys and values between a chunk of prompts and the cache, a thread to each vector. The
// chunk's attention then runs on dense rows, by whichever kernel is fastest for a whole pass. For a
// chunk of some hundred tokens, that arithmetic takes far longer than these copies.
#include "attention_cache.cuh"

struct Entries {
  Matrix<cached> keys, values;
  Matrix<int> written, read, copied;
};

extern "C" __global__ void __launch_bounds__(256)
    attention_store_entries(Matrix<real> keys, Matrix<real> values, Entries cache) {
  await_inputs();
  Place at(keys);
  int entry = at.exists ? cache.written[at.row] : -1;
  if (entry < 0) return;
  copy_vector(at.in(keys), &cache.keys(entry, at.column));
  if (at.column < values.columns) copy_vector(at.in(values), &cache.values(entry, at.column));
}

extern "C" __global__ void __launch_bounds__(256)
    attention_load_entries(Matrix<real> keys, Matrix<real> values, Entries cache) {
  await_inputs();
  Place at(keys);
  if (!at.exists) return;
  int entry = cache.read[at.row];
  auto fill = [&](const Matrix<cached>& from, const Matrix<real>& to) {
    entry < 0 ? store(at.in(to), Floats{}) : copy_vector(&from(entry, at.column), at.in(to));
  };
  fill(cache.keys, keys);
  if (at.column < values.columns) fill(cache.values, values);
}

// A row's position is its step plus the length of its slot's prompt.
extern "C" __global__ void __launch_bounds__(256)
    attention_positions(Matrix<int> steps, Matrix<int> prompts, Matrix<int> positions) {
  await_inputs();
  int row = blockIdx.x * blockDim.x + threadIdx.x, beam = steps.columns / prompts.columns;
  if (row < steps.columns) positions[row] = steps[row] < 0 ? -1 : steps[row] + prompts[row / beam];
}
