package trellis.kernels.cuda.formula;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import trellis.kernels.formula.Operator;
import trellis.kernels.formula.Program;
import trellis.kernels.formula.Program.Step;

/** Writes a formula's kernel in CUDA C++, from the parts in formula.cuh. */
public final class FormulaSource {
  /** How a kernel reaches an input or an output. */
  enum Access {
    UNUSED,
    NUMBER,
    MASK,
    MEMORY,
    LOOKED_UP,
    SUMMED
  }

  /**
   * One of a kernel's parameters.
   *
   * @param type the C++ type of a matrix's elements
   * @param wide whether it has a value for each column
   */
  record Port(Access access, String type, boolean wide) {}

  private final Program program;
  private final List<Port> inputs;
  private final List<Port> outputs;
  private final BitSet wide;
  private final BitSet declared = new BitSet();
  private final StringBuilder text = new StringBuilder();
  private int depth;

  /** The ports are the inputs, and then the outputs. */
  FormulaSource(Program program, List<Port> ports) {
    this.program = program;
    inputs = ports.subList(0, ports.size() - program.results().size());
    outputs = ports.subList(inputs.size(), ports.size());
    wide = program.wideSteps(ports.stream().map(Port::wide).toList());
  }

  /** The kernel for inputs that have the full shape and the working type. It needs no GPU. */
  public static String of(Program program) {
    Port full = new Port(Access.MEMORY, "real", true);
    int ports = program.inputs() + program.results().size();
    return new FormulaSource(program, Collections.nCopies(ports, full)).text();
  }

  /** The kernel's name. */
  static String function(Program program) {
    return "formula_" + program.name().toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", "_");
  }

  String text() {
    line("#include \"formula.cuh\"\n");
    line("extern \"C\" __global__ void __launch_bounds__(THREADS)");
    open("    %s(Frame frame, %s) {", function(program), String.join(", ", parameters()));
    line("await_inputs();");
    line("Cursor at(frame);");
    return body();
  }

  /** The same as a device function, of a cursor and then the parameters. */
  String inlined(String name) {
    open("__forceinline__ void %s(const Cursor& at, %s) {", name, String.join(", ", parameters()));
    line("const auto& frame = at.frame;");
    return body();
  }

