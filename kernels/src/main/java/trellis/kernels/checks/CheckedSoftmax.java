package trellis.kernels.checks;

import trellis.kernels.Matrix;
import trellis.kernels.Softmax;

record CheckedSoftmax(Checks checks, Softmax inner) implements Softmax {
  @Override
  public void forward(Matrix x, Matrix y) {
    checks.alike("each operand of a softmax", x, y);
    checks.run(() -> inner.forward(x, y));
  }

  @Override
  public void backward(Matrix y, Matrix dy, Matrix dx) {
    checks.alike("each operand of a softmax", y, dy, dx);
    checks.run(() -> inner.backward(y, dy, dx));
  }
}
