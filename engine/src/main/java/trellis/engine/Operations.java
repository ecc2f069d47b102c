package trellis.engine;

import java.util.List;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Dropout;
import trellis.kernels.Evaluate;
import trellis.kernels.Gate;
import trellis.kernels.Matrix;
import trellis.kernels.Scoring;
import trellis.kernels.Softmax;
import trellis.kernels.formula.Functions;

/**
 * Differentiable operations. Those on elements broadcast as a {@link Formula} does, and each is a
 * kernel of its own: a chain of them runs faster as one formula.
 */
public final class Operations {
  private static final Formula ADD = Formula.of((a, b) -> a.plus(b)).named("add");
  private static final Formula SUBTRACT = Formula.of((a, b) -> a.minus(b)).named("subtract");
  private static final Formula MULTIPLY = Formula.of((a, b) -> a.times(b)).named("multiply");
  private static final Formula DIVIDE = Formula.of((a, b) -> a.dividedBy(b)).named("divide");
  private static final Formula COMBINE =
      Formula.of((alpha, a, beta, b) -> alpha.times(a).plus(beta.times(b))).named("combine");
  private static final Formula MAXIMUM = Formula.of(Functions::maximum).named("maximum");
  private static final Formula MINIMUM = Formula.of(Functions::minimum).named("minimum");
  private static final Formula LESS_THAN = Formula.of((a, b) -> a.lessThan(b)).named("less than");
  private static final Formula GREATER_THAN =
      Formula.of((a, b) -> a.greaterThan(b)).named("greater than");
  private static final Formula WHERE = Formula.of(Functions::where).named("where");
  private static final Formula ABS = Formula.of(Functions::abs).named("abs");
  private static final Formula SQUARE = Formula.of(Functions::square).named("square");
  private static final Formula SQRT = Formula.of(Functions::sqrt).named("sqrt");
  private static final Formula RSQRT = Formula.of(Functions::rsqrt).named("rsqrt");
  private static final Formula EXP = Formula.of(Functions::exp).named("exp");
  private static final Formula LOG = Formula.of(Functions::log).named("log");
  private static final Formula SIN = Formula.of(Functions::sin).named("sin");
  private static final Formula COS = Formula.of(Functions::cos).named("cos");
  private static final Formula TANH = Formula.of(Functions::tanh).named("tanh");
  private static final Formula SIGMOID = Formula.of(Functions::sigmoid).named("sigmoid");
  private static final Formula DETACH = Formula.of(Functions::detach).named("detach");
  private static final Formula DROPOUT = Formula.of(Functions::masked).named("dropout");
  private static final Formula ROW_SUM =
      Formula.of((x, scale) -> Functions.sum(x).times(scale)).named("row sum");
  private static final Formula ROW_MAX = Formula.of(Functions::max).named("row max");
  private static final Formula LOG_SOFTMAX =
      Formula.of(x -> x.minus(Functions.logSumExp(x))).named("log softmax");

  private Operations() {}

  /** A copy in F32 or in the working type. A formula that is given an F32 matrix gives F32. */
  public static Tensor cast(Tensor x, DataType type) {
    return Rearrangements.cast(x, type);
  }

  public static Tensor add(Tensor a, Argument b) {
    return ADD.apply(a, b);
  }

  public static Tensor add(Tensor a, float b) {
    return add(a, Argument.of(b));
  }

  public static Tensor subtract(Tensor a, Argument b) {
    return SUBTRACT.apply(a, b);
  }

  public static Tensor subtract(Tensor a, float b) {
    return subtract(a, Argument.of(b));
  }

  /** The product of each pair of elements. */
  public static Tensor multiply(Tensor a, Argument b) {
    return MULTIPLY.apply(a, b);
  }

  public static Tensor multiply(Tensor a, float b) {
    return multiply(a, Argument.of(b));
  }

  public static Tensor divide(Tensor a, Argument b) {
    return DIVIDE.apply(a, b);
  }

  public static Tensor divide(Tensor a, float b) {
    return divide(a, Argument.of(b));
  }

  /** {@code alpha a + beta b}. */
  public static Tensor combine(float alpha, Tensor a, float beta, Tensor b) {
    return COMBINE.apply(Argument.of(alpha), a, Argument.of(beta), b);
  }

