// One thread owns one vector of the output, whose type is ELEMENT.
#include "vector.cuh"

typedef Matrix<ELEMENT> Elements;
#define ELEMENTWISE extern "C" __global__ void __launch_bounds__(256)

// Writes f(place) to this thread's vector.
template <class F>
__forceinline__ void fill(const Elements& out, F f) {
  await_inputs();
  Place at(out);
  if (at.exists) store(at.in(out), f(at));
}

template <class T>
__forceinline__ void copy(const Elements& out, const Matrix<T>& from) {
  fill(out, [&](Place at) {
    auto x = load(at.in(from));
    return vector_of([&](int j) { return x[j]; });
  });
}

// Unlike the others it takes any shape, since it also clears counters.
ELEMENTWISE zero(Elements out) {
  await_inputs();
  Place at(out);
  if (!at.exists) return;
  if (at.column + VECTOR <= out.columns && reinterpret_cast<uint64_t>(at.in(out)) % 16 == 0) {
    store(at.in(out), Floats{});
  } else {
    for (int j = 0; j < VECTOR && at.column + j < out.columns; j++) at.in(out)[j] = 0.f;
  }
}

ELEMENTWISE copy_from_float(Elements out, Matrix<float> from) { copy(out, from); }

ELEMENTWISE copy_from_bf16(Elements out, Matrix<bf16> from) { copy(out, from); }

// A product's epilogue, where the library has none.
ELEMENTWISE add_bias(Elements y, Elements bias, int relu) {
  fill(y, [&](Place at) {
    auto x = load(at.in(y)), b = bias ? load(&bias[at.column]) : Vector<ELEMENT>{};
    return vector_of([&](int j) { return relu && x[j] + b[j] < 0.f ? 0.f : x[j] + b[j]; });
  });
}

ELEMENTWISE relu_backward(Elements gradient, Elements activations) {
  fill(gradient, [&](Place at) {
    auto d = load(at.in(gradient)), x = load(at.in(activations));
    return vector_of([&](int j) { return x[j] > 0.f ? d[j] : 0.f; });
  });
}
