package trellis.kernels.cuda.formula;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Evaluate;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.formula.FormulaSource.Access;
import trellis.kernels.cuda.formula.FormulaSource.Port;
import trellis.kernels.cuda.runtime.Structs;

/**
 * The formulas around a product, as the header and the argument that streamed_formulas.cuh takes.
 * Each comes from the code that its own kernel would have.
 */
public final class InlineFormulas {
  /** The most operands of one formula, which keeps a kernel's parameters small. */
  public static final int MOST_OPERANDS = 8;

  /** An operand or a number. */
  private record Argument(CudaFormulas.@Nullable Operand operand, float number) {}

  private final List<Argument> arguments = new ArrayList<>();
  private final StringBuilder members = new StringBuilder();
  private final StringBuilder functions = new StringBuilder();
  private final StringBuilder prefetches = new StringBuilder();
  private final StringBuilder before = new StringBuilder();
  private final StringBuilder after = new StringBuilder();

  /** Whether a formula's operands suit: whole vectors, and full outputs that are overwritten. */
  public static boolean suits(Evaluate op) {
    return op.inputs().size() + op.outputs().size() <= MOST_OPERANDS
        && op.outputs().stream()
            .allMatch(
                out ->
                    !out.accumulate()
                        && out.matrix().rows() == op.frame().rows()
                        && out.matrix().columns() == op.frame().columns())
        && CudaFormulas.isAligned(op)
        && op.inputs().stream().allMatch(InlineFormulas::suits);
  }

  private static boolean suits(Evaluate.@Nullable Input input) {
    Matrix source = Evaluate.sourceOf(input);
    return switch (input) {
      case null -> true;
      case Evaluate.Scalar _ -> true;
      case Evaluate.Values _, Evaluate.Lookup _ ->
          source != null && (source.type() == DataType.F32 || source.type() == DataType.BF16);
      case Evaluate.Mask _, Evaluate.Transposed _ -> false;
    };
  }

  /** Sets the formula that makes the product's x. */
  public void addBefore(Evaluate op) {
    before.append(call(op, "at"));
  }

  /** Adds a formula whose frame starts at some column of the product's y. */
  public void addAfter(Evaluate op, int firstColumn) {
    Evaluate.Frame frame = op.frame();
    String cursor =
        "Cursor{{%s}, row, c / %1$s, c %% %1$s, c %% %1$s + 1}".formatted(frame.width());
    after.append(
        "if (int c = column - %s; c >= 0 && c < %s) %s"
            .formatted(firstColumn, frame.columns(), call(op, cursor)));
  }

  private String call(Evaluate op, String cursor) {
    String name = FormulaSource.function(op.program()) + "_" + arguments.size();
    List<Port> ports = new ArrayList<>();
    List<String> actual = new ArrayList<>(List.of(cursor));
    for (Evaluate.Input input : op.inputs()) {
      if (input == null || !op.program().reads(ports.size())) {
        ports.add(new Port(Access.UNUSED, "", false));
        continue;
      }
      ports.add(CudaFormulas.port(input, op.frame()));
      actual.add(add(CudaFormulas.argument(input, op.frame()), ports.getLast()));
      if (input instanceof Evaluate.Values(Matrix vector) && vector.type() == DataType.F32) {
        prefetches.append("prefetch(%s.values); ".formatted(actual.getLast()));
      }
    }
    for (Evaluate.Output output : op.outputs()) {
      Matrix to = output.matrix();
      ports.add(new Port(Access.MEMORY, CudaFormulas.type(to), true));
      actual.add(add(CudaFormulas.argument(new Evaluate.Values(to), op.frame()), ports.getLast()));
    }
    functions.append(new FormulaSource(op.program(), ports).inlined(name));
    return "%s(%s); ".formatted(name, String.join(", ", actual));
  }

  /** Returns how the kernel names it. */
  private String add(Object value, Port port) {
    int index = arguments.size();
    arguments.add(
        value instanceof Float number
            ? new Argument(null, number)
            : new Argument((CudaFormulas.Operand) value, 0));
    members.append(
        "Operand<%s> operand%s; float number%2$s; "
            .formatted(value instanceof Float ? "float" : port.type(), index));
    return (value instanceof Float ? "f.number" : "f.operand") + index;
  }

  /** The text of generated_formulas.cuh. */
  public String header() {
    return """
    struct Formulas { %s};
    %s
    __forceinline__ void prefetch_parameters(const Formulas& f) { %s}
    __forceinline__ void before(const Cursor& at, const Formulas& f) { %s}
    __forceinline__ void after(int row, int column, const Formulas& f) { %s}
    """
        .formatted(
            members.isEmpty() ? "int none; " : members, functions, prefetches, before, after);
  }

  /** The struct {@code Formulas}. */
  public Structs argument() {
    return new Structs(arguments, Math.max(1, arguments.size()));
  }
}
