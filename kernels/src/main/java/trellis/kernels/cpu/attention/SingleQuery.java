package trellis.kernels.cpu.attention;

import static jdk.incubator.vector.FloatVector.fromArray;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.Arrays;
import jdk.incubator.vector.FloatVector;
import org.jspecify.annotations.Nullable;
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

  /** So many values are summed in all heads before the next, so that memory is read in order. */
  private static final int VALUES = 32;

  /** The even and the odd lanes of two vectors. Their sum halves the lanes of each dot product. */
  private static final FloatVector EVEN = everyOther(0), ODD = everyOther(1);

  private final QueryBlock.Operands in;
  private final Heads heads;
  private final ScoreRules rules;
  private final Scratch scratch;
  private final float[] factors;
  private int[] keyAt = new int[64];
  private int[] valueAt = new int[64];
  private int firstPosition;
  private int count;

  SingleQuery(QueryBlock.Operands in, Heads heads, ScoreRules rules, Scratch scratch) {
    this.in = in;
    this.heads = heads;
    this.rules = rules;
    this.scratch = scratch;
    factors = new float[heads.count()];
  }

  private static FloatVector everyOther(int first) {
    float[] lanes = new float[LANES];
    for (int lane = 0; lane < LANES; lane++) {
      lanes[lane] = 2 * lane + first;
    }
    return fromArray(FLOATS, lanes, 0);
  }

  /** Starts again. The next keys have the positions from this one. */
  void forgetKeys(int position) {
    count = 0;
    firstPosition = position;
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

  /**
   * Writes the output of one row of the queries to some row of {@code out}.
   *
   * @param totals receives, in that same row, each head's greatest score and the sum of its weights
   */
  void attend(int row, int position, Floats out, int outRow, @Nullable Floats totals) {
    if (count == 0) {
      out.clearRows(outRow, outRow + 1);
      return;
    }
    int padded = Simd.whole(count + LANES - 1);
    float[] scores = dots(row, padded);
    for (int head = 0; head < heads.count(); head++) {
      int at = head * padded;
      rules.cap(scores, at, count, null);
      rules.place(head, position, firstPosition, scores, at, 1, count);
      Arrays.fill(scores, at + count, at + padded, Float.NEGATIVE_INFINITY);
      Spans.affine(scores, at, rules.unit(), 0, scores, at, padded);
      float top = Math.max(Spans.max(scores, at, padded), -Float.MAX_VALUE);
      float sum = Spans.exp(scores, at, top, scores, at, padded);
      factors[head] = sum == 0 ? 0 : 1 / sum;
      if (totals != null) {
        totals.set(outRow, 2 * head, top);
        totals.set(outRow, 2 * head + 1, sum);
      }
    }
    int size = heads.valueSize();
    for (int first = 0; first < count; first += VALUES) {
      for (int head = 0; head < heads.count(); head++) {
        int column = head / heads.perKey() * size;
        int outAt = out.at(outRow) + head * size - column;
        for (int c = 0; c < size; c += 4 * LANES) {
          mix(
              scores,
              head * padded,
              first,
              factors[head],
              column + c,
              size - c - LANES,
              out.data(),
              outAt);
        }
      }
    }
  }

  /** Returns [heads, padded]. */
  private float[] dots(int row, int padded) {
    int stride = padded / KEYS * LANES;
    float[] dots = scratch.floats(0, heads.count() * stride);
    for (int key = 0; key < count; key += KEYS) {
      score(in.q().at(row), key, Math.min(KEYS, count - key) - 1, dots, stride);
    }
    for (; stride > padded; stride /= 2) {
      for (int i = 0; i < heads.count() * stride; i += 2 * LANES) {
        FloatVector first = fromArray(FLOATS, dots, i);
        FloatVector second = fromArray(FLOATS, dots, i + LANES);
        EVEN.selectFrom(first, second).add(ODD.selectFrom(first, second)).intoArray(dots, i / 2);
      }
    }
    return dots;
  }

  /**
   * Leaves one vector for each head, a quarter of which sums to each of the dot products with some
   * keys. Those after {@code last} repeat that one.
   */
  private void score(int qAt, int first, int last, float[] dots, int stride) {
    float[] q = in.q().data();
    float[] k = in.k().data();
    int size = heads.size();
    int at0 = keyAt[first];
    int at1 = keyAt[first + Math.min(1, last)];
    int at2 = keyAt[first + Math.min(2, last)];
    int at3 = keyAt[first + last];
    for (int head = 0; head < heads.count(); head++) {
      int column = head / heads.perKey() * size;
      FloatVector sum0 = FloatVector.zero(FLOATS);
      FloatVector sum1 = sum0;
      FloatVector sum2 = sum0;
      FloatVector sum3 = sum0;
      for (int i = 0; i < size; i += LANES) {
        FloatVector query = fromArray(FLOATS, q, qAt + head * size + i);
        sum0 = query.fma(fromArray(FLOATS, k, at0 + column + i), sum0);
        sum1 = query.fma(fromArray(FLOATS, k, at1 + column + i), sum1);
        sum2 = query.fma(fromArray(FLOATS, k, at2 + column + i), sum2);
        sum3 = query.fma(fromArray(FLOATS, k, at3 + column + i), sum3);
      }
      FloatVector low = EVEN.selectFrom(sum0, sum1).add(ODD.selectFrom(sum0, sum1));
      FloatVector high = EVEN.selectFrom(sum2, sum3).add(ODD.selectFrom(sum2, sum3));
      EVEN.selectFrom(low, high)
          .add(ODD.selectFrom(low, high))
          .intoArray(dots, head * stride + first / KEYS * LANES);
    }
  }

  /** Adds some weighted values to four vectors of columns. None starts past {@code last}. */
  private void mix(
      float[] weights,
      int at,
      int first,
      float factor,
      int column,
      int last,
      float[] out,
      int outAt) {
    float[] v = in.v().data();
    int column1 = column + Math.min(LANES, last);
    int column2 = column + Math.min(2 * LANES, last);
    int column3 = column + Math.min(3 * LANES, last);
    FloatVector sum0 = FloatVector.zero(FLOATS);
    FloatVector sum1 = sum0;
    FloatVector sum2 = sum0;
    FloatVector sum3 = sum0;
    for (int key = first, end = Math.min(count, first + VALUES); key < end; key++) {
      FloatVector weight = FloatVector.broadcast(FLOATS, weights[at + key]);
      sum0 = weight.fma(fromArray(FLOATS, v, valueAt[key] + column), sum0);
      sum1 = weight.fma(fromArray(FLOATS, v, valueAt[key] + column1), sum1);
      sum2 = weight.fma(fromArray(FLOATS, v, valueAt[key] + column2), sum2);
      sum3 = weight.fma(fromArray(FLOATS, v, valueAt[key] + column3), sum3);
    }
    sum0 = sum0.mul(factor);
    sum1 = sum1.mul(factor);
    sum2 = sum2.mul(factor);
    sum3 = sum3.mul(factor);
    if (first > 0) {
      sum0 = sum0.add(fromArray(FLOATS, out, outAt + column));
      sum1 = sum1.add(fromArray(FLOATS, out, outAt + column1));
      sum2 = sum2.add(fromArray(FLOATS, out, outAt + column2));
      sum3 = sum3.add(fromArray(FLOATS, out, outAt + column3));
    }
    sum0.intoArray(out, outAt + column);
    sum1.intoArray(out, outAt + column1);
    sum2.intoArray(out, outAt + column2);
    sum3.intoArray(out, outAt + column3);
  }
}
