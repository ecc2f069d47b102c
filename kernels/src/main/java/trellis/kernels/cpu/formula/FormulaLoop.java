package trellis.kernels.cpu.formula;

import static java.lang.classfile.ClassFile.ACC_PUBLIC;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import jdk.incubator.vector.FloatVector;
import org.jspecify.annotations.Nullable;
import trellis.kernels.cpu.formula.VectorCode.Local;
import trellis.kernels.cpu.vector.Simd;
import trellis.kernels.formula.Operator;
import trellis.kernels.formula.Program;
import trellis.kernels.formula.Program.Step;

/**
 * Generates one pass of a formula over some rows as a class of its own, which the JIT compiles to a
 * single loop with every intermediate value in a register.
 *
 * <p>A pass reaches memory through ports: first the inputs, then the outputs, then a vector for
 * each reduction. A pass leaves a reduction's lanes there, and later ones find its total first.
 */
final class FormulaLoop {
  /** Row r of port p starts in {@code arrays[p]} at {@code starts[p] + r * strides[p]}. */
  interface Pass {
    void run(float[][] arrays, int[] starts, int[] strides, int rows, int width);
  }

  /**
   * All that the code depends on.
   *
   * @param wide for each input and then each output, whether it has a value for each column
   * @param adds for each output, whether the result is added to it
   * @param ragged whether rows, or their swapped halves, end within a vector
   * @param headSize the width if it is a head's, and otherwise 0. Heads are too short to repay the
   *     start of a loop that the JIT does not know the length of, and a model has one size
   */
  record Variant(
      Program program, List<Boolean> wide, List<Boolean> adds, boolean ragged, int headSize) {}

  /** A step's value in the first half of a row or the second. Without a swap there is one half. */
  private record Value(int step, int half) {}

  /** For the generated code. */
  static final FloatVector LANE_NUMBERS = FloatVector.zero(Simd.FLOATS).addIndex(1);

  private final Variant variant;
  private final Program program;
  private final BitSet wide;
  private final List<Integer> allReductions;
  private final VectorCode code;
  private final VectorFunctions math;
  private final Map<Value, Local> values = new HashMap<>();
  private final List<Local> arrays = new ArrayList<>();
  private final List<Local> rowStarts = new ArrayList<>();
  private final Local width;
  private final int halves;

  /** The columns of a half, the first one that the loop is at, and which of its lanes exist. */
  private final Local span;

  private Local column;
  private @Nullable Local inRow;

  private FormulaLoop(Variant variant, CodeBuilder builder) {
    this.variant = variant;
    program = variant.program();
    wide = program.wideSteps(variant.wide());
    allReductions = program.reductions().stream().flatMap(List::stream).toList();
    code = new VectorCode(builder);
    math = new VectorFunctions(code);
    halves = program.swaps() ? 2 : 1;
    width =
        variant.headSize() > 0 ? code.variable(variant.headSize()) : code.parameter(4, int.class);
    span = code.compute(int.class, CodeBuilder::idiv, width, halves);
    column = code.variable(0);
  }

  /** The pass that finds these reductions or, given none, writes the results. */
  static Pass generate(Variant variant, List<Integer> reductions) {
    var run = MethodTypeDesc.ofDescriptor("([[F[I[III)V");
    byte[] bytes =
        ClassFile.of()
            .build(
                ClassDesc.of(FormulaLoop.class.getName() + "Pass"),
                type ->
                    type.withInterfaceSymbols(VectorCode.describe(Pass.class))
                        .withMethodBody(
                            INIT_NAME,
                            MTD_void,
                            ACC_PUBLIC,
                            c -> c.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_())
                        .withMethodBody(
                            "run",
                            run,
                            ACC_PUBLIC,
                            c -> {
                              new FormulaLoop(variant, c).eachRow(reductions);
                              c.return_();
                            }));
    try {
      Class<?> type = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
      return (Pass) type.getDeclaredConstructor().newInstance();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot load the code of " + variant.program(), e);
    }
  }

