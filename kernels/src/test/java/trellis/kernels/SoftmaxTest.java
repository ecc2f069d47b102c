package trellis.kernels;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class SoftmaxTest extends RowCases {
  private static double[][] softmax(double[][] x) {
    return Stream.of(x).map(Grid::softmax).toArray(double[][]::new);
  }

  private static double[][] gradient(double[][] y, double[][] dy) {
    double[][] means = Grid.of(y.length, 1, (r, _) -> Grid.dot(y[r], dy[r]));
    return Grid.like(y, (r, c) -> y[r][c] * (dy[r][c] - means[r][0]));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void forward(Shape shape) {
    sliced = shape.sliced();
    double[][] values = normal(shape.rows(), shape.width(), 2);
    Matrix x = put(values);
    Matrix y = poisoned(shape.rows(), shape.width());
    device.run(new Softmax.Forward(x, y));
    assertClose("y", softmax(values), y);
    device.run(new Softmax.Forward(x, x));
    assertClose("in place", softmax(values), x);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void backward(Shape shape) {
    sliced = shape.sliced();
    double[][] x = normal(shape.rows(), shape.width());
    double[][] dy = normal(shape.rows(), shape.width());
    assertIsGradient(gradient(softmax(x), dy), x, at -> Grid.dot(dy, softmax(at)));
    Matrix y = put(softmax(x));
    double[][] expected = gradient(get(y), dy);
    Matrix dyOnDevice = put(dy);
    Matrix dx = poisoned(shape.rows(), shape.width());
    device.run(new Softmax.Backward(y, dyOnDevice, dx));
    assertClose("dx", expected, dx);
    device.run(new Softmax.Backward(y, dyOnDevice, dyOnDevice));
    assertClose("in place", expected, dyOnDevice);
  }

  @Test
  void takesHugeAndMaskedValues() {
    double[] offsets = {-4096, 0, 4096};
    double[][] x =
        Grid.of(3, 40, (r, c) -> c % 7 == 0 ? Double.NEGATIVE_INFINITY : offsets[r] + 32 * (c % 5));
    Matrix y = poisoned(3, 40);
    device.run(new Softmax.Forward(put(x), y));
    assertClose("y", softmax(x), y);
  }

  @Test
  void backwardRepeatsItsBits() {
    Matrix y = put(softmax(normal(5, 264)));
    Matrix dy = put(normal(5, 264));
    Matrix dx = poisoned(5, 264);
    assertRepeats(() -> device.run(new Softmax.Backward(y, dy, dx)), dx);
  }
}
