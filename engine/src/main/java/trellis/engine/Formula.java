package trellis.engine;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.kernels.cuda.formula.FormulaSource;
import trellis.kernels.formula.Derivatives;
import trellis.kernels.formula.Expression;
import trellis.kernels.formula.Program;

/**
 * Elementwise and row-wise mathematics, written once. The engine derives its backward pass, and
 * runs each direction as one fused kernel on either device. Keep it in a static field.
 *
 * <pre>
 * Formula SWIGLU = Formula.of((a, b) -> a.times(sigmoid(a)).times(b));
 * Tensor y = SWIGLU.apply(gate, up);
 * </pre>
 *
 * <p>An argument with one row serves every row, and one with one column every column. A result that
 * is the same in every column, such as a row's sum, has one column.
 */
public final class Formula {
  /** A formula of three arguments. */
  public interface OfThree {
    Expression apply(Expression a, Expression b, Expression c);
  }

  /** A formula of four arguments. */
  public interface OfFour {
    Expression apply(Expression a, Expression b, Expression c, Expression d);
  }

  /** For each argument, whether it differs from column to column, and whether it has a gradient. */
  record Usage(List<Boolean> wide, List<Boolean> differentiable) {}

  /**
   * What follows from a usage.
   *
   * @param backward takes the arguments and then the results' gradients
   * @param differentiated the arguments whose gradients {@code backward} gives
   */
  record Plan(List<Boolean> wideResults, Program backward, List<Integer> differentiated) {}

  private final int arity;
  private final List<Expression> results;
  private final Program forward;
  private final Map<Usage, Plan> plans = new ConcurrentHashMap<>();

  private Formula(String name, int arity, List<Expression> results) {
    this.arity = arity;
    this.results = List.copyOf(results);
    forward = new Program(name, results);
    if (results.isEmpty() || forward.inputs() > arity) {
      throw new IllegalArgumentException("a formula needs a result, made of its own arguments");
    }
  }

  public static Formula of(UnaryOperator<Expression> body) {
    return ofMany(1, x -> List.of(body.apply(x.getFirst())));
  }

  public static Formula of(BinaryOperator<Expression> body) {
    return ofMany(2, x -> List.of(body.apply(x.get(0), x.get(1))));
  }

  public static Formula of(OfThree body) {
    return ofMany(3, x -> List.of(body.apply(x.get(0), x.get(1), x.get(2))));
  }

  public static Formula of(OfFour body) {
    return ofMany(4, x -> List.of(body.apply(x.get(0), x.get(1), x.get(2), x.get(3))));
  }

  /** A formula of any number of arguments and results, for {@link #applyAll}. */
  public static Formula ofMany(int arity, Function<List<Expression>, List<Expression>> body) {
    return new Formula("formula", arity, body.apply(inputs(0, arity)));
  }

  private static List<Expression> inputs(int first, int count) {
    return IntStream.range(first, first + count).mapToObj(Expression::input).toList();
  }

  /** The same formula, under a name for profiles and messages. */
  public Formula named(String name) {
    return new Formula(name, arity, results);
  }

  /** Computes the result. At least one argument must be a tensor. */
  public Tensor apply(Argument... arguments) {
    return only(applyAll(arguments));
  }

  /** Computes each result. */
  public List<Tensor> applyAll(Argument... arguments) {
    return new FormulaCall(this, 1, arguments).run(/* sumRows= */ false);
  }

  /**
   * Cuts each row into equal heads, and treats each as a row of its own. An argument as wide as one
   * head serves them all.
   */
  public Tensor applyPerHead(int heads, Argument... arguments) {
    return only(new FormulaCall(this, heads, arguments).run(/* sumRows= */ false));
  }

  /** The sum of the result's rows, in the same kernel. A loss is one such call. */
  public Tensor applyAndSumRows(Argument... arguments) {
    return only(new FormulaCall(this, 1, arguments).run(/* sumRows= */ true));
  }

  private Tensor only(List<Tensor> tensors) {
    if (tensors.size() > 1) {
      throw new IllegalArgumentException(this + " has several results: call applyAll");
    }
    return tensors.getFirst();
  }

  /** The forward pass, for {@code device.run(new Evaluate(...))} on bare matrices. */
  public Program forward() {
    return forward;
  }

  /**
   * The backward pass for some arguments, all of which are wide. It takes the arguments and then
   * the results' gradients, and gives a gradient for each of those asked for that has one.
   */
  public Program backward(int... arguments) {
    List<Boolean> wanted = new ArrayList<>(Collections.nCopies(arity, false));
    IntStream.of(arguments).forEach(argument -> wanted.set(argument, true));
    return plan(new Usage(Collections.nCopies(arity, true), wanted)).backward();
  }

  /** The backward pass for all the arguments, which then also gives the results again. */
  public Program backwardAndResults() {
    Map<Integer, Expression> gradients =
        new TreeMap<>(
            Derivatives.of(
                results, inputs(arity, results.size()), Collections.nCopies(arity, true)));
    return new Program(
        this + " backward", Stream.concat(gradients.values().stream(), results.stream()).toList());
  }

  /** The two CUDA kernels, for arguments that all have the full shape. It needs no GPU. */
  public String cudaSource() {
    Program backward = backward(IntStream.range(0, arity).toArray());
    return FormulaSource.of(forward) + "\n" + FormulaSource.of(backward);
  }

  int arity() {
    return arity;
  }

  Plan plan(Usage usage) {
    return plans.computeIfAbsent(usage, this::derive);
  }

  private Plan derive(Usage usage) {
    Stream<Boolean> anyOutputs = results.stream().map(_ -> true);
    var wide = forward.wideSteps(Stream.concat(usage.wide().stream(), anyOutputs).toList());
    Map<Integer, Expression> gradients =
        Derivatives.of(results, inputs(arity, results.size()), usage.wide());
    List<Integer> differentiated =
        gradients.keySet().stream().filter(usage.differentiable()::get).sorted().toList();
    return new Plan(
        forward.results().stream().map(wide::get).toList(),
        new Program(this + " backward", differentiated.stream().map(gradients::get).toList()),
        differentiated);
  }

  @Override
  public String toString() {
    return forward.name();
  }
}
