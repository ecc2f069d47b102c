package trellis.kernels;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class GateTest extends RowCases {
  private static double[][] sigmoid(double[][] x) {
    return Grid.like(x, (r, c) -> 1 / (1 + Math.exp(-x[r][c])));
  }

  private static double[][] mix(double[][] logit, double[][] a, double[][] b) {
    double[][] beta = sigmoid(logit);
    return Grid.like(a, (r, c) -> beta[r][c] * a[r][c] + (1 - beta[r][c]) * b[r][c]);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void forwardAndBackward(Shape shape) {
    sliced = shape.sliced();
    check(normal(shape.rows(), shape.width(), 2));
  }

  @Test
  void saturatesWithoutNaN() {
    check(Grid.of(2, 24, (r, c) -> (r == 0 ? -1 : 1) * Math.pow(2, c - 4)));
  }

  private void check(double[][] logit) {
    int rows = logit.length;
    int width = logit[0].length;
    double[][] a = normal(rows, width);
    double[][] b = normal(rows, width);
    double[][] dOut = normal(rows, width);
    double[][] beta = sigmoid(logit);
    double[][] dA = Grid.times(beta, dOut);
    double[][] dB = Grid.combine(1, dOut, -1, dA);
    double[][] dLogit =
        Grid.like(a, (r, c) -> dOut[r][c] * (a[r][c] - b[r][c]) * beta[r][c] * (1 - beta[r][c]));
    assertIsGradient(dLogit, logit, at -> Grid.dot(dOut, mix(at, a, b)));
    assertIsGradient(dA, a, at -> Grid.dot(dOut, mix(logit, at, b)));
    assertIsGradient(dB, b, at -> Grid.dot(dOut, mix(logit, a, at)));

    Matrix[] in = {put(logit), put(a), put(b)};
    Matrix[] d = {poisoned(rows, width), poisoned(rows, width), poisoned(rows, width)};
    Matrix out = poisoned(rows, width);
    device.run(new Gate.Forward(in[0], in[1], in[2], out));
    device.run(new Gate.Backward(in[0], in[1], in[2], put(dOut), d[0], d[1], d[2]));
    assertClose("out", mix(logit, a, b), out);
    assertClose("dLogit", dLogit, d[0]);
    assertClose("dA", dA, d[1]);
    assertClose("dB", dB, d[2]);
  }
}