  private void eachRow(List<Integer> reductions) {
    List<Local> strides = new ArrayList<>();
    for (int port = 0; port < variant.wide().size() + allReductions.size(); port++) {
      arrays.add(code.element(code.parameter(0, float[][].class), port));
      rowStarts.add(code.element(code.parameter(1, int[].class), port));
      strides.add(code.element(code.parameter(2, int[].class), port));
    }
    code.loop(
        code.parameter(3, int.class),
        1,
        _ -> {
          if (reductions.isEmpty()) {
            writeResults();
          } else {
            reduce(reductions);
          }
          for (int port = 0; port < strides.size(); port++) {
            code.assign(rowStarts.get(port), code.plus(rowStarts.get(port), strides.get(port)));
          }
        });
  }

  private void reduce(List<Integer> reductions) {
    List<Integer> terms = reductions.stream().map(r -> step(r).operands().getFirst()).toList();
    List<Local> totals = reductions.stream().map(r -> code.variable(neutral(r))).toList();
    eachVector(
        terms,
        () -> {
          for (int i = 0; i < halves * terms.size(); i++) {
            int reduction = reductions.get(i / halves);
            Local total = totals.get(i / halves);
            Local term = value(terms.get(i / halves), i % halves);
            term = inRow == null ? term : math.where(inRow, term, neutral(reduction));
            code.assign(total, code.call(total, isSum(reduction) ? "add" : "max", term));
          }
        });
    for (int i = 0; i < reductions.size(); i++) {
      int port = portOf(reductions.get(i));
      code.call(totals.get(i), "intoArray", arrays.get(port), rowStarts.get(port));
    }
  }

  private void writeResults() {
    List<Integer> results = program.results();
    int firstPort = variant.wide().size() - results.size();
    eachVector(
        results,
        () -> {
          for (int i = 0; i < halves * results.size(); i++) {
            int port = firstPort + i / halves;
            if (variant.wide().get(port)) {
              Local result = value(results.get(i / halves), i % halves);
              if (variant.adds().get(i / halves)) {
                result = code.call(load(port, i % halves), "add", result);
              }
              code.call(result, "intoArray", access(port, i % halves).toArray());
            }
          }
        });
    for (int i = 0; i < results.size(); i++) {
      Local array = arrays.get(firstPort + i);
      Local at = rowStarts.get(firstPort + i);
      if (!variant.wide().get(firstPort + i)) {
        Local result = code.call(value(results.get(i), 0), "lane", 0);
        if (variant.adds().get(i)) {
          result = code.compute(float.class, CodeBuilder::fadd, code.element(array, at), result);
        }
        code.compute(void.class, CodeBuilder::fastore, array, at, result);
      }
    }
  }

  /** Computes some steps, the narrow ones once and the wide ones in a loop that then uses them. */
  private void eachVector(List<Integer> targets, Runnable use) {
    int[] needed = program.neededFor(targets);
    for (int step : needed) {
      if (!wide.get(step)) {
        value(step, 0);
      }
    }
    code.loop(
        span,
        LANES,
        at -> {
          column = at;
          inRow = variant.ragged() ? code.call(code.species(), "indexInRange", at, span) : null;
          for (int i = 0; i < halves * targets.size(); i++) {
            value(targets.get(i / halves), i % halves);
          }
          use.run();
        });
  }

  private Local value(int number, int half) {
    Step step = step(number);
    if (step.swapped() && step.operator() == Operator.INPUT) {
      // The other half has loaded it, or will.
      int plain =
          program.steps().indexOf(new Step(Operator.INPUT, List.of(), step.literal(), false));
      if (plain >= 0) {
        return value(plain, 1 - half);
      }
    }
    Value key = new Value(number, wide.get(number) ? half : 0);
    if (!values.containsKey(key)) {
      values.put(key, compute(number, step, key.half()));
    }
    return Objects.requireNonNull(values.get(key));
  }

