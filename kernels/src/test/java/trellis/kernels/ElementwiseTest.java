package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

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
  void combine(Shape shape) {
    double[][] a = normal(shape.rows(), shape.width());
    double[][] b = normal(shape.rows(), shape.width());
    double[][] expected = Grid.combine(0.75, a, -2.5, b);
    for (DataType type : List.of(working, DataType.F32)) {
      Matrix x = put(type, a, shape.sliced());
      Matrix y = put(type, b, shape.sliced());
      Matrix out = put(type, Grid.like(a, (_, _) -> Double.NaN), shape.sliced());
      device.run(new Elementwise.Combine(0.75f, x, -2.5f, y, out));
      assertClose(type + " out", expected, out);
      device.run(new Elementwise.Combine(0.75f, x, -2.5f, y, x));
      assertClose(type + " in place of a", expected, x);
      set(x, a);
      device.run(new Elementwise.Combine(0.75f, x, -2.5f, y, y));
      assertClose(type + " in place of b", expected, y);
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void multiply(Shape shape) {
    sliced = shape.sliced();
    double[][] a = normal(shape.rows(), shape.width());
    double[][] b = normal(shape.rows(), shape.width());
    Matrix x = put(a);
    Matrix y = put(b);
    Matrix out = poisoned(shape.rows(), shape.width());
    device.run(new Elementwise.Multiply(x, y, out));
    assertClose("out", Grid.times(a, b), out);
    device.run(new Elementwise.Multiply(x, y, y));
    assertClose("in place", Grid.times(a, b), y);
  }
}
