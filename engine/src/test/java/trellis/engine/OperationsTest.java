package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trellis.engine.Operations.add;
import static trellis.engine.Operations.multiply;
import static trellis.engine.Operations.sum;

import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.layers.CrossEntropy;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.testing.Backend;

/** Operations on values that are small enough to work out by hand, and parameters as tensors. */
@ParameterizedClass
@EnumSource(
    value = Backend.class,
    names = {"CPU", "CUDA_BF16"})
class OperationsTest extends TapeCases {
  private static float[] of(double... values) {
    float[] floats = new float[values.length];
    IntStream.range(0, values.length).forEach(i -> floats[i] = (float) values[i]);
    return floats;
  }

  /** Applies it to [[1, 6, 3], [4, 5, 2]], with the gradient 1, 2, 3... of its result. */
  private void check(UnaryOperator<Tensor> operation, int rows, float[] values, float[] gradient) {
    newTape();
    Tensor x = tape.variable(2, 3, 1, 6, 3, 4, 5, 2);
    Tensor y = operation.apply(x);
    assertEquals(rows, y.rows());
    assertClose("the values", values, y.toArray());
    float[] counting = of(IntStream.rangeClosed(1, values.length).asDoubleStream().toArray());
    sum(multiply(y, tape.variable(rows, y.columns(), counting))).backward();
    assertClose("the gradient", gradient, x.gradientToArray());
  }

  @Test
  void reductions() {
    check(Operations::sum, 1, of(21), of(1, 1, 1, 1, 1, 1));
    check(x -> multiply(Operations.mean(x), 6), 1, of(21), of(1, 1, 1, 1, 1, 1));
    check(Operations::max, 1, of(6), of(0, 1, 0, 0, 0, 0));
    check(Operations::rowSums, 2, of(10, 11), of(1, 1, 1, 2, 2, 2));
    check(x -> multiply(Operations.rowMeans(x), 3), 2, of(10, 11), of(1, 1, 1, 2, 2, 2));
    check(Operations::rowMaxima, 2, of(6, 5), of(0, 1, 0, 0, 2, 0));
    check(Operations::columnSums, 1, of(5, 11, 5), of(1, 2, 3, 1, 2, 3));
    check(Operations::columnMeans, 1, of(2.5, 5.5, 2.5), of(0.5, 1, 1.5, 0.5, 1, 1.5));
    check(Operations::columnMaxima, 1, of(4, 6, 3), of(0, 2, 3, 1, 0, 0));
    check(
        x -> Operations.rowMaxima(Operations.minimum(x, Argument.of(3.5f))),
        2,
        of(3.5, 3.5),
        of(0, 0, 0, 0, 0, 0));
  }

  @Test
  void rearrangements() {
    check(Operations::transpose, 3, of(1, 4, 6, 5, 3, 2), of(1, 3, 5, 2, 4, 6));
    check(x -> Operations.reshape(x, 3, 2), 3, of(1, 6, 3, 4, 5, 2), of(1, 2, 3, 4, 5, 6));
    check(x -> Operations.sliceRows(x, 1, 1), 1, of(4, 5, 2), of(0, 0, 0, 1, 2, 3));
    check(x -> Operations.sliceColumns(x, 1, 2), 2, of(6, 3, 5, 2), of(0, 1, 2, 0, 3, 4));
    check(
        x -> Operations.concatenateRows(Operations.sliceRows(x, 1, 1), x),
        3,
        of(4, 5, 2, 1, 6, 3, 4, 5, 2),
        of(4, 5, 6, 8, 10, 12));
    check(
        x -> Operations.concatenateColumns(x, x.splitWidths(1, 2).getFirst()),
        2,
        of(1, 6, 3, 1, 4, 5, 2, 4),
        of(5, 2, 3, 13, 6, 7));
    check(
        x -> Operations.gather(x, ints(1, -1, 1)),
        3,
        of(4, 5, 2, 0, 0, 0, 4, 5, 2),
        of(0, 0, 0, 8, 10, 12));
  }

  @Test
  void broadcastsAndChoices() {
    check(
        x -> Operations.subtract(x, Operations.rowMaxima(x)),
        2,
        of(-5, 0, -3, -1, 0, -3),
        of(1, -4, 3, 4, -10, 6));
    check(
        x -> multiply(x, x.splitWidths(1, 2).getFirst()),
        2,
        of(1, 6, 3, 16, 20, 8),
        of(23, 2, 3, 69, 20, 24));
    check(
        x -> Operations.where(Operations.lessThan(x, Argument.of(4)), x, Operations.divide(x, 2)),
        2,
        of(1, 3, 3, 2, 2.5, 2),
        of(1, 1, 3, 2, 2.5, 6));
    check(
        x -> multiply(x, Operations.detach(x)),
        2,
        of(1, 36, 9, 16, 25, 4),
        of(1, 12, 9, 16, 25, 12));
  }