  private Local compute(int number, Step step, int half) {
    int source = step.swapped() ? 1 - half : half;
    List<Integer> operands = step.operands();
    return switch (step.operator()) {
      case INPUT -> wide.get(number) ? load(step.input(), source) : firstOf(step.input());
      case ROW_SUM, ROW_MAX -> firstOf(portOf(number));
      case CONSTANT -> code.constant(step.literal());
      case WIDTH -> toVector(width);
      case COLUMN ->
          code.call(code.field(FormulaLoop.class, "LANE_NUMBERS"), "add", toVector(at(source)));
      case LESS, LESS_OR_EQUAL, EQUAL -> math.where(holds(number, half), 1f, 0f);
      case WHERE ->
          math.where(
              holds(operands.get(0), half),
              value(operands.get(1), half),
              value(operands.get(2), half));
      default ->
          arithmetic(
              step.operator(), value(operands.getFirst(), half), value(operands.getLast(), half));
    };
  }

  private Local arithmetic(Operator operator, Local a, Local b) {
    return switch (operator) {
      case ADD -> code.call(a, "add", b);
      case SUBTRACT -> code.call(a, "sub", b);
      case MULTIPLY -> code.call(a, "mul", b);
      case DIVIDE -> code.call(a, "div", b);
      case MAXIMUM -> code.call(a, "max", b);
      case NEGATE -> code.call(a, "neg");
      case ABS -> code.call(a, "abs");
      case SQRT -> code.call(a, "sqrt");
      case RSQRT -> math.apply("div", 1f, code.call(a, "sqrt"));
      case EXP -> math.exp(a);
      case LOG -> math.log(a);
      case SIN -> math.sin(a, 0);
      case COS -> math.sin(a, 0.5f);
      case TANH -> math.tanh(a);
      case ERF -> math.erf(a);
      case SIGMOID -> math.sigmoid(a);
      default -> throw new IllegalArgumentException(operator + " is not arithmetic");
    };
  }

  /** The mask of the lanes where a step is not zero. */
  private Local holds(int number, int half) {
    List<Integer> operands = step(number).operands();
    String comparison =
        switch (step(number).operator()) {
          case LESS -> "LT";
          case LESS_OR_EQUAL -> "LE";
          case EQUAL -> "EQ";
          default -> null;
        };
    return comparison == null
        ? math.compare("NE", value(number, half), 0f)
        : math.compare(comparison, value(operands.get(0), half), value(operands.get(1), half));
  }

  private Local load(int port, int half) {
    List<Object> arguments = access(port, half);
    arguments.addFirst(code.species());
    return code.call(FloatVector.class, "fromArray", arguments.toArray());
  }

  /** The arguments that name the loop's present vector of a port. */
  private List<Object> access(int port, int half) {
    List<Object> arguments = new ArrayList<>();
    arguments.add(arrays.get(port));
    arguments.add(code.plus(rowStarts.get(port), at(half)));
    if (inRow != null) {
      arguments.add(inRow);
    }
    return arguments;
  }

  private Local at(int half) {
    return half == 0 ? column : code.plus(column, span);
  }

  private Local firstOf(int port) {
    return code.broadcast(code.element(arrays.get(port), rowStarts.get(port)));
  }

  private Local toVector(Local integer) {
    return code.broadcast(code.compute(float.class, CodeBuilder::i2f, integer));
  }

  private Local neutral(int reduction) {
    return code.constant(isSum(reduction) ? 0 : Float.NEGATIVE_INFINITY);
  }

  private boolean isSum(int reduction) {
    return step(reduction).operator() == Operator.ROW_SUM;
  }

  private int portOf(int reduction) {
    return variant.wide().size() + allReductions.indexOf(reduction);
  }

  private Step step(int number) {
    return program.steps().get(number);
  }
}
