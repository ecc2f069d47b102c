package trellis.kernels.formula;

/**
 * What a formula may call, beside the arithmetic of {@link Expression}. {@link #sum}, {@link #mean}
 * and {@link #max} run along each row, after every input has been repeated to the full shape.
 */
public final class Functions {
  private Functions() {}

  public static Expression constant(double value) {
    return new Expression(Operator.CONSTANT, (float) value);
  }

  /** The number of each element's column, from 0. */
  public static Expression column() {
    return Expression.of(Operator.COLUMN);
  }

  /** The number of columns. */
  public static Expression width() {
    return Expression.of(Operator.WIDTH);
  }

  public static Expression abs(Expression x) {
    return Expression.of(Operator.ABS, x);
  }

  public static Expression square(Expression x) {
    return x.times(x);
  }

  public static Expression sqrt(Expression x) {
    return Expression.of(Operator.SQRT, x);
  }

  /** One over the square root. */
  public static Expression rsqrt(Expression x) {
    return Expression.of(Operator.RSQRT, x);
  }

  /** x to a power. A negative x needs a whole exponent. */
  public static Expression pow(Expression x, double exponent) {
    if (exponent == 0) {
      return constant(1);
    } else if (exponent < 0) {
      return constant(1).dividedBy(pow(x, -exponent));
    } else if (exponent < 1) {
      return exponent == 0.5 ? sqrt(x) : exp(log(x).times(exponent));
    } else if (exponent != (int) exponent) {
      // The logarithm is kept from zero, where it would make the gradient NaN.
      Expression zero = x.equalTo(0);
      return where(zero, x.times(0), exp(log(where(zero, constant(1), x)).times(exponent)));
    } else if (exponent == 1) {
      return x;
    }
    return exponent % 2 == 0 ? square(pow(x, exponent / 2)) : pow(x, exponent - 1).times(x);
  }

  public static Expression exp(Expression x) {
    return Expression.of(Operator.EXP, x);
  }

  public static Expression log(Expression x) {
    return Expression.of(Operator.LOG, x);
  }

  public static Expression sin(Expression x) {
    return Expression.of(Operator.SIN, x);
  }

  public static Expression cos(Expression x) {
    return Expression.of(Operator.COS, x);
  }

  public static Expression tanh(Expression x) {
    return Expression.of(Operator.TANH, x);
  }

  public static Expression erf(Expression x) {
    return Expression.of(Operator.ERF, x);
  }

  public static Expression sigmoid(Expression x) {
    return Expression.of(Operator.SIGMOID, x);
  }

  /** The greater of two elements. Equal ones share the gradient. */
  public static Expression maximum(Expression a, Expression b) {
    return Expression.of(Operator.MAXIMUM, a, b);
  }

  /** The lesser of two elements. Equal ones share the gradient. */
  public static Expression minimum(Expression a, Expression b) {
    return maximum(a.negated(), b.negated()).negated();
  }

  public static Expression clamp(Expression x, double least, double most) {
    return where(x.lessThan(least), constant(least), where(x.greaterThan(most), constant(most), x));
  }

  /** {@code then} where the condition is not zero, and elsewhere {@code otherwise}. */
  public static Expression where(Expression condition, Expression then, Expression otherwise) {
    return Expression.of(Operator.WHERE, condition, then, otherwise);
  }

  /** x times a dropout mask, and zero where the mask is, even if x is not finite. */
  public static Expression masked(Expression x, Expression mask) {
    return where(mask, x.times(mask), constant(0));
  }

  /** The same values, through which no gradient flows. */
  public static Expression detach(Expression x) {
    return Expression.of(Operator.DETACH, x);
  }

  /** Each row's second half, and then its first. The width must be even. */
  public static Expression swapHalves(Expression x) {
    return Expression.of(Operator.SWAP_HALVES, x);
  }

  /** The sum of each row. */
  public static Expression sum(Expression x) {
    return Expression.of(Operator.ROW_SUM, x);
  }

  /** The mean of each row. */
  public static Expression mean(Expression x) {
    return sum(x).dividedBy(width());
  }

  /** The greatest element of each row. Equal ones share the gradient. */
  public static Expression max(Expression x) {
    return Expression.of(Operator.ROW_MAX, x);
  }

  /** The logarithm of the sum of each row's exponentials. */
  public static Expression logSumExp(Expression x) {
    Expression greatest = detach(max(x));
    return log(sum(exp(x.minus(greatest)))).plus(greatest);
  }

  /** The softmax of each row. */
  public static Expression softmax(Expression x) {
    Expression power = exp(x.minus(detach(max(x))));
    return power.dividedBy(sum(power));
  }
}
