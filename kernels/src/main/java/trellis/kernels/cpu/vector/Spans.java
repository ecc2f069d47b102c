package trellis.kernels.cpu.vector;

import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LE;
import static jdk.incubator.vector.VectorOperators.MAX;
import static jdk.incubator.vector.VectorOperators.NE;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;
import static trellis.kernels.cpu.vector.Simd.whole;

import jdk.incubator.vector.FloatVector;

/**
 * Vector loops over n consecutive floats, each given by an array and an index. An output may be one
 * of the inputs.
 *
 * <p>Kernels chain these on a row while it is in the nearest cache. Few, short methods are also
 * what the JIT compiles soonest.
 */
public final class Spans {
  private Spans() {}

  /** Quicker than {@link System#arraycopy} for a few vectors. */
  public static void copy(float[] x, int xAt, float[] out, int outAt, int n) {
    int i = 0;
    for (; i < whole(n); i += LANES) {
      FloatVector.fromArray(FLOATS, x, xAt + i).intoArray(out, outAt + i);
    }
    for (; i < n; i++) {
      out[outAt + i] = x[xAt + i];
    }
  }

  /** Adds some rows of n elements to {@code sums}, one after another. */
  public static void addRows(
      float[] x, int xAt, int stride, int rows, float[] sums, int sumsAt, int n) {
    int i = 0;
    for (; i < whole(n); i += LANES) {
      FloatVector sum = FloatVector.fromArray(FLOATS, sums, sumsAt + i);
      for (int row = 0; row < rows; row++) {
        sum = sum.add(FloatVector.fromArray(FLOATS, x, xAt + row * stride + i));
      }
      sum.intoArray(sums, sumsAt + i);
    }
    for (; i < n; i++) {
      for (int row = 0; row < rows; row++) {
        sums[sumsAt + i] += x[xAt + row * stride + i];
      }
    }
  }

  /** {@code out = factor x + term}. */
  public static void affine(
      float[] x, int xAt, float factor, float term, float[] out, int outAt, int n) {
    int i = 0;
    for (; i < whole(n); i += LANES) {
      FloatVector.fromArray(FLOATS, x, xAt + i).fma(factor, term).intoArray(out, outAt + i);
    }
    for (; i < n; i++) {
      out[outAt + i] = Math.fma(x[xAt + i], factor, term);
    }
  }

  /** {@code out = factor a + b}. */
  public static void addScaled(
      float factor, float[] a, int aAt, float[] b, int bAt, float[] out, int outAt, int n) {
    FloatVector factors = FloatVector.broadcast(FLOATS, factor);
    int i = 0;
    for (; i < whole(n); i += LANES) {
      FloatVector.fromArray(FLOATS, a, aAt + i)
          .fma(factors, FloatVector.fromArray(FLOATS, b, bAt + i))
          .intoArray(out, outAt + i);
    }
    for (; i < n; i++) {
      out[outAt + i] = Math.fma(a[aAt + i], factor, b[bAt + i]);
    }
  }

  /** {@code out = a + b}. */
  public static void add(float[] a, int aAt, float[] b, int bAt, float[] out, int outAt, int n) {
    addScaled(1, a, aAt, b, bAt, out, outAt, n);
  }

  /** {@code out = a b}. */
  public static void multiply(
      float[] a, int aAt, float[] b, int bAt, float[] out, int outAt, int n) {
    int i = 0;
    for (; i < whole(n); i += LANES) {
      FloatVector.fromArray(FLOATS, a, aAt + i)
          .mul(FloatVector.fromArray(FLOATS, b, bAt + i))
          .intoArray(out, outAt + i);
    }
    for (; i < n; i++) {
      out[outAt + i] = a[aAt + i] * b[bAt + i];
    }
  }

  /** {@code out = a b + c}. */
  public static void multiplyAdd(
      float[] a, int aAt, float[] b, int bAt, float[] c, int cAt, float[] out, int outAt, int n) {
    int i = 0;
    for (; i < whole(n); i += LANES) {
      FloatVector.fromArray(FLOATS, a, aAt + i)
          .fma(FloatVector.fromArray(FLOATS, b, bAt + i), FloatVector.fromArray(FLOATS, c, cAt + i))
          .intoArray(out, outAt + i);
    }
    for (; i < n; i++) {
      out[outAt + i] = Math.fma(a[aAt + i], b[bAt + i], c[cAt + i]);
    }
  }

  /** Clears x wherever {@code signs} is zero or less. With x as its own signs, this is ReLU. */
  public static void rectify(float[] signs, int signsAt, float[] x, int xAt, int n) {
    int i = 0;
    for (; i < whole(n); i += LANES) {
      var off = FloatVector.fromArray(FLOATS, signs, signsAt + i).compare(LE, 0);
      FloatVector.fromArray(FLOATS, x, xAt + i).blend(0, off).intoArray(x, xAt + i);
    }
    for (; i < n; i++) {
      x[xAt + i] = signs[signsAt + i] <= 0 ? 0 : x[xAt + i];
    }
  }

