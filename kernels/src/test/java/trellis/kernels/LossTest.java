package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class LossTest extends KernelCases {
  record Shape(int rows, int classes, int columns, float smoothing, boolean sliced) {}

  Stream<Shape> shapes() {
    return cases(
        List.of(
            new Shape(2, 5, 8, 0, false),
            new Shape(14, 64, 64, 0.1f, false),
            new Shape(10, 131, 192, 0.1f, true),
            new Shape(4, 2500, 2560, 0.2f, false),
            new Shape(2, 9701, 9728, 0.1f, false),
            new Shape(6, 2, 3, 0.1f, true),
            new Shape(4, 1001, 1001, 0.1f, false)),
        List.of(new Shape(90, 1001, 1001, 0.1f, false)),
        List.of(
            new Shape(100, 10_240, 10_240, 0.1f, false),
            new Shape(20, 40_931, 40_960, 0.1f, true),
            new Shape(4, 250_001, 250_048, 0.1f, false),
            new Shape(4, 50_257, 50_257, 0.1f, false)));
  }

  /** The losses by their definition. Without a weight, the twins are not used. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Oracle(int[] targets, int[] twins, int classes, double smoothing, double weight) {
    double wanted(int row, int c) {
      return (c == targets[row] ? 1 - smoothing : 0) + smoothing / classes;
    }

    double[][] logs(double[][] logits) {
      return Stream.of(logits).map(row -> Grid.logSoftmax(row, classes)).toArray(double[][]::new);
    }

    static double divergence(double[] logP, double[] logQ) {
      return IntStream.range(0, logP.length)
          .mapToDouble(c -> Math.exp(logP[c]) * (logP[c] - logQ[c]))
          .sum();
    }

    double[][] losses(double[][] logits) {
      double[][] logs = logs(logits);
      double[][] losses = new double[logits.length][2];
      for (int r = 0; r < logits.length; r++) {
        if (targets[r] >= 0) {
          for (int c = 0; c < classes; c++) {
            losses[r][0] -= wanted(r, c) * logs[r][c];
          }
          if (weight > 0) {
            losses[r][0] +=
                weight
                    * (divergence(logs[r], logs[twins[r]]) + divergence(logs[twins[r]], logs[r]))
                    / 4;
          }
          losses[r][1] = -logs[r][targets[r]];
        }
      }
      return losses;
    }

    /** The gradient of the sum of all rows' objectives. */
    double[][] gradient(double[][] logits) {
      double[][] logs = logs(logits);
      double[][] gradient = new double[logits.length][logits[0].length];
      for (int r = 0; r < logits.length; r++) {
        if (targets[r] >= 0) {
          double[] logQ = logs[weight > 0 ? twins[r] : r];
          double divergence = divergence(logs[r], logQ);
          for (int c = 0; c < classes; c++) {
            double p = Math.exp(logs[r][c]);
            double pull = p * (logs[r][c] - logQ[c] - divergence) + p - Math.exp(logQ[c]);
            gradient[r][c] = p - wanted(r, c) + weight / 2 * pull;
          }
        }
      }
      return gradient;
    }
  }

  /** Row r and its mirror image are twins. Some pairs are filler. */
  private Oracle oracle(Shape shape, double weight) {
    int rows = shape.rows();
    int[] targets = new int[rows];
    for (int r = 0; r < rows / 2; r++) {
      targets[r] = r == 0 ? shape.classes() - 1 : r % 3 == 2 ? -1 : random.nextInt(shape.classes());
      targets[rows - 1 - r] = targets[r];
    }
    int[] twins =
        IntStream.range(0, rows).map(r -> targets[r] < 0 ? -0x1234567 : rows - 1 - r).toArray();
    return new Oracle(targets, twins, shape.classes(), shape.smoothing(), weight);
  }

  /** Padding and filler hold NaN. */
  private static double[][] spoiled(double[][] logits, Oracle oracle) {
    return Grid.like(
        logits,
        (r, c) -> c < oracle.classes() && oracle.targets()[r] >= 0 ? logits[r][c] : Double.NaN);
  }

  private void assertGradient(Oracle oracle, double[][] values, Matrix logits) {
    double[][] gradient = oracle.gradient(values);
    assertIsGradient(gradient, values, at -> Grid.sumOfRows(oracle.losses(at))[0][0]);
    assertClose("gradient", gradient, logits);
    int padding = logits.columns() - oracle.classes();
    assertZeros(
        "gradient of the padding", logits.columns(oracle.classes(), padding), 0, logits.rows());
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void smoothed(Shape shape) {
    sliced = shape.sliced();
    Oracle oracle = oracle(shape, 0);
    double[][] values = normal(shape.rows(), shape.columns(), 3);
    Matrix logits = put(spoiled(values, oracle));
    for (boolean gradient : new boolean[] {false, true}) {
      assertExactly("logits before their gradient is asked for", spoiled(values, oracle), logits);
      Matrix losses = poisonedF32(shape.rows(), 2);
      device.run(
          new Loss.Smoothed(
              logits,
              ints(oracle.targets()),
              shape.classes(),
              shape.smoothing(),
              losses,
              gradient));
      assertClose("losses", oracle.losses(values), losses);
    }
    assertGradient(oracle, values, logits);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void consistent(Shape shape) {
    sliced = shape.sliced();
    Oracle oracle = oracle(shape, 5);
    double[][] values = normal(shape.rows(), shape.columns(), 2);
    Matrix logits = put(spoiled(values, oracle));
    Matrix losses = poisonedF32(shape.rows(), 2);
    device.run(
        new Loss.Consistent(
            logits,
            ints(oracle.targets()),
            ints(oracle.twins()),
            shape.classes(),
            shape.smoothing(),
            5,
            losses));
    assertClose("losses", oracle.losses(values), losses);
    assertGradient(oracle, values, logits);
  }

  @Test
  void takesLogitsWhoseExponentialsOverflow() {
    Oracle oracle = oracle(new Shape(4, 40, 40, 0.1f, false), 0);
    double[][] values = normal(4, 40, 300);
    Matrix logits = put(values);
    Matrix losses = poisonedF32(4, 2);
    device.run(new Loss.Smoothed(logits, ints(oracle.targets()), 40, 0.1f, losses, true));
    assertClose("losses", oracle.losses(values), losses);
    assertClose("gradient", oracle.gradient(values), logits);
  }

  @Test
  void totalAddsToWhatIsThere() {
    for (int rows : new int[] {1, 33, 2500}) {
      double[][] losses = Grid.of(rows, 2, (_, _) -> random.nextFloat(10));
      double[][] old = {{100, 7}};
      Matrix totals = putF32(old);
      device.run(new Loss.Total(putF32(losses), totals));
      assertClose("totals of " + rows, Grid.plus(old, Grid.sumOfRows(losses)), totals);
    }
  }

  @Test
  void gradientRepeatsItsBits() {
    double[][] values = normal(2, 520);
    Matrix logits = put(values);
    Matrix targets = ints(3, 3);
    Matrix losses = poisonedF32(2, 2);
    Runnable work =
        () -> {
          set(logits, values);
          device.run(new Loss.Smoothed(logits, targets, 519, 0.1f, losses, true));
        };
    assertRepeats(work, logits, losses);
  }

  @Test
  void logitsPastTwoBillionElementsAreRightOrRefused() {
    int rows = 65_537;
    int classes = 32_768;
    try (Buffer buffer = device.allocate(working, (long) rows * classes)) {
      Matrix logits = Matrix.of(buffer, rows, classes);
      Matrix last = logits.rows(rows - 1, 1);
      float[] values = new float[classes];
      values[9] = 8;
      int[] targets = new int[rows];
      Arrays.fill(targets, 9);
      Matrix losses = poisonedF32(rows, 2);
      device.run(new Elementwise.Zero(logits));
      device.write(last, values);
      device.run(new Loss.Smoothed(logits, ints(targets), classes, 0, losses, true));
      double sum = classes - 1 + Math.exp(8);
      assertEquals(Math.log(classes), get(losses)[0][1], 1e-4);
      assertEquals(Math.log(sum) - 8, get(losses)[rows - 1][1], 1e-4);
      assertEquals(Math.exp(8) / sum - 1, device.readFloats(last)[9], 0x1p-8);
    } catch (DeviceException.OutOfMemory e) {
      assertTrue(e.getMessage().contains("no room"), e.getMessage());
    }
  }
}