  @Test
  void productsWithEachTransposition() {
    for (int kind = 0; kind < 8; kind++) {
      boolean flipA = kind % 2 == 1;
      boolean flipB = kind / 2 % 2 == 1;
      int m = kind < 4 ? 3 : 8;
      int k = kind < 4 ? 5 : 16;
      int n = kind < 4 ? 2 : 24;
      Tensor a = flipA ? random(k, m) : random(m, k);
      Tensor b = flipB ? random(n, k) : random(k, n);
      Tensor upstream = random(m, n);
      float[] left = a.toArray();
      float[] right = b.toArray();
      float[] d = upstream.toArray();
      float[] product = new float[m * n];
      float[] dLeft = new float[left.length];
      float[] dRight = new float[right.length];
      for (int at = 0; at < m * n; at++) {
        for (int i = 0; i < k; i++) {
          int inA = flipA ? i * m + at / n : at / n * k + i;
          int inB = flipB ? at % n * k + i : i * n + at % n;
          product[at] += left[inA] * right[inB];
          dLeft[inA] += d[at] * right[inB];
          dRight[inB] += d[at] * left[inA];
        }
      }
      Tensor y = Operations.matmul(a, flipA, b, flipB);
      assertClose("the product", product, y.toArray());
      tape.backward(y, upstream);
      assertClose("da", dLeft, a.gradientToArray());
      assertClose("db", dRight, b.gradientToArray());
    }
  }

  @Test
  void aParameterGetsItsGradientHoweverItIsRead() {
    Parameter p = scope.declare("p", 3, 2, Initializer.uniform(1));
    initialize();
    for (int pass = 0; pass < 2; pass++) { // The second must replace what the first left.
      newTape();
      Tensor loss = add(sum(tape.parameter(p)), multiply(sum(tape.view(p.working())), 2));
      loss = add(loss, sum(multiply(tape.variable(1, 2, 10, 20), p)));
      loss = add(loss, multiply(sum(Operations.embed(tape, p, ints(0, 0, -1))), 64));
      add(loss, multiply(sum(tape.view(p.working().rows(2, 1))), 256)).backward();
      assertArrayEquals(of(141, 151, 13, 23, 269, 279), device.readFloats(p.gradient()));
    }
  }

  @Test
  void aSumKeepsItsDigitsOnEveryDevice() {
    Tensor total = add(sum(tape.variable(1, 2, 4096, 1)), 0.25f);
    assertEquals(DataType.F32, total.value().type());
    assertEquals(4097.25f, total.toFloat());
    assertEquals(device.precision(), Operations.rowSums(random(1, 8)).value().type());
    assertEquals(0, sum(tape.variable(0, 8)).toFloat());
  }

  @Test
  void aCrossEntropysBiasLearnsFromEachBlock() {
    int rows = backend == Backend.CPU ? 700 : 9;
    Parameter output = scope.declare("output", 8, 8, Initializer.constant(0));
    Parameter bias = scope.declare("bias", 1, 8, Initializer.uniform(1));
    initialize();
    float[] logits = device.readFloats(bias.master());
    double total = IntStream.range(0, 8).mapToDouble(i -> Math.exp(logits[i])).sum();
    float[] expected =
        of(
            IntStream.range(0, 8)
                .mapToDouble(i -> rows * (Math.exp(logits[i]) / total - (i == 3 ? 1 : 0)))
                .toArray());
    Matrix targets = ints(IntStream.range(0, rows).map(_ -> 3).toArray());
    var loss = new CrossEntropy(output, bias, 8, 0);
    newTape();
    loss.sum(random(rows, 8), targets).backward();
    assertArrayEquals(expected, device.readFloats(bias.gradient()), 0.05f);
    newTape();
    loss.apply(random(rows, 8), targets, null);
    tape.backward();
    assertArrayEquals(expected, device.readFloats(bias.gradient()), 0.05f);
  }

  @Test
  void aCrossEntropyCanBeWeightedAndEqualsItsParts() {
    int rows = backend == Backend.CPU ? 700 : 9; // The CPU then takes two blocks.
    Parameter output = scope.declare("output", 11, 8, Initializer.uniform(1));
    initialize();
    int[] targets = IntStream.range(0, rows).map(row -> row % 12 - 1).toArray();
    long counted = IntStream.of(targets).filter(target -> target >= 0).count();
    float[] oneHot = new float[rows * 11];
    IntStream.range(0, rows)
        .filter(r -> targets[r] >= 0)
        .forEach(r -> oneHot[r * 11 + targets[r]] = 1);
    float[] hidden = values(rows * 8);

    Tensor x = tape.variable(rows, 8, hidden);
    Tensor logits = Operations.matmul(x, false, tape.parameter(output), true);
    Tensor picked = multiply(Operations.logSoftmax(logits), tape.variable(rows, 11, oneHot));
    Tensor loss = add(multiply(sum(picked), -3f / counted), Operations.mean(x));
    loss.backward();
    float[][] expected = {
      loss.toArray(), x.gradientToArray(), device.readFloats(output.gradient())
    };

    newTape();
    x = tape.variable(rows, 8, hidden);
    Matrix ids = ints(targets);
    loss = add(multiply(new CrossEntropy(output, 11, 0).mean(x, ids), 3), Operations.mean(x));
    loss.backward();
    assertClose("the loss", expected[0], loss.toArray());
    assertClose("dx", expected[1], x.gradientToArray());
    assertClose("the weights' gradient", expected[2], device.readFloats(output.gradient()));
  }
}
