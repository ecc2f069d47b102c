// The steps between the library's products in attention as it is usually written: pad every head of
// every sequence to one size, multiply, take a softmax, multiply, and unpad. The scores cross
// memory four times, and there are as many as the square of the longest sequence allows.
#include "attention_scores.cuh"

constexpr int THREADS = 256, LANES = 8;

// Rows of [sequences * heads * length, any] belong to (sequence, head, position).
struct Padded {
  int sequence, head, position;
  __forceinline__ Padded(int row, int heads, int length)
      : sequence(row / length / heads), head(row / length % heads), position(row % length) {}
};

// Shared keys and values are copied for each head that shares them, and their gradients summed.
extern "C" __global__ void __launch_bounds__(THREADS)
    attention_pad(Sequences sequences, int heads, Matrix<real> packed, Matrix<real> padded) {
  await_inputs();
  Place place(padded);
  if (!place.exists) return;
  Padded at(place.row, heads, padded.rows / sequences.count() / heads);
  Span span = sequences[at.sequence];
  Vector<real> x = {};
  if (at.position < span.length) {
    int sharing = heads * padded.columns / packed.columns;
    x = load(&packed(span.start + at.position, at.head / sharing * padded.columns + place.column));
  }
  *reinterpret_cast<Vector<real>*>(place.in(padded)) = x;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    attention_unpad(Sequences sequences, int heads, Matrix<real> padded, Matrix<real> packed) {
  await_inputs();
  clear_rows_from(sequences.first_filler(), packed);
  Place place(padded);
  if (!place.exists) return;
  Padded at(place.row, heads, padded.rows / sequences.count() / heads);
  Span span = sequences[at.sequence];
  int sharing = heads * padded.columns / packed.columns;
  if (at.position >= span.length || at.head % sharing != 0) return;
  Floats sum = {};
  for (int n = 0; n < sharing; n++) {
    Vector<real> x =
        load(&padded(place.row + n * (padded.rows / sequences.count() / heads), place.column));
    EACH_ELEMENT(j) sum[j] += x[j];
  }
  store(&packed(span.start + at.position, at.head / sharing * padded.columns + place.column), sum);
}

// Eight lanes turn a row of dot products into weights. Given the weights' gradients, they also turn
// those into the dot products'.
extern "C" __global__ void __launch_bounds__(THREADS)
    attention_softmax(Layout layout, Matrix<real> dots, Matrix<real> d) {
  await_inputs();
  int wanted = blockIdx.x * (THREADS / LANES) + threadIdx.x / LANES;
  int row = min(wanted, dots.rows - 1), end = wanted == row ? dots.columns : 0;
  Padded at(row, layout.heads, dots.rows / layout.queries.count() / layout.heads);
  Head head(layout, at.sequence, at.head);
  auto each = [&](auto use) {
    for (int c = threadIdx.x % LANES * VECTOR; c < end; c += LANES * VECTOR) {
      Vector<real> stored = load(&dots(row, c)), d_weights = {};
      if (d) d_weights = load(&d(row, c));
      Floats values, slopes, kept;
      EACH_ELEMENT(j) {
        Score s = adjust(stored[j], layout, head, at.position, c + j);
        values[j] = s.value, slopes[j] = s.slope;
        kept[j] = kept_share(layout, head, at.position, c + j);
      }
      use(c, values, slopes, kept, vector_of([&](int j) { return d_weights[j] * kept[j]; }));
    }
  };

  float largest = -INFINITY, delta = 0;
  each([&](int, auto& x, auto&, auto&, auto) { EACH_ELEMENT(j) largest = fmaxf(largest, x[j]); });
  OnlineSoftmax softmax;
  softmax.raise(warp_max<LANES>(largest));
  each([&](int, auto& x, auto&, auto&, auto dw) {
    EACH_ELEMENT(j) delta += softmax.weigh(x[j]) * dw[j];
  });
  softmax.sum = warp_sum<LANES>(softmax.sum);
  delta = warp_sum<LANES>(delta) * softmax.finish(placed_pair(layout, head, at.position, 0));
  each([&](int c, auto& x, auto& slopes, auto& kept, auto dw) {
    Floats w = vector_of(
        [&](int j) { return probability(x[j], softmax.offset()) * softmax.normalizer(); });
    store(&dots(row, c), vector_of([&](int j) { return w[j] * kept[j]; }));
    if (!d) return;
    store(&d(row, c), vector_of([&](int j) { 
            return SCALE * score_gradient(w[j], dw[j], delta) * slopes[j];
          }));
  });
}
