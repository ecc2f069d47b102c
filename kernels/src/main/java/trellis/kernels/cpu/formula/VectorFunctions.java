package trellis.kernels.cpu.formula;

import trellis.kernels.cpu.formula.VectorCode.Local;

/**
 * Writes the elementary functions out as arithmetic. The Vector API's own change their bits when
 * the JIT compiles them, and a call of ours that it did not inline would put its vectors on the
 * heap. Each is within a few units of the last place.
 */
record VectorFunctions(VectorCode code) {
  /** Adding this rounds to an integer, which it leaves in the low bits. */
  private static final float ROUNDER = 0x1.8p23f;

  /** Below this, an odd function's series is more exact than its formula for large numbers. */
  private static final float SMALL = 0.3f;

  /** 2^n e^r, with |r| at most ln(2) / 2. It is 0 below e^-87, and infinite above e^88.37. */
  Local exp(Local x) {
    Local rounded = fma(x, 1.442695f, ROUNDER + 127);
    Local n = apply("sub", rounded, ROUNDER + 127);
    Local r = fma(n, 2.1219444e-4f, fma(n, -0.6933594f, x));
    Local series = polynomial(r, 1f / 720, 1f / 120, 1f / 24, 1f / 6, 0.5f, 1, 1);
    Local y = apply("mul", series, floats(shift(bits(rounded), "LSHL", 23)));
    return where(less(88.37f, x), Float.POSITIVE_INFINITY, where(less(x, -87f), 0f, y));
  }

  Local sigmoid(Local x) {
    return apply("div", 1f, apply("add", exp(code.call(x, "neg")), 1f));
  }

  Local tanh(Local x) {
    Local large = apply("sub", 1f, apply("div", 2f, apply("add", exp(apply("add", x, x)), 1f)));
    return seriesIfSmall(x, large, 62f / 2835, -17f / 315, 2f / 15, -1f / 3, 1);
  }

  /** Abramowitz and Stegun's formula 7.1.26. */
  Local erf(Local x) {
    Local t = apply("div", 1f, fma(code.call(x, "abs"), 0.3275911f, 1f));
    Local factor = polynomial(t, 1.0614054f, -1.4531521f, 1.4214138f, -0.28449672f, 0.2548296f, 0);
    Local size = apply("sub", 1f, apply("mul", factor, exp(code.call(apply("mul", x, x), "neg"))));
    Local large = where(less(x, 0f), code.call(size, "neg"), size);
    float c = (float) (2 / Math.sqrt(Math.PI));
    return seriesIfSmall(x, large, c / 216, -c / 42, c / 10, -c / 3, c);
  }

  /** n ln(2) + 2 artanh((m - 1) / (m + 1)), for x = 2^n m with m within a factor of √2 of 1. */
  Local log(Local x) {
    Local subnormal = less(x, Float.MIN_NORMAL);
    Local bits = bits(where(subnormal, apply("mul", x, 0x1p23f), x));
    Local exponent = shift(code.call(bits, "sub", Float.floatToIntBits(0.70710677f)), "ASHR", 23);
    Local m = floats(code.call(bits, "sub", shift(exponent, "LSHL", 23)));
    Local rounded = floats(code.call(exponent, "add", Float.floatToIntBits(ROUNDER)));
    Local n = apply("sub", rounded, where(subnormal, ROUNDER + 23, ROUNDER));
    Local s = apply("div", apply("sub", m, 1f), apply("add", m, 1f));
    Local y = fma(n, 0.6931472f, oddSeries(s, 2f / 9, 2f / 7, 2f / 5, 2f / 3, 2));
    Local notPositive = where(less(x, 0f), Float.NaN, Float.NEGATIVE_INFINITY);
    y = where(less(0f, x), y, notPositive);
    return where(less(x, Float.POSITIVE_INFINITY), y, x);
  }

  /**
   * sin(x + turn π), as ±sin(r) with |r| at most π / 2. It loses digits beyond |x| = 10^6, where
   * neighbouring floats are a tenth of a radian apart.
   */
  Local sin(Local x, float turn) {
    Local rounded = apply("add", fma(x, (float) (1 / Math.PI), turn), ROUNDER);
    Local n = apply("sub", apply("sub", rounded, ROUNDER), turn);
    Local r = x;
    double rest = Math.PI;
    for (int part = 0; part < 2; part++) {
      r = fma(n, (float) -rest, r);
      rest -= (float) rest;
    }
    r = where(less(2f, code.call(r, "abs")), apply("sub", x, x), r);
    Local y = oddSeries(r, -1f / 39916800, 1f / 362880, -1f / 5040, 1f / 120, -1f / 6, 1);
    Local sign = shift(bits(rounded), "LSHL", 31);
    return floats(code.call(bits(y), "lanewise", code.operator("XOR"), sign));
  }

  private Local seriesIfSmall(Local x, Local large, float... coefficients) {
    return where(less(code.call(x, "abs"), SMALL), oddSeries(x, coefficients), large);
  }

  private Local oddSeries(Local x, float... coefficients) {
    return apply("mul", x, polynomial(apply("mul", x, x), coefficients));
  }

  /** The coefficients run from the highest power down. */
  private Local polynomial(Local x, float... coefficients) {
    Local sum = vector(coefficients[0]);
    for (int i = 1; i < coefficients.length; i++) {
      sum = fma(sum, x, coefficients[i]);
    }
    return sum;
  }

  /** Calls a method of one vector with another. Here and below, a float stands for a vector. */
  Local apply(String method, Object a, Object b) {
    return code.call(vector(a), method, vector(b));
  }

  Local compare(String comparison, Object a, Object b) {
    return code.call(vector(a), "compare", code.operator(comparison), vector(b));
  }

  Local where(Local mask, Object then, Object otherwise) {
    return code.call(vector(otherwise), "blend", vector(then), mask);
  }

  private Local less(Object a, Object b) {
    return compare("LT", a, b);
  }

  private Local fma(Local a, Object b, Object c) {
    return code.call(a, "fma", vector(b), vector(c));
  }

  private Local shift(Local bits, String direction, int places) {
    return code.call(bits, "lanewise", code.operator(direction), places);
  }

  private Local bits(Local floats) {
    return code.call(floats, "reinterpretAsInts");
  }

  private Local floats(Local bits) {
    return code.call(bits, "reinterpretAsFloats");
  }

  private Local vector(Object value) {
    return value instanceof Float number ? code.constant(number) : (Local) value;
  }
}
