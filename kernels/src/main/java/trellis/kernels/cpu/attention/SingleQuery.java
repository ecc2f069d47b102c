package trellis.kernels.cpu.attention;

import static jdk.incubator.vector.FloatVector.fromArray;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.Arrays;
import jdk.incubator.vector.FloatVector;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Simd;
import trellis.kernels.cpu.vector.Spans;

/**
 * Attention for one query at a time and all its heads, over keys that may lie anywhere. It serves
 * search, whose few queries would leave most lanes of a {@link QueryBlock} empty.
 */
final class SingleQuery {
  /** A search's keys are seldom in the cache, so several are fetched side by side. */
  private static final int KEYS = 4;

  private final QueryBlock.Operands in;
  private final int size;
  private final int width;
  private final int headsPerKey;
  private final float scale;
  private final Scratch scratch;
  private final float[] lanes = new float[KEYS * LANES];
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
    for (int key = 0; key < count; key += KEYS) {
      score(in.q().at(row), key, Math.min(KEYS, count - key) - 1, scores, padded);
    }
    for (int head = 0; head < heads; head++) {
      int at = head * padded;
      float sum = Spans.exp(scores, at, Spans.max(scores, at, padded), scores, at, padded);
      int shift = (head - head / headsPerKey) * size;
      int outAt = out.at(row) + shift;
      for (int column = head * size; column < (head + 1) * size; column += 4 * LANES) {
        int last = (head + 1) * size - column - LANES;
        mix(scores, at, count == 0 ? 0 : 1 / sum, column - shift, last, out.data(), outAt);
      }
    }
  }

  /** Scores some keys from the first on. Those after {@code last} repeat that one. */
  private void score(int qAt, int first, int last, float[] scores, int stride) {
    float[] q = in.q().data();
    float[] k = in.k().data();
    int key1 = first + Math.min(1, last);
    int key2 = first + Math.min(2, last);
    int key3 = first + last;
    for (int head = 0; head < width / size; head++) {
      int column = head / headsPerKey * size;
      int at0 = keyAt[first] + column;
      int at1 = keyAt[key1] + column;
      int at2 = keyAt[key2] + column;
      int at3 = keyAt[key3] + column;
      FloatVector sum0 = FloatVector.zero(FLOATS);
      FloatVector sum1 = sum0;
      FloatVector sum2 = sum0;
      FloatVector sum3 = sum0;
      for (int i = 0; i < size; i += LANES) {
        FloatVector query = fromArray(FLOATS, q, qAt + head * size + i);
        sum0 = query.fma(fromArray(FLOATS, k, at0 + i), sum0);
        sum1 = query.fma(fromArray(FLOATS, k, at1 + i), sum1);
        sum2 = query.fma(fromArray(FLOATS, k, at2 + i), sum2);
        sum3 = query.fma(fromArray(FLOATS, k, at3 + i), sum3);
      }
      sum0.intoArray(lanes, 0);
      sum1.intoArray(lanes, LANES);
      sum2.intoArray(lanes, 2 * LANES);
      sum3.intoArray(lanes, 3 * LANES);
      for (int i = 0; i <= last; i++) {
        scores[head * stride + first + i] = scale * Simd.sum(fromArray(FLOATS, lanes, i * LANES));
      }
    }
  }

  /** Sums four vectors of columns of the weighted values. None starts past {@code last}. */
  private void mix(
      float[] weights, int at, float factor, int column, int last, float[] out, int outAt) {
    float[] v = in.v().data();
    int column1 = column + Math.min(LANES, last);
    int column2 = column + Math.min(2 * LANES, last);
    int column3 = column + Math.min(3 * LANES, last);
    FloatVector sum0 = FloatVector.zero(FLOATS);
    FloatVector sum1 = sum0;
    FloatVector sum2 = sum0;
    FloatVector sum3 = sum0;
    for (int key = 0; key < count; key++) {
      FloatVector weight = FloatVector.broadcast(FLOATS, weights[at + key]);
      sum0 = weight.fma(fromArray(FLOATS, v, valueAt[key] + column), sum0);
      sum1 = weight.fma(fromArray(FLOATS, v, valueAt[key] + column1), sum1);
      sum2 = weight.fma(fromArray(FLOATS, v, valueAt[key] + column2), sum2);
      sum3 = weight.fma(fromArray(FLOATS, v, valueAt[key] + column3), sum3);
    }
    sum0.mul(factor).intoArray(out, outAt + column);
    sum1.mul(factor).intoArray(out, outAt + column1);
    sum2.mul(factor).intoArray(out, outAt + column2);
    sum3.mul(factor).intoArray(out, outAt + column3);
  }
}
