package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ProductsTest extends KernelCases {
  /** In BF16, a product may be rounded before a separate pass adds to it. */
  private static final double ROUNDINGS = 3;

  record Shape(int rows, int inputs, int outputs, boolean sliced) {}

  Stream<Shape> shapes() {
    return cases(
        List.of(
            new Shape(1, 8, 8, false),
            new Shape(5, 64, 128, false),
            new Shape(37, 24, 72, true),
            new Shape(64, 136, 40, true),
            new Shape(1, 1, 1, false),
            new Shape(7, 13, 67, true),
            new Shape(70, 67, 3, false)),
        List.of(
            new Shape(301, 531, 150, true),
            new Shape(9, 130, 1100, false),
            new Shape(270, 300, 520, false)),
        List.of(
            new Shape(4096, 128, 384, false),
            new Shape(4031, 512, 512, true),
            new Shape(160, 128, 10_240, false),
            new Shape(1031, 515, 1001, true)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void forward(Shape shape) {
    sliced = shape.sliced();
    double[][] x = normal(shape.rows(), shape.inputs());
    double[][] w = normal(shape.outputs(), shape.inputs(), 1 / Math.sqrt(shape.inputs()));
    double[][] bias = normal(1, shape.outputs());
    double[][] old = normal(shape.rows(), shape.outputs());
    Matrix xOnDevice = put(x);
    Matrix weights = put(w);
    int[] rows = sample(shape.rows());
    double[][] product = timesTransposed(pick(x, rows), w);
    for (DataType type : Stream.of(working, DataType.F32).distinct().toList()) {
      for (int options = 0; options < 8; options++) {
        boolean biased = (options & 1) != 0;
        boolean relu = (options & 2) != 0;
        boolean accumulate = (options & 4) != 0;
        Matrix y = put(type, accumulate ? old : Grid.like(old, (_, _) -> Double.NaN), sliced);
        device.run(
            new Matmul.Forward(
                xOnDevice, weights, biased ? put(type, bias, false) : null, relu, y, accumulate));
        Grid.Cell sum =
            (r, c) ->
                product[r][c] + (biased ? bias[0][c] : 0) + (accumulate ? old[rows[r]][c] : 0);
        double[][] expected =
            Grid.like(product, (r, c) -> relu ? Math.max(0, sum.at(r, c)) : sum.at(r, c));
        String what =
            "%s y (bias %s, relu %s, accumulate %s)".formatted(type, biased, relu, accumulate);
        assertRows(what, expected, y, rows, type == DataType.BF16 && options > 0 ? ROUNDINGS : 0);
      }
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void inputGradient(Shape shape) {
    sliced = shape.sliced();
    double[][] dy = normal(shape.rows(), shape.outputs());
    double[][] w = normal(shape.outputs(), shape.inputs(), 1 / Math.sqrt(shape.outputs()));
    double[][] x = normal(shape.rows(), shape.inputs());
    int[] rows = sample(shape.rows());
    double[][] someX = pick(x, rows);
    double[][] someDy = pick(dy, rows);
    double[][] expected = timesTransposed(someDy, Grid.transpose(w));
    assertIsGradient(expected, someX, at -> Grid.dot(someDy, timesTransposed(at, w)));
    Matrix dyOnDevice = put(dy);
    Matrix weights = put(w);

    Matrix dx = poisoned(shape.rows(), shape.inputs());
    device.run(new Matmul.InputGradient(dyOnDevice, weights, dx, false));
    assertRows("dx", expected, dx, rows, 0);

    dx = put(x);
    device.run(new Matmul.InputGradient(dyOnDevice, weights, dx, true));
    assertRows("accumulated dx", Grid.plus(expected, someX), dx, rows, ROUNDINGS);

    dx = poisoned(shape.rows(), shape.inputs());
    Matrix rectified = put(Grid.like(x, (r, c) -> Math.max(0, x[r][c])));
    device.run(new Matmul.InputGradientThroughRelu(dyOnDevice, weights, rectified, dx));
    assertRows(
        "dx through ReLU",
        Grid.like(expected, (r, c) -> someX[r][c] > 0 ? expected[r][c] : 0),
        dx,
        rows,
        0);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void weightGradient(Shape shape) {
    sliced = shape.sliced();
    double[][] dy = normal(shape.rows(), shape.outputs());
    double[][] x = normal(shape.rows(), shape.inputs());
    double[][] old = normal(shape.outputs(), shape.inputs());
    double[][] oldBias = normal(1, shape.outputs());
    int[] rows = sample(shape.outputs());
    double[][] someDy = pick(Grid.transpose(dy), rows);
    double[][] expected = timesTransposed(someDy, Grid.transpose(x));
    assertIsGradient(expected, pick(old, rows), at -> Grid.dot(someDy, timesTransposed(at, x)));
    Matrix dyOnDevice = put(dy);
    Matrix xOnDevice = put(x);
    for (boolean biased : new boolean[] {false, true}) {
      Matrix dW = put(DataType.F32, Grid.like(old, (_, _) -> Double.NaN), sliced);
      Matrix dBias = biased ? poisonedF32(1, shape.outputs()) : null;
      device.run(new Matmul.WeightGradient(dyOnDevice, xOnDevice, dW, dBias, false));
      assertRows("dWeights", expected, dW, rows, 0);
      if (biased) {
        assertClose("dBias", Grid.sumOfRows(dy), dBias);
        set(dBias, oldBias);
      }
      set(dW, old);
      device.run(new Matmul.WeightGradient(dyOnDevice, xOnDevice, dW, dBias, true));
      assertRows("accumulated dWeights", Grid.plus(expected, pick(old, rows)), dW, rows, 0);
      if (biased) {
        assertClose("accumulated dBias", Grid.plus(Grid.sumOfRows(dy), oldBias), dBias);
      }
    }
  }

  @Test
  void seesWeightsChangeThroughAnyOperation() {
    double[][] x = normal(3, 16);
    double[][] w = normal(24, 16);
    Matrix xOnDevice = put(x);
    Matrix weights = put(normal(24, 16));
    Matrix y = poisoned(3, 24);
    device.run(new Matmul.Forward(xOnDevice, weights, null, false, y, false));

    set(weights, w);
    device.run(new Matmul.Forward(xOnDevice, weights, null, false, y, false));
    assertClose("y after a write", timesTransposed(x, w), y);

    device.run(new Elementwise.Zero(weights.rows(8, 16)));
    device.run(new Matmul.Forward(xOnDevice, weights, null, false, y, false));
    assertClose(
        "y after clearing", timesTransposed(x, Grid.like(w, (r, c) -> r < 8 ? w[r][c] : 0)), y);
  }

  @Test
  void gradientsRepeatTheirBits() {
    Matrix dy = put(normal(300, 24));
    Matrix x = put(normal(300, 16));
    Matrix weights = put(normal(24, 16));
    Matrix dx = poisoned(300, 16);
    Matrix dW = poisonedF32(24, 16);
    Matrix dBias = poisonedF32(1, 24);
    Runnable work =
        () -> {
          device.run(new Matmul.InputGradient(dy, weights, dx, false));
          device.run(new Matmul.WeightGradient(dy, x, dW, dBias, false));
        };
    assertRepeats(work, dx, dW, dBias);
  }

  /**
   * The rows to compare: all of them, or about 100 spread over a large result, its last included.
   */
  private static int[] sample(int rows) {
    int gap = rows <= 600 ? 1 : rows / 100 | 1;
    return IntStream.range(0, rows).filter(r -> r % gap == 0 || r == rows - 1).toArray();
  }

  private static double[][] pick(double[][] x, int[] rows) {
    return IntStream.of(rows).mapToObj(r -> x[r]).toArray(double[][]::new);
  }

  private static double[][] timesTransposed(double[][] a, double[][] b) {
    return Grid.of(a.length, b.length, (r, c) -> Grid.dot(a[r], b[c]));
  }

  private void assertRows(
      String what, double[][] expected, Matrix actual, int[] rows, double roundings) {
    double[][] values = get(actual);
    assertClose(what, expected, pick(values, rows), actual.type(), roundings);
    assertTrue(Double.isFinite(Grid.dot(values, values)), what + " is not finite everywhere");
  }
}
