package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.Device;
import trellis.kernels.formula.Expression;
import trellis.kernels.testing.Backend;

/**
 * Random formulas on random shapes: their values against f64, and their gradients against finite
 * differences of that. {@code -Dtrellis.formulas=N} tries more.
 */
class FormulaPropertyTest {
  private static final int[] WIDTHS = {1, 2, 3, 8, 13, 16, 24, 32, 50, 64, 80, 256, 264, 777, 1040};
  private static final int[] ROWS = {1, 2, 5, 9, 33, 70};
  private static final int PROBES = 6;
  private static final double STEP = 1e-7;

  /** An input, which may be a slice of a wider tensor from an odd column. */
  private record Input(int rows, int columns, int margin, List<Double> values) {
    double at(int row, int column) {
      return values.get(indexOf(rows == 1 ? 0 : row, column % columns));
    }

    int indexOf(int row, int column) {
      return row * (margin + columns) + margin + column;
    }
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void randomFormulasMatchF64AndItsFiniteDifferences(Backend backend) {
    // Each costs a GPU two or three compilations.
    int cases = Integer.getInteger("trellis.formulas", backend == Backend.CPU ? 80 : 8);
    try (Device device = backend.open();
        Workspace workspace = new Workspace(device)) {
      for (int seed = 0; seed < cases; seed++) {
        try (Tape tape = Tape.training(workspace, null, false)) {
          var random = new SplittableRandom(backend == Backend.CUDA_BF16 ? ~seed : seed);
          new Case(random).check(tape, backend == Backend.CUDA_BF16 ? 1e-2 : 1e-4, "seed " + seed);
        }
      }
    }
  }

  private static final class Case {
    private final SplittableRandom random;
    private final int rows;
    private final int heads;
    private final int width;
    private final boolean sumsRows;
    private final List<Input> inputs = new ArrayList<>();
    private final RandomFormula formula;

    Case(SplittableRandom random) {
      this.random = random;
      rows = ROWS[random.nextInt(ROWS.length)];
      heads = random.nextInt(4) == 0 ? 3 : 1;
      width = WIDTHS[random.nextInt(WIDTHS.length - (heads > 1 ? 3 : 0))];
      sumsRows = heads == 1 && random.nextInt(5) == 0;
      inputs.add(input(rows, heads * width));
      for (int more = random.nextInt(3); more > 0; more--) {
        inputs.add(
            switch (random.nextInt(4)) {
              case 0 -> input(rows, heads * width);
              case 1 -> input(1, width);
              case 2 -> input(heads == 1 ? rows : 1, 1);
              default -> input(1, 1);
            });
      }
      List<Expression> arguments =
          IntStream.range(0, inputs.size()).mapToObj(Expression::input).toList();
      formula = RandomFormula.of(random, arguments, width % 2 == 0);
    }

    private Input input(int inputRows, int columns) {
      int margin = new int[] {0, 0, 0, 8, 3}[random.nextInt(5)];
      return new Input(inputRows, columns, margin, values(inputRows * (margin + columns)));
    }

    /** Bf16 holds these exactly. */
    private List<Double> values(int count) {
      return new ArrayList<>(random.ints(count, -128, 129).mapToObj(n -> n / 64.0).toList());
    }

    private static Tensor variable(Tape tape, int rows, List<Double> values) {
      float[] floats = new float[values.size()];
      IntStream.range(0, floats.length).forEach(i -> floats[i] = values.get(i).floatValue());
      return tape.variable(rows, floats.length / rows, floats);
    }

    void check(Tape tape, double tolerance, String seed) {
      String name = "%s: %s on %s x %s x %s".formatted(seed, formula.text(), rows, heads, width);
      List<Tensor> variables = new ArrayList<>();
      Argument[] arguments = new Argument[inputs.size()];
      for (Input input : inputs) {
        variables.add(variable(tape, input.rows(), input.values()));
        arguments[variables.size() - 1] =
            variables.getLast().splitWidths(input.margin(), input.columns()).getLast();
      }
      // A formula of heads must give whole rows, which a term of zero makes sure of.
      Expression result =
          heads == 1
              ? formula.expression()
              : formula.expression().plus(Expression.input(0).times(0));
      Formula compiled = Formula.ofMany(inputs.size(), _ -> List.of(result));
      Tensor y =
          sumsRows ? compiled.applyAndSumRows(arguments) : compiled.applyPerHead(heads, arguments);
      float[] actual = y.toArray();
      double[] expected = expected(y.columns());
      double noise = sumsRows ? Math.sqrt(rows) : 1;
      for (int i = 0; i < expected.length; i++) {
        assertEquals(expected[i], actual[i], tolerance * (noise + Math.abs(expected[i])), name);
      }

      List<Double> upstream = values(expected.length);
      tape.backward(y, variable(tape, y.rows(), upstream));
      for (int i = 0; i < inputs.size(); i++) {
        Input input = inputs.get(i);
        float[] gradient = variables.get(i).gradientToArray();
        double terms = (double) rows * heads * width / (input.rows() * input.columns());
        for (int probe = 0; probe < PROBES; probe++) {
          int at = probe == 0 ? gradient.length - 1 : random.nextInt(gradient.length);
          double slope = slope(input, at, y.columns(), upstream);
          double allowed = tolerance * (Math.sqrt(terms) + Math.abs(slope));
          assertEquals(
              slope, gradient[at], allowed, name + ", the gradient of x" + i + " at " + at);
        }
      }
    }

    private double slope(Input input, int at, int columns, List<Double> upstream) {
      double value = input.values().get(at);
      input.values().set(at, value + STEP);
      double[] above = expected(columns);
      input.values().set(at, value - STEP);
      double[] below = expected(columns);
      input.values().set(at, value);
      return IntStream.range(0, above.length)
          .mapToDouble(i -> upstream.get(i) * (above[i] - below[i]) / (2 * STEP))
          .sum();
    }

    private double[] expected(int columns) {
      double[] result = new double[(sumsRows ? 1 : rows) * columns];
      double[][] operands = new double[inputs.size()][width];
      for (int part = 0; part < rows * heads; part++) {
        int row = part / heads;
        int first = part % heads * width;
        for (int i = 0; i < inputs.size(); i++) {
          for (int column = 0; column < width; column++) {
            operands[i][column] = inputs.get(i).at(row, first + column);
          }
        }
        double[] values = formula.oracle().apply(operands);
        for (int column = 0; column < columns / heads; column++) {
          result[(sumsRows ? 0 : row * columns) + first + column] += values[column];
        }
      }
      return result;
    }
  }
}
