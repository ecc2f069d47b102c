package trellis.kernels.checks;

import static trellis.kernels.DataType.I32;
import static trellis.kernels.checks.Checks.require;

import java.util.List;
import trellis.kernels.DataType;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;

record CheckedElementwise(Checks checks, Elementwise inner) implements Elementwise {
  @Override
  public void zero(Matrix x) {
    checks.runChanging(List.of(x), () -> inner.zero(x));
  }

  @Override
  public void copy(Matrix from, Matrix to) {
    DataType type = from.type() == I32 || to.type() == I32 ? from.type() : to.type();
    require("the copy", to, type, from.rows(), from.columns());
    checks.runChanging(List.of(to), () -> inner.copy(from, to));
  }

  @Override
  public void combine(float alpha, Matrix a, float beta, Matrix b, Matrix out) {
    requireAlike(a, b, out);
    checks.run(() -> inner.combine(alpha, a, beta, b, out));
  }

  @Override
  public void multiply(Matrix a, Matrix b, Matrix out) {
    requireAlike(a, b, out);
    checks.run(() -> inner.multiply(a, b, out));
  }

  private void requireAlike(Matrix a, Matrix b, Matrix out) {
    for (Matrix operand : List.of(a, b, out)) {
      require("each operand", operand, checks.workingOrF32(a), a.rows(), a.columns());
    }
  }
}