  public static Tensor maximum(Tensor a, Argument b) {
    return MAXIMUM.apply(a, b);
  }

  public static Tensor minimum(Tensor a, Argument b) {
    return MINIMUM.apply(a, b);
  }

  /** 1 where it holds, and elsewhere 0. */
  public static Tensor lessThan(Tensor a, Argument b) {
    return LESS_THAN.apply(a, b);
  }

  /** 1 where it holds, and elsewhere 0. */
  public static Tensor greaterThan(Tensor a, Argument b) {
    return GREATER_THAN.apply(a, b);
  }

  /** {@code then} where the condition is not zero, and elsewhere {@code otherwise}. */
  public static Tensor where(Argument condition, Argument then, Argument otherwise) {
    return WHERE.apply(condition, then, otherwise);
  }

  public static Tensor abs(Tensor x) {
    return ABS.apply(x);
  }

  public static Tensor square(Tensor x) {
    return SQUARE.apply(x);
  }

  public static Tensor sqrt(Tensor x) {
    return SQRT.apply(x);
  }

  public static Tensor rsqrt(Tensor x) {
    return RSQRT.apply(x);
  }

  public static Tensor exp(Tensor x) {
    return EXP.apply(x);
  }

  public static Tensor log(Tensor x) {
    return LOG.apply(x);
  }

  public static Tensor sin(Tensor x) {
    return SIN.apply(x);
  }

  public static Tensor cos(Tensor x) {
    return COS.apply(x);
  }

  public static Tensor tanh(Tensor x) {
    return TANH.apply(x);
  }

  public static Tensor sigmoid(Tensor x) {
    return SIGMOID.apply(x);
  }

  public static Tensor relu(Tensor x) {
    return Activations.RELU.apply(x);
  }

  public static Tensor gelu(Tensor x) {
    return Activations.GELU.apply(x);
  }

  public static Tensor swish(Tensor x) {
    return Activations.SWISH.apply(x);
  }

  /** The same values, through which no gradient flows. */
  public static Tensor detach(Tensor x) {
    return DETACH.apply(x);
  }

  /** Drops elements at this rate and scales up the rest, on a tape that has a dropout key. */
  public static Tensor dropout(Tensor x, float rate) {
    Dropout mask = x.tape().dropout(rate);
    return mask == null ? x : DROPOUT.apply(x, new Argument.Constant(new Evaluate.Mask(mask)));
  }

  /** The sum of all elements, as F32 [1, 1]. */
  public static Tensor sum(Tensor x) {
    return ROW_SUM.applyAndSumRows(x, Argument.of(1));
  }

  /** The mean of all elements, as F32 [1, 1]. */
  public static Tensor mean(Tensor x) {
    return ROW_SUM.applyAndSumRows(x, Argument.of(1f / x.value().size()));
  }

  /** The greatest element, as [1, 1]. */
  public static Tensor max(Tensor x) {
    return rowMaxima(transpose(rowMaxima(x)));
  }

  /** [rows, 1]. */
  public static Tensor rowSums(Tensor x) {
    return ROW_SUM.apply(x, Argument.of(1));
  }

  /** [rows, 1]. */
  public static Tensor rowMeans(Tensor x) {
    return ROW_SUM.apply(x, Argument.of(1f / x.columns()));
  }

  /** [rows, 1]. */
  public static Tensor rowMaxima(Tensor x) {
    return ROW_MAX.apply(x);
  }

  /** [1, columns]. */
  public static Tensor columnSums(Tensor x) {
    return MULTIPLY.applyAndSumRows(x, Argument.of(1));
  }

  /** [1, columns]. */
  public static Tensor columnMeans(Tensor x) {
    return MULTIPLY.applyAndSumRows(x, Argument.of(1f / x.rows()));
  }

  /** [1, columns]. */
  public static Tensor columnMaxima(Tensor x) {
    return transpose(rowMaxima(transpose(x)));
  }

  /** The matrix product. */
  public static Tensor matmul(Tensor a, Tensor b) {
    return matmul(a, false, b, false);
  }

  /** The matrix product, with either factor transposed first. */
  public static Tensor matmul(Tensor a, boolean transposeA, Tensor b, boolean transposeB) {
    return MatrixProduct.of(a, transposeA, b, transposeB);
  }

