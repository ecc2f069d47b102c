package trellis.kernels;

import static trellis.kernels.DataType.I32;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.kernels.formula.Expression;
import trellis.kernels.formula.Program;

/**
 * Computes a formula's results over a [rows, heads * width] frame, in F32 and in one fused kernel.
 * Each head's part of a row counts as a row of its own. Matrices may have any type and alignment.
 *
 * <p>An input with one row serves every row, one with {@code width} columns every head, and one
 * with a single column every column. An output with one row receives the sum over all rows, and
 * with {@code width} columns or a single one, over all heads too.
 *
 * @param inputs null for one that the program does not read
 * @param outputs one for each result. It may be the very matrix of an input that has its shape
 */
public record Evaluate(
    Program program, Frame frame, List<? extends @Nullable Input> inputs, List<Output> outputs)
    implements Op {
  private static final Program COPY = new Program("copy", List.of(Expression.input(0)));

  /** The full shape: [rows, heads * width]. */
  public record Frame(int rows, int heads, int width) {
    public Frame {
      if (rows < 0 || heads < 1 || width < 0 || (long) rows * heads > Integer.MAX_VALUE) {
        throw new IllegalArgumentException(
            "there is no shape of " + rows + " rows with " + heads + " heads of " + width);
      }
    }

    public int columns() {
      return heads * width;
    }

    /** Whether an operand with this many columns differs from column to column. */
    public boolean isWide(int columns) {
      return columns != 1 || width == 1;
    }

    /** How far the parts of two heads lie apart, in an operand with this many columns. */
    public int headStep(int columns) {
      return heads > 1 && columns == columns() ? width : 0;
    }

    /** Whether several rows or heads add to each element of an output. */
    public boolean sumsInto(Matrix output) {
      return output.rows() != rows || (heads > 1 && output.columns() != columns());
    }

    /** Whether an output may have this shape. */
    public boolean canWrite(int outputRows, int outputColumns) {
      boolean wholeRows = outputColumns == columns();
      return heads == 1
          ? fits(outputRows, outputColumns)
          : fits(1, outputColumns) && outputRows == (wholeRows ? rows : 1);
    }

    private boolean fits(int operandRows, int operandColumns) {
      return (operandRows == rows || operandRows == 1)
          && (operandColumns == columns() || operandColumns == width || operandColumns == 1);
    }

    @Override
    public String toString() {
      return "[" + rows + ", " + (heads == 1 ? "" : heads + " heads of ") + width + "]";
    }
  }

  /** Where an input's values come from. */
  public sealed interface Input {
    /** Its rows, or 1 if it suits any frame. */
    default int rows() {
      return 1;
    }

    /** Its columns, or 1 if it suits any frame. */
    default int columns() {
      return 1;
    }

    /** Whether it differs from column to column. */
    default boolean isWideIn(Frame frame) {
      return frame.isWide(columns());
    }
  }

  /** A matrix as it is. */
  public record Values(Matrix matrix) implements Input {
    @Override
    public int rows() {
      return matrix.rows();
    }

    @Override
    public int columns() {
      return matrix.columns();
    }
  }

  /** A matrix's transpose. */
  public record Transposed(Matrix matrix) implements Input {
    @Override
    public int rows() {
      return matrix.columns();
    }

    @Override
    public int columns() {
      return matrix.rows();
    }
  }

  /** The rows of a table that I32 [1, rows] ids name. A negative id gives zeros. */
  public record Lookup(Matrix table, Matrix ids) implements Input {
    public Lookup {
      Require.matrix("the ids", ids, I32, 1, ids.columns());
    }

    @Override
    public int rows() {
      return ids.columns();
    }

    @Override
    public int columns() {
      return table.columns();
    }
  }

  /** Zero for each dropped element, and the dropout's scale for each kept one. */
  public record Mask(Dropout dropout) implements Input {
    @Override
    public boolean isWideIn(Frame frame) {
      return true;
    }
  }

  /** A number. Unlike a program's constant, it can change without new code being generated. */
  public record Scalar(float value) implements Input {
    @Override
    public boolean isWideIn(Frame frame) {
      return false;
    }
  }

  /** Where a result goes, and whether it is added to what is there. */
  public record Output(Matrix matrix, boolean accumulate) {}

  public Evaluate {
    if (inputs.size() < program.inputs() || outputs.size() != program.results().size()) {
      throw new IllegalArgumentException(program + " has other numbers of inputs and outputs");
    }
    if (program.swaps() && frame.width() % 2 != 0) {
      throw new IllegalArgumentException("the rows of " + frame + " have no two halves to swap");
    }
    for (int i = 0; i < inputs.size(); i++) {
      Input input = inputs.get(i);
      if (input == null ? program.reads(i) : !frame.fits(input.rows(), input.columns())) {
        throw new IllegalArgumentException(
            "input %s of %s must be %s, or one row or column of that, but is %s"
                .formatted(
                    i + 1,
                    program,
                    frame,
                    input == null ? "absent" : List.of(input.rows(), input.columns())));
      }
    }
    for (int i = 0; i < outputs.size(); i++) {
      Matrix out = outputs.get(i).matrix();
      if (out.type() == I32 || !frame.canWrite(out.rows(), out.columns())) {
        throw new IllegalArgumentException(program + " cannot write " + frame + " to " + out);
      }
      outputs.subList(0, i).forEach(other -> Require.apart("an output", out, other.matrix()));
      for (Input input : inputs) {
        Matrix source = sourceOf(input);
        boolean inPlace = input instanceof Values && !program.swaps() && !frame.sumsInto(out);
        if (source != null && !(inPlace && source.equals(out) && frame.isWide(out.columns()))) {
          Require.apart("an output", out, source);
        }
      }
    }
  }

  /** Writes an input to a matrix, or adds it: repeated, or summed over rows, to fit. */
  public static Evaluate copy(Input from, Matrix to, boolean accumulate) {
    int rows = from.rows() == 1 ? to.rows() : from.rows();
    return new Evaluate(
        COPY, new Frame(rows, 1, to.columns()), List.of(from), List.of(new Output(to, accumulate)));
  }

  /** Adds one matrix to another. */
  public static Evaluate add(Matrix from, Matrix to) {
    return copy(new Values(from), to, true);
  }

  /** The matrix that holds an input's values, if there is one. */
  public static @Nullable Matrix sourceOf(@Nullable Input input) {
    return switch (input) {
      case Values values -> values.matrix();
      case Transposed transposed -> transposed.matrix();
      case Lookup lookup -> lookup.table();
      case null, default -> null;
    };
  }

  @Override
  public List<Matrix> workingOperands() {
    return List.of();
  }

  @Override
  public List<IndexRule> indexRules() {
    List<IndexRule> rules = new ArrayList<>();
    for (Input input : inputs) {
      if (input instanceof Lookup(Matrix table, Matrix ids)) {
        rules.add(new KnownInts.Below("id", ids, table.rows()));
      }
    }
    return rules;
  }

  @Override
  public String name() {
    return program.name();
  }
}