  public static float sum(float[] x, int xAt, int n) {
    FloatVector sums = FloatVector.zero(FLOATS);
    int i = 0;
    for (; i < whole(n); i += LANES) {
      sums = sums.add(FloatVector.fromArray(FLOATS, x, xAt + i));
    }
    float sum = Simd.sum(sums);
    for (; i < n; i++) {
      sum += x[xAt + i];
    }
    return sum;
  }

  /** Leaves the sum or the maximum of each of some vectors in its first lane. */
  public static void reduceEach(float[] vectors, int count, boolean sum) {
    for (int at = 0; at < count * LANES; at += LANES) {
      FloatVector lanes = FloatVector.fromArray(FLOATS, vectors, at);
      vectors[at] = sum ? Simd.sum(lanes) : lanes.reduceLanes(MAX);
    }
  }

  public static float dot(float[] a, int aAt, float[] b, int bAt, int n) {
    FloatVector sums = FloatVector.zero(FLOATS);
    int i = 0;
    for (; i < whole(n); i += LANES) {
      sums =
          FloatVector.fromArray(FLOATS, a, aAt + i)
              .fma(FloatVector.fromArray(FLOATS, b, bAt + i), sums);
    }
    float sum = Simd.sum(sums);
    for (; i < n; i++) {
      sum = Math.fma(a[aAt + i], b[bAt + i], sum);
    }
    return sum;
  }

  /** The greatest element that is not NaN, or minus infinity. */
  public static float max(float[] x, int xAt, int n) {
    FloatVector even = FloatVector.broadcast(FLOATS, Float.NEGATIVE_INFINITY);
    FloatVector odd = even;
    int i = 0;
    for (; i < whole(n); i += LANES) {
      // Two running maxima take turns, which halves the wait for each comparison.
      FloatVector v = FloatVector.fromArray(FLOATS, x, xAt + i);
      FloatVector greater = even.blend(v, v.compare(GT, even));
      even = odd;
      odd = greater;
    }
    float max = even.blend(odd, odd.compare(GT, even)).reduceLanes(MAX);
    for (; i < n; i++) {
      max = x[xAt + i] > max ? x[xAt + i] : max;
    }
    return max;
  }

  /** The first index from {@code from} whose element exceeds the bar, or n. */
  public static int firstAbove(float[] x, int xAt, int from, int n, float bar) {
    int i = from;
    for (; i <= n - LANES; i += LANES) {
      var above = FloatVector.fromArray(FLOATS, x, xAt + i).compare(GT, bar);
      if (above.anyTrue()) {
        return i + above.firstTrue();
      }
    }
    while (i < n && !(x[xAt + i] > bar)) {
      i++;
    }
    return i;
  }

  /** Lists the indices of what is not zero. Returns how many, or {@code most + 1} for any more. */
  public static int listNonZero(float[] x, int xAt, int n, int[] list, int listAt, int most) {
    int count = 0;
    for (int first = 0; first < n; first += Long.SIZE) {
      long found = 0;
      int length = Math.min(Long.SIZE, n - first);
      int i = 0;
      for (; i < whole(length); i += LANES) {
        found |= FloatVector.fromArray(FLOATS, x, xAt + first + i).compare(NE, 0).toLong() << i;
      }
      for (; i < length; i++) {
        found |= (x[xAt + first + i] == 0 ? 0L : 1L) << i;
      }
      if (count + Long.bitCount(found) > most) {
        return most + 1;
      }
      for (; found != 0; found &= found - 1) {
        list[listAt + count++] = first + Long.numberOfTrailingZeros(found);
      }
    }
    return count;
  }

  /** {@code out = e^(x - shift)}, for powers up to 88. Returns their sum. */
  public static float exp(float[] x, int xAt, float shift, float[] out, int outAt, int n) {
    FloatVector sums = FloatVector.zero(FLOATS);
    int i = 0;
    for (; i < whole(n); i += LANES) {
      FloatVector e = Simd.exp(FloatVector.fromArray(FLOATS, x, xAt + i).sub(shift));
      e.intoArray(out, outAt + i);
      sums = sums.add(e);
    }
    float sum = Simd.sum(sums);
    for (; i < n; i++) {
      out[outAt + i] = (float) StrictMath.exp(x[xAt + i] - shift);
      sum += out[outAt + i];
    }
    return sum;
  }

  /** {@code out = 1 / (1 + e^-x)}. */
  public static void sigmoid(float[] x, int xAt, float[] out, int outAt, int n) {
    FloatVector one = FloatVector.broadcast(FLOATS, 1f);
    int i = 0;
    for (; i < whole(n); i += LANES) {
      FloatVector v = FloatVector.fromArray(FLOATS, x, xAt + i);
      FloatVector e = Simd.exp(v.abs().neg());
      one.blend(e, v.lt(0)).div(one.add(e)).intoArray(out, outAt + i);
    }
    for (; i < n; i++) {
      out[outAt + i] = (float) (1 / (1 + StrictMath.exp(-x[xAt + i])));
    }
  }
}