  public static Tensor transpose(Tensor x) {
    return Rearrangements.transpose(x);
  }

  public static Tensor sliceRows(Tensor x, int first, int count) {
    return Rearrangements.slice(x, whole -> whole.rows(first, count));
  }

  /** A copy of some columns. {@link Tensor#split} makes none. */
  public static Tensor sliceColumns(Tensor x, int first, int count) {
    return Rearrangements.slice(x, whole -> whole.columns(first, count));
  }

  /** The parts, one below another. */
  public static Tensor concatenateRows(Tensor... parts) {
    return Rearrangements.concatenate(List.of(parts), /* rows= */ true);
  }

  /** The parts, side by side. */
  public static Tensor concatenateColumns(Tensor... parts) {
    return Rearrangements.concatenate(List.of(parts), /* rows= */ false);
  }

  /** The same elements, row after row, in another shape. */
  public static Tensor reshape(Tensor x, int rows, int columns) {
    return Rearrangements.reshape(x, rows, columns);
  }

  /** From [rows, heads * headSize] to [rows * heads, headSize]. */
  public static Tensor headsToRows(Tensor x, int headSize) {
    return reshape(x, Math.multiplyExact(x.rows(), x.heads(headSize)), headSize);
  }

  /** From [rows * heads, headSize] to [rows, heads * headSize]. */
  public static Tensor rowsToHeads(Tensor x, int heads) {
    return reshape(x, x.rows() / Math.max(1, heads), Math.multiplyExact(heads, x.columns()));
  }

  /** The rows that I32 [1, count] ids name. A negative id gives zeros. */
  public static Tensor gather(Tensor x, Matrix ids) {
    return Rearrangements.gather(x, ids);
  }

  /** A plain embedding: {@link #gather} from a parameter. */
  public static Tensor embed(Tape tape, Parameter table, Matrix ids) {
    return Rearrangements.embed(tape, table, ids);
  }

  /** The logarithm of the softmax of each row. */
  public static Tensor logSoftmax(Tensor x) {
    return LOG_SOFTMAX.apply(x);
  }

  /** The softmax of each row. */
  public static Tensor softmax(Tensor x) {
    Tensor out = like(x);
    Matrix y = out.value();
    x.tape().device().run(new Softmax.Forward(x.value(), y));
    x.tape()
        .record(
            List.of(out),
            List.of(y),
            () ->
                x.addGradientBy(
                    dx -> x.tape().device().run(new Softmax.Backward(y, out.gradient(), dx))));
    return out;
  }

  /** {@code beta a + (1 - beta) b}, where {@code beta = sigmoid(logit)}. */
  public static Tensor sigmoidGate(Tensor logit, Tensor a, Tensor b) {
    Tensor out = like(logit, a, b);
    Matrix z = logit.value();
    Matrix x = a.value();
    Matrix y = b.value();
    logit.tape().device().run(new Gate.Forward(z, x, y, out.value()));
    logit
        .tape()
        .record(
            List.of(out),
            List.of(z, x, y),
            () ->
                Tensor.addGradientsBy(
                    List.of(logit, a, b),
                    d ->
                        logit
                            .tape()
                            .device()
                            .run(
                                new Gate.Backward(
                                    z, x, y, out.gradient(), d.get(0), d.get(1), d.get(2)))));
    return out;
  }

  /**
   * Multi-head attention of queries [query rows, width] to keys and values [key rows, key width].
   * Narrower keys have fewer heads, each shared by a group of query heads.
   */
  public static Tensor attend(
      Attention kernels, Attention.Layout layout, Tensor q, Tensor k, Tensor v) {
    return new Attender(kernels, null, null).whole(layout, q, k, v, null);
  }

  /** One step of causal self-attention, which also extends the cache. It has no backward pass. */
  public static Tensor attendStep(
      Attention kernels, Attention.Cache cache, int heads, Tensor q, Tensor k, Tensor v) {
    return new Attender(kernels, null, null).step(cache, heads, Scoring.PLAIN, q, k, v);
  }

  /** A new tensor of the shape that all the operands must have. */
  private static Tensor like(Tensor first, Tensor... others) {
    for (Tensor other : others) {
      other.valueBeside(first).requireShape("each operand", first.rows(), first.columns());
    }
    return first.tape().newTensor(first.rows(), first.columns());
  }
}