  private List<String> parameters() {
    List<String> parameters = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      if (inputs.get(i).access() != Access.UNUSED) {
        parameters.add(parameterType(inputs.get(i)) + " in" + i);
      }
    }
    for (int i = 0; i < outputs.size(); i++) {
      parameters.add(parameterType(outputs.get(i)) + " out" + i);
    }
    return parameters;
  }

  private String body() {
    for (int i = 0; i < outputs.size(); i++) {
      Port out = outputs.get(i);
      line(
          out.access() == Access.SUMMED
              ? "SummedOutput<%s, " + out.wide() + "> y%s{at, out%2$s};"
              : "Output<%s> y%s{at, out%2$s};",
          out.type(),
          i);
    }
    boolean sums = outputs.stream().anyMatch(out -> out.access() == Access.SUMMED);
    if (sums) {
      open("for (; at.block_has_rows(); at.advance()) {");
    }
    loadInputs();
    program.reductions().forEach(this::reduce);
    writeResults();
    if (sums) {
      close("}");
    }
    for (int i = 0; i < outputs.size(); i++) {
      if (outputs.get(i).access() == Access.SUMMED) {
        line("y%s.finish();", i);
      }
    }
    close("}");
    return text.toString();
  }

  private static String parameterType(Port port) {
    return switch (port.access()) {
      case NUMBER -> "float";
      case MASK -> "Dropout";
      case UNUSED, MEMORY, LOOKED_UP, SUMMED -> "Operand<" + port.type() + ">";
    };
  }

  private static String source(Port port) {
    return port.access() == Access.MASK
        ? "Mask"
        : "Memory<%s, %s>".formatted(port.type(), port.access() == Access.LOOKED_UP);
  }

  private void loadInputs() {
    for (int i : wide.stream().filter(this::isInput).toArray()) {
      Step step = step(i);
      line(
          "Input<%s, %s> row%s(at, in%s);",
          source(inputs.get(step.input())), step.swapped(), i, step.input());
    }
  }

  private void reduce(List<Integer> reductions) {
    int first = reductions.getFirst();
    List<Integer> sums = reductions.stream().filter(this::isSum).toList();
    List<Integer> maxima = reductions.stream().filter(r -> !isSum(r)).toList();
    if (!sums.isEmpty()) {
      line("float sums%s[%s] = {};", first, sums.size());
    }
    if (!maxima.isEmpty()) {
      String lowest = String.join(", ", Collections.nCopies(maxima.size(), "-INFINITY"));
      line("float maxima%s[] = {%s};", first, lowest);
    }
    List<String> updates = new ArrayList<>();
    List<String> totals = new ArrayList<>();
    for (int r : reductions) {
      String total =
          "%s%s[%s]"
              .formatted(
                  isSum(r) ? "sums" : "maxima", first, (isSum(r) ? sums : maxima).indexOf(r));
      String update = isSum(r) ? "%s += v%s;" : "%s = maximum(%1$s, v%s);";
      updates.add(update.formatted(total, step(r).operands().getFirst()));
      totals.add("float v%s = %s;".formatted(r, total));
      declared.set(r);
    }
    List<Integer> terms = reductions.stream().map(r -> step(r).operands().getFirst()).toList();
    pass(terms, List.of(), updates, List.of());
    if (!sums.isEmpty()) {
      line("row_sums(sums%s);", first);
    }
    if (!maxima.isEmpty()) {
      line("row_maxima(maxima%s);", first);
    }
    totals.forEach(total -> line("%s", total));
  }

  private void writeResults() {
    List<String> vectors = new ArrayList<>();
    List<String> elements = new ArrayList<>();
    List<String> stores = new ArrayList<>();
    List<String> narrow = new ArrayList<>();
    for (int i = 0; i < outputs.size(); i++) {
      int result = program.results().get(i);
      if (outputs.get(i).wide()) {
        vectors.add("Floats result%s;".formatted(i));
        elements.add("result%s[j] = v%s;".formatted(i, result));
        stores.add("y%s.write(i, column, result%1$s);".formatted(i));
      } else {
        narrow.add("y%s.write(v%s);".formatted(i, result));
      }
    }
    pass(program.results(), vectors, elements, stores);
    narrow.forEach(store -> line("%s", store));
  }

  /** Computes the targets, with statements before, for and after each vector's elements. */
  private void pass(
      List<Integer> targets, List<String> before, List<String> each, List<String> after) {
    List<String> loads = new ArrayList<>();
    List<String> steps = new ArrayList<>();
    for (int i : program.neededFor(targets)) {
      if (wide.get(i)) {
        steps.add("float v%s = %s;".formatted(i, expression(i)));
        if (isInput(i)) {
          loads.add("auto x%s = row%1$s(i, column);".formatted(i));
        }
      } else if (!declared.get(i)) {
        line("float v%s = %s;", i, expression(i));
        declared.set(i);
      }
    }
    if (each.isEmpty()) {
      return;
    }
    open("at.each([&](int i, int column) {");
    Stream.concat(loads.stream(), before.stream()).forEach(statement -> line("%s", statement));
    open("EACH_ELEMENT(j) {");
    Stream.concat(steps.stream(), each.stream()).forEach(statement -> line("%s", statement));
    close("}");
    after.forEach(statement -> line("%s", statement));
    close("});");
  }

  private String expression(int number) {
    Step step = step(number);
    String pattern =
        switch (step.operator()) {
          case INPUT -> input(number);
          case CONSTANT -> literal(step.literal());
          case COLUMN -> step.swapped() ? "at.swapped(column) + j" : "column + j";
          case WIDTH -> "frame.width";
          case ADD -> "v%s + v%s";
          case SUBTRACT -> "v%s - v%s";
          case MULTIPLY -> "v%s * v%s";
          case DIVIDE -> "v%s / v%s";
          case NEGATE -> "-v%s";
          case ABS -> "fabsf(v%s)";
          case MAXIMUM -> "maximum(v%s, v%s)";
          case SQRT -> "sqrtf(v%s)";
          case RSQRT -> "rsqrtf(v%s)";
          case EXP -> "expf(v%s)";
          case LOG -> "logf(v%s)";
          case SIN -> "sinf(v%s)";
          case COS -> "cosf(v%s)";
          case TANH -> "tanhf(v%s)";
          case ERF -> "erff(v%s)";
          case SIGMOID -> "sigmoid(v%s)";
          case LESS -> "v%s < v%s";
          case LESS_OR_EQUAL -> "v%s <= v%s";
          case EQUAL -> "v%s == v%s";
          case WHERE -> "v%s != 0.f ? v%s : v%s";
          case ROW_SUM, ROW_MAX, DETACH, SWAP_HALVES ->
              throw new IllegalArgumentException(step + " is not computed by element");
        };
    return pattern.formatted(step.operands().toArray());
  }

  private String input(int number) {
    int input = step(number).input();
    Port port = inputs.get(input);
    if (port.access() == Access.NUMBER) {
      return "in" + input;
    }
    return port.wide() ? "x" + number + "[j]" : source(port) + "(at, in" + input + ").first()";
  }

  private static String literal(float value) {
    return Float.isFinite(value)
        ? value + "f"
        : "__int_as_float(" + Float.floatToIntBits(value) + ")";
  }

  private boolean isInput(int number) {
    return step(number).operator() == Operator.INPUT;
  }

  private boolean isSum(int number) {
    return step(number).operator() == Operator.ROW_SUM;
  }

  private Step step(int number) {
    return program.steps().get(number);
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation is not among our libraries.
  private void line(String format, Object... arguments) {
    text.append("  ".repeat(depth)).append(format.formatted(arguments)).append('\n');
  }

  @SuppressWarnings("AnnotateFormatMethod")
  private void open(String format, Object... arguments) {
    line(format, arguments);
    depth++;
  }

  private void close(String closing) {
    depth--;
    line("%s", closing);
  }
}
