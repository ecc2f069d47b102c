package trellis.kernels.cpu;

import static jdk.incubator.vector.FloatVector.fromArray;
import static trellis.kernels.cpu.Simd.FLOATS;
import static trellis.kernels.cpu.Simd.LANES;

import java.util.Arrays;
import jdk.incubator.vector.FloatVector;

/**
 * Attention for one query at a time and all its heads, over keys that may lie anywhere. It serves
 * search, whose few queries would leave most lanes of a {@link QueryBlock} empty.
 */
final class SingleQuery {
  private final QueryBlock.Operands in;
  private final int size;
  private final int width;
  private final int headsPerKey;
  private final float scale;
  private final Scratch scratch;
  private int[] keyAt = new int[64];
  private int[] valueAt = new int[64];
  private int count;

  SingleQuery(QueryBlock.Operands in, int headSize, Scratch scratch) {
    this.in = in;
    this.scratch = scratch;
    size = headSize;
    width = in.q().columns();
    headsPerKey = width / in.k().columns();
    scale = (float) (1 / Math.sqrt(headSize));
  }

  void forgetKeys() {
    count = 0;
  }

  /** Lets later queries see a row of the keys and the values. */
  void addKey(int row) {
    if (count == keyAt.length) {
      keyAt = Arrays.copyOf(keyAt, 2 * count);
      valueAt = Arrays.copyOf(valueAt, 2 * count);
    }
    keyAt[count] = in.k().at(row);
    valueAt[count++] = in.v().at(row);
  }

  /** Writes one row of the output. */
  void attend(int row, Floats out) {
    int padded = Simd.whole(count + LANES - 1);
    int heads = width / size;
    float[] scores = scratch.floats(0, heads * padded);
    Arrays.fill(scores, 0, heads * padded, Float.NEGATIVE_INFINITY);
    for (int key = 0; key < count; key++) {
      score(in.q().data(), in.q().at(row), in.k().data(), keyAt[key], scores, key, padded);
    }
    for (int head = 0; head < heads; head++) {
      int at = head * padded;
      float sum = Spans.exp(scores, at, Spans.max(scores, at, padded), scores, at, padded);
      int shift = (head - head / headsPerKey) * size;
      int outAt = out.at(row) + shift;
      for (int column = head * size; column < (head + 1) * size; column += 2 * LANES) {
        int right = Math.min(LANES, (head + 1) * size - column - LANES);
        mix(scores, at, count == 0 ? 0 : 1 / sum, column - shift, right, out.data(), outAt);
      }
    }
  }

  /** One loop over all heads, since a loop over one would end before it paid for its start. */
  private void score(float[] q, int qAt, float[] k, int kAt, float[] scores, int at, int stride) {
    FloatVector sum = FloatVector.zero(FLOATS);
    for (int i = 0, headEnd = size, sharing = headsPerKey; i < width; i += LANES) {
      sum = fromArray(FLOATS, q, qAt + i).fma(fromArray(FLOATS, k, kAt + i), sum);
      if (i + LANES == headEnd) {
        scores[at] = scale * Simd.sum(sum);
        sum = FloatVector.zero(FLOATS);
        headEnd += size;
        at += stride;
        // The next head reads the same keys, unless this was the last that shares them.
        if (--sharing > 0) {
          kAt -= size;
        } else {
          sharing = headsPerKey;
        }
      }
    }
  }

  /** Sums two vectors of columns, {@code right} apart, of the weighted values. */
  private void mix(
      float[] weights, int at, float factor, int column, int right, float[] out, int outAt) {
    float[] v = in.v().data();
    FloatVector first = FloatVector.zero(FLOATS);
    FloatVector second = first;
    for (int key = 0; key < count; key++) {
      FloatVector weight = FloatVector.broadcast(FLOATS, weights[at + key]);
      first = weight.fma(fromArray(FLOATS, v, valueAt[key] + column), first);
      second = weight.fma(fromArray(FLOATS, v, valueAt[key] + column + right), second);
    }
    first.mul(factor).intoArray(out, outAt + column);
    second.mul(factor).intoArray(out, outAt + column + right);
  }
}
