package trellis.kernels.checks;

import trellis.kernels.Gate;
import trellis.kernels.Matrix;

record CheckedGate(Checks checks, Gate inner) implements Gate {
  @Override
  public void forward(Matrix logit, Matrix a, Matrix b, Matrix out) {
    checks.alike("each operand of a gate", logit, a, b, out);
    checks.run(() -> inner.forward(logit, a, b, out));
  }

  @Override
  public void backward(
      Matrix logit, Matrix a, Matrix b, Matrix dOut, Matrix dLogit, Matrix dA, Matrix dB) {
    checks.alike("each operand of a gate", logit, a, b, dOut, dLogit, dA, dB);
    checks.run(() -> inner.backward(logit, a, b, dOut, dLogit, dA, dB));
  }
}
