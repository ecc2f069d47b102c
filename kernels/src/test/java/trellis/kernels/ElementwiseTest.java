package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import trellis.kernels.formula.Expression;
import trellis.kernels.formula.Program;

class ElementwiseTest extends RowCases {
  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void zero(Shape shape) {
    for (DataType type : List.of(working, DataType.F32)) {
      Matrix x = put(type, Grid.filled(shape.rows(), shape.width(), Double.NaN), shape.sliced());
      device.run(new Elementwise.Zero(x));
      assertZeros(type + " x", x, 0, shape.rows());
    }
  }

  @Test
  void zeroesAndCopiesIntegers() {
    Matrix x = ints(IntStream.range(0, 48).toArray()).reshape(2, 24);
    device.run(new Elementwise.Zero(x.columns(8, 8)));
    assertArrayEquals(
        IntStream.range(0, 48).map(i -> i % 24 / 8 == 1 ? 0 : i).toArray(), device.readInts(x));
    Matrix y = poisonedInts(2, 24);
    device.run(new Elementwise.Copy(x, y));
    assertArrayEquals(device.readInts(x), device.readInts(y));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void copy(Shape shape) {
    double[][] values = normal(shape.rows(), shape.width());
    for (DataType from : List.of(working, DataType.F32)) {
      for (DataType to : List.of(working, DataType.F32)) {
        Matrix y = put(to, Grid.like(values, (_, _) -> Double.NaN), shape.sliced());
        device.run(new Elementwise.Copy(put(from, values, shape.sliced()), y));
        assertExactly(from + " to " + to, values, y);
      }
    }
  }

  @Test
  void copyRoundsToTheNearest() {
    double[][] values = Grid.of(2, 64, (_, _) -> (float) random.nextGaussian());
    Matrix y = poisoned(2, 64);
    device.run(new Elementwise.Copy(putF32(values), y));
    assertClose("y", values, y);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void aFormulaMayWriteOverItsInputOrAddToItsOutput(Shape shape) {
    double[][] a = normal(shape.rows(), shape.width());
    double[][] b = normal(shape.rows(), shape.width());
    var product = new Program("product", List.of(Expression.input(0).times(Expression.input(1))));
    for (DataType type : List.of(working, DataType.F32)) {
      Matrix x = put(type, a, shape.sliced());
      Matrix y = put(type, b, shape.sliced());
      device.run(
          new Evaluate(
              product,
              new Evaluate.Frame(shape.rows(), 1, shape.width()),
              List.of(new Evaluate.Values(x), new Evaluate.Values(y)),
              List.of(new Evaluate.Output(y, false))));
      assertClose(type + " in place", Grid.times(a, b), y);
      set(y, b);
      device.run(Evaluate.add(x, y));
      assertClose(type + " added", Grid.combine(1, a, 1, b), y);
    }
  }
}
