package trellis.engine.layers;

import static trellis.kernels.formula.Functions.constant;
import static trellis.kernels.formula.Functions.masked;
import static trellis.kernels.formula.Functions.mean;
import static trellis.kernels.formula.Functions.rsqrt;
import static trellis.kernels.formula.Functions.square;

import java.util.List;
import trellis.engine.Argument;
import trellis.engine.Formula;
import trellis.engine.Initializer;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.kernels.Normalization;
import trellis.kernels.formula.Expression;

/** Root-mean-square normalisation, alone or fused with the bias, dropout and residual before it. */
public final class RmsNorm implements Norm {
  /** Of rows and their gain. */
  public static final Formula FORMULA =
      Formula.of((x, gain) -> normalize(x, gain, constant(Normalization.EPSILON)))
          .named("rms norm");

  private static final Formula ALONE = Formula.of(RmsNorm::normalize).named("rms norm");
  private static final Formula AFTER_BRANCH =
      Formula.ofMany(6, x -> List.of(normalize(sum(x), x.get(4), x.get(5))))
          .named("residual rms norm");

  private static final Formula KEEPING_SUM =
      Formula.ofMany(6, RmsNorm::sumAndNorm).named("residual rms norm");

  private final Parameter gain;

  private final Argument epsilon;

  public RmsNorm(ParameterScope scope, int width) {
    this(scope, width, Normalization.EPSILON);
  }

  /** {@code epsilon} is added to the mean square. */
  public RmsNorm(ParameterScope scope, int width, float epsilon) {
    this.epsilon = Argument.of(epsilon);
    gain = scope.declare("weight", 1, width, Initializer.constant(1));
  }

  private static Expression normalize(Expression x, Expression gain, Expression epsilon) {
    return x.times(rsqrt(mean(square(x)).plus(epsilon))).times(gain);
  }

  /** Of what {@link #arguments} gives. */
  private static Expression sum(List<Expression> x) {
    return x.get(0).plus(masked(x.get(1).plus(x.get(2)), x.get(3)));
  }

  private static List<Expression> sumAndNorm(List<Expression> x) {
    Expression sum = sum(x);
    return List.of(sum, normalize(sum, x.get(4), x.get(5)));
  }

  @Override
  public Tensor apply(Tensor x) {
    requireWidth(x, x.rows());
    return ALONE.apply(x, gain, epsilon);
  }

  @Override
  public Tensor apply(Tensor residual, Branch branch, float dropout) {
    return AFTER_BRANCH.apply(arguments(residual, branch, dropout));
  }

  @Override
  public Result applyKeepingSum(Tensor residual, Branch branch, float dropout) {
    List<Tensor> results = KEEPING_SUM.applyAll(arguments(residual, branch, dropout));
    return new Result(results.getFirst(), results.getLast());
  }

  /** Normalises each head of [rows, heads * width] by itself, with the one gain. */
  public Tensor applyPerHead(Tensor x) {
    return ALONE.applyPerHead(x.heads(gain.columns()), x, gain, epsilon);
  }

  private Argument[] arguments(Tensor residual, Branch branch, float dropout) {
    requireWidth(residual, residual.rows());
    requireWidth(branch.values(), residual.rows());
    Parameter bias = branch.bias();
    return new Argument[] {
      residual,
      branch.values(),
      bias == null ? Argument.of(0) : bias,
      Argument.dropoutMask(residual.tape(), dropout),
      gain,
      epsilon
    };
  }

  private void requireWidth(Tensor x, int rows) {
    x.value().requireShape("the input of " + gain.name(), rows, gain.columns());
  }
}
