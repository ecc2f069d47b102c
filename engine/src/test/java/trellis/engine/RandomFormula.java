package trellis.engine;

import static trellis.kernels.formula.Functions.column;
import static trellis.kernels.formula.Functions.constant;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.random.RandomGenerator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import trellis.kernels.formula.Expression;
import trellis.kernels.formula.Functions;

/**
 * A random expression, beside plain f64 loops that compute the same from one row of each input.
 * Functions are kept within their domains, and comparisons away from ties.
 */
record RandomFormula(String text, Expression expression, Function<double[][], double[]> oracle) {
  static RandomFormula of(RandomGenerator random, List<Expression> inputs, boolean evenWidth) {
    List<RandomFormula> made = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      int input = i;
      made.add(new RandomFormula("x" + i, inputs.get(i), rows -> rows[input]));
    }
    // Later steps reuse earlier ones, so values are shared as they are in real formulas.
    RandomFormula last = made.getFirst();
    for (int steps = 2 + random.nextInt(6); steps > 0; steps--) {
      RandomFormula other = made.get(random.nextInt(made.size()));
      last =
          random.nextBoolean()
              ? last.unary(random.nextInt(evenWidth ? 18 : 16))
              : binary(random.nextInt(7), last, other);
      made.add(last);
      if (random.nextInt(3) == 0) {
        last = binary(random.nextInt(7), made.get(random.nextInt(inputs.size())), last);
      }
    }
    return last;
  }

  private RandomFormula unary(int kind) {
    return switch (kind) {
      case 0 -> map("neg", Expression::negated, x -> -x);
      case 1 -> map("abs", x -> Functions.abs(x.plus(0.013)), x -> Math.abs(x + 0.013));
      case 2 -> positive().map("sqrt", Functions::sqrt, Math::sqrt);
      case 3 -> positive().map("rsqrt", Functions::rsqrt, x -> 1 / Math.sqrt(x));
      case 4 -> positive().map("log", Functions::log, Math::log);
      case 5 -> unary(8).map("exp", Functions::exp, Math::exp);
      case 6 -> map("sin", Functions::sin, Math::sin);
      case 7 -> map("cos", Functions::cos, Math::cos);
      case 8 -> map("tanh", Functions::tanh, Math::tanh);
      case 9 -> map("erf", Functions::erf, RandomFormula::erf);
      case 10 -> map("sigmoid", Functions::sigmoid, x -> 1 / (1 + Math.exp(-x)));
      case 11 -> positive().map("pow", x -> Functions.pow(x, -1.5), x -> Math.pow(x, -1.5));
      case 12, 13 -> reduce("mean", Functions::mean, row -> row.average().orElseThrow());
      case 14 -> tilted().reduce("max", Functions::max, row -> row.max().orElseThrow());
      case 15 -> reduce("lse", Functions::logSumExp, row -> Math.log(row.map(Math::exp).sum()));
      default ->
          byColumn(
              "swap",
              Functions.swapHalves(expression),
              row -> column -> row[((int) column + row.length / 2) % row.length]);
    };
  }

  private static RandomFormula binary(int kind, RandomFormula a, RandomFormula b) {
    return switch (kind) {
      case 0 -> a.zip("+", b, Expression::plus, Double::sum);
      case 1 -> a.zip("-", b, Expression::minus, (x, y) -> x - y);
      case 2, 3 -> a.zip("*", b, Expression::times, (x, y) -> x * y);
      case 4 -> a.zip("/", b.positive(), Expression::dividedBy, (x, y) -> x / y);
      case 5 ->
          a.zip(
              "min",
              b,
              (x, y) -> Functions.minimum(x, y.plus(0.017)),
              (x, y) -> Math.min(x, y + 0.017));
      default ->
          a.zip(
              "where",
              b,
              (x, y) -> Functions.where(x.atMost(y.plus(0.019)), x.times(y), constant(2).minus(y)),
              (x, y) -> x <= y + 0.019 ? x * y : 2 - y);
    };
  }

  private RandomFormula positive() {
    return map("positive", x -> Functions.square(x).plus(0.5), x -> x * x + 0.5);
  }

  /** No two columns tie. */
  private RandomFormula tilted() {
    return byColumn(
        "tilted",
        expression.plus(column().times(0.0071)),
        row -> column -> row[(int) column] + column * 0.0071);
  }

  private RandomFormula map(String name, UnaryOperator<Expression> f, DoubleUnaryOperator plain) {
    return byColumn(name, f.apply(expression), row -> c -> plain.applyAsDouble(row[(int) c]));
  }

  private RandomFormula reduce(
      String name, UnaryOperator<Expression> f, ToDoubleFunction<DoubleStream> plain) {
    return byColumn(
        name,
        f.apply(expression),
        row -> {
          double total = plain.applyAsDouble(Arrays.stream(row));
          return _ -> total;
        });
  }

  private RandomFormula byColumn(
      String name, Expression result, Function<double[], DoubleUnaryOperator> plain) {
    return new RandomFormula(
        name + "(" + text + ")",
        result,
        oracle.andThen(
            row ->
                IntStream.range(0, row.length).asDoubleStream().map(plain.apply(row)).toArray()));
  }

  private RandomFormula zip(
      String name, RandomFormula other, BinaryOperator<Expression> f, DoubleBinaryOperator plain) {
    return new RandomFormula(
        "(" + text + " " + name + " " + other.text + ")",
        f.apply(expression, other.expression),
        rows -> {
          double[] a = oracle.apply(rows);
          double[] b = other.oracle.apply(rows);
          return IntStream.range(0, a.length)
              .mapToDouble(i -> plain.applyAsDouble(a[i], b[i]))
              .toArray();
        });
  }

  /** By its series of positive terms. */
  static double erf(double x) {
    if (Math.abs(x) > 6) {
      return Math.signum(x);
    }
    double sum = 0;
    for (double term = x, n = 3; sum + term != sum && !Double.isNaN(sum); n += 2) {
      sum += term;
      term *= 2 * x * x / n;
    }
    return 2 / Math.sqrt(Math.PI) * Math.exp(-x * x) * sum;
  }
}
