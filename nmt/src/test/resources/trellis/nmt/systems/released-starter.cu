// A plain attention kernel to start from: one warp for each query, straight from global memory.
//
//   trellis bench attention --kernel FILE --sweep BLOCK=2,4,8
//
// docs/attention-lab.md has the contract. Three things to try: keep the keys in shared memory, give
// each lane a key of its own so that no shuffles are needed, and load 16 bytes at a time.
#ifndef BLOCK
#define BLOCK 4
#endif

constexpr int TILE = BLOCK;          // The rows that one block owns.
constexpr int THREADS = 32 * BLOCK;  // One warp for each.

// One head's part of a row, spread over a warp.
struct Row {
  static constexpr int SIZE = (HEAD_SIZE + 31) / 32;
  float x[SIZE] = {};

  static int column(int n) { return 32 * n + threadIdx.x % 32; }
  Row() = default;
  explicit Row(const real* from) {
    for (int n = 0; n < SIZE; n++) x[n] = column(n) < HEAD_SIZE ? float(from[column(n)]) : 0;
  }
  void write(real* to, float factor) const {
    for (int n = 0; n < SIZE; n++) {
      if (column(n) < HEAD_SIZE) to[column(n)] = factor * x[n];
    }
  }
  float dot(const Row& other) const {
    float sum = 0;
    for (int n = 0; n < SIZE; n++) sum += x[n] * other.x[n];
    return warp_sum(sum);
  }
  void mix(float kept, float added, const Row& other) {
    for (int n = 0; n < SIZE; n++) x[n] = kept * x[n] + added * other.x[n];
  }
};

int keys_seen(const Layout& layout, const Head& head, int i) {
  return layout.causal ? min(head.keys.length, i + 1) : head.keys.length;
}

// Writes the outputs of the queries from `first` to `first + TILE`, as far as they exist.
void forward(const Forward& a, const Head& head, int first) {
  int i = first + threadIdx.x / 32;
  if (i >= head.queries.length) return;
  Row q(head.query(a.in.q, i)), out;
  float top = -INFINITY, sum = 0;
  for (int j = 0; j < keys_seen(a.layout, head, i); j++) {
    float s = SCALE * q.dot(Row(head.key(a.in.k, j)));
    float kept = expf(top - fmaxf(top, s));
    top = fmaxf(top, s);
    float weight = expf(s - top);
    sum = kept * sum + weight;
    out.mix(kept, weight, Row(head.key(a.in.v, j)));
  }
  out.write(head.query(a.out, i), sum > 0 ? 1 / sum : 0);
  if (threadIdx.x % 32 == 0) head.statistic(a.statistics, i) = top + logf(sum);
}

// The weight that query i gave key j, and the gradient of its score.
struct Link {
  Row q, k, d_out;
  float weight, d_score;
  Link(const Backward& a, const Head& head, int i, int j)
      : q(head.query(a.in.q, i)), k(head.key(a.in.k, j)), d_out(head.query(a.d_out, i)) {
    weight = expf(SCALE * q.dot(k) - head.statistic(a.statistics, i));
    d_score = weight * (d_out.dot(Row(head.key(a.in.v, j))) - d_out.dot(Row(head.query(a.out, i))));
  }
};

// Writes the gradients of the same queries, and of the keys and values at those positions.
// Delete this function to work on the forward pass alone.
void backward(const Backward& a, const Head& head, int first) {
  int mine = first + threadIdx.x / 32;
  if (mine < head.queries.length) {
    Row dq;
    for (int j = 0; j < keys_seen(a.layout, head, mine); j++) {
      Link link(a, head, mine, j);
      dq.mix(1, link.d_score, link.k);
    }
    dq.write(head.query(a.gradients.q, mine), SCALE);
  }
  if (mine < head.keys.length) {
    Row dk, dv;
    for (int i = a.layout.causal ? mine : 0; i < head.queries.length; i++) {
      Link link(a, head, i, mine);
      dk.mix(1, link.d_score, link.q);
      dv.mix(1, link.weight, link.d_out);
    }
    dk.write(head.key(a.gradients.k, mine), SCALE);
    dv.write(head.key(a.gradients.v, mine), 1);
  }
}
