// What the hooks of a definition of attention are given, and the numbers that they compute with.
#pragma once
#include "attention.cuh"
#include "dropout.cuh"

// A number that carries its derivative by one input, so that a hook needs no backward pass.
struct Score {
  float value, slope;
  __forceinline__ Score(float value, float slope = -0.f) : value(value), slope(slope) {}
};
__forceinline__ Score operator-(Score x) { return {-x.value, -x.slope}; }
__forceinline__ Score operator+(Score x, Score y) { return {x.value + y.value, x.slope + y.slope}; }
__forceinline__ Score operator-(Score x, Score y) { return x + -y; }
__forceinline__ Score operator*(Score x, Score y) {
  return {x.value * y.value, x.slope * y.value + x.value * y.slope};
}
__forceinline__ Score operator/(Score x, Score y) {
  float quotient = x.value / y.value;
  return {quotient, (x.slope - quotient * y.slope) / y.value};
}
__forceinline__ Score exp(Score x) { return {expf(x.value), expf(x.value) * x.slope}; }
__forceinline__ Score log(Score x) { return {logf(x.value), x.slope / x.value}; }
__forceinline__ Score tanh(Score x) {
  float y = tanhf(x.value);
  return {y, (1 - y * y) * x.slope};
}
// The next two are templates so that a file's own functions of these names win.
template <class = void>
__forceinline__ Score sqrt(Score x) {
  return {sqrtf(x.value), x.slope / (2 * sqrtf(x.value))};
}
// Unlike 1 / (1 + exp(-x)), its slope stays finite for any x.
template <class = void>
__forceinline__ Score logistic(Score x) {
  float y = 1 / (1 + expf(-x.value));
  return {y, y * (1 - y) * x.slope};
}
__forceinline__ Score max(Score x, Score y) { return x.value > y.value ? x : y; }
__forceinline__ Score min(Score x, Score y) { return x.value < y.value ? x : y; }

// Watches what one call of a hook reads, and gives the chosen read a slope of 1.
struct HookTrace {
  int chosen = -1;
  float nudge = 0;
  int count = 0, index = 0;
  bool varies = false;  // Whether the result rests on more than positions and the head.
  // The inputs that can be learned, as in Java's Attention.Learned. Only reads of one are counted.
  enum Input { OF_PARAMETERS, OF_BIAS, OF_DATA } watched = OF_PARAMETERS;

  __forceinline__ Score read(float value, int at, Input input = OF_PARAMETERS) {
    varies = true;
    if (input != watched || count++ != chosen) return value;
    index = at;
    return {value + nudge, 1};
  }
};

// Calls use(n, index, slope) for the n-th value that hook(trace) reads. Hooks read few, so this is
// much less work than a derivative by each value that they might read.
template <class Hook, class Use>
__forceinline__ void each_read(Hook hook, Use use) {
  for (int n = 0, count = 1; n < count; n++) {
    HookTrace trace{n};
    float slope = hook(&trace).slope;
    count = trace.count;
    if (n < count) use(n, trace.index, slope);
  }
}

// Which score is meant. Positions count from 0 in each sequence.
struct Pair {
  int query, key, head, heads;
  int seen = 0, row = 0;
  AttentionExtras extras = {};
  int first_key_row = 0;
  HookTrace* trace = nullptr;

  // How many keys the query has: under a causal mask, those up to itself.
  __forceinline__ int keys() const {
    if (trace) trace->varies = true;
    return seen;
  }

  // One of this head's learned numbers. An index out of range gives NaN, which the checks report.
  __forceinline__ Score parameter(int index) const {
    bool exists = uint32_t(index) < extras.parameters.columns;
    float value = exists ? extras.parameters(head, index) : __int_as_float(0x7fffffff);
    return trace ? trace->read(value, index) : Score(value);
  }

  // One of the TOKEN_DATA numbers of the query's token, or of the key's; NaN if there is none.
  __forceinline__ Score of_query(int column) const { return of_token(query, column); }
  __forceinline__ Score of_key(int column) const { return of_token(key, column); }
  __forceinline__ Score of_token(int position, int column) const {
    const Matrix<float>& data = extras.data;
    int at = first_key_row + position;
    bool exists = uint32_t(at) < data.rows && uint32_t(column) < data.columns;
    float value = exists ? data(at, column) : __int_as_float(0x7fffffff);
    if (!trace) return value;
    return trace->read(value, exists ? at * data.columns + column : -1, HookTrace::OF_DATA);
  }

  // In training, uniform in [0, 1) and the same in both passes. Otherwise a half.
  __forceinline__ float random() const {
    if (trace) trace->varies = true;
    if (!extras.key) return 0.5f;
    DropoutMask seeds({0, extras.key, extras.site});
    uint32_t of_query = dropout_hash(row * heads + head, seeds.first, seeds.second);
    return (dropout_hash(key, of_query, seeds.second) >> 8) * 0x1p-24f;
  }
};

// The i-th query and the j-th key of a head.
__forceinline__ Pair pair_at(const Layout& layout, const Head& head, int i, int j) {
  int position = i + head.offset, row = head.queries.start + i;
  int seen = layout.causal ? min(head.keys.length, position + 1) : head.keys.length;
  return {position, j, head.index, layout.heads, seen, row, layout.extras, head.keys.start};
}

// Which query or key is meant. With grouped heads, keys count their own, fewer heads.
struct Token {
  int position, head, heads;
};

// The HEAD_SIZE elements of one query or key.
struct Features {
  const real* elements;
  HookTrace* trace = nullptr;

  __forceinline__ Score operator[](int column) const {
    bool exists = uint32_t(column) < HEAD_SIZE;
    float value = exists ? float(elements[column]) : __int_as_float(0x7fffffff);
    return trace && exists ? trace->read(value, column) : Score(value);
  }
};
