package trellis.kernels.checks;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.checks.Checks.require;
import static trellis.kernels.checks.Checks.requireApart;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Matrix;
import trellis.kernels.Products;

record CheckedProducts(Checks checks, Products inner) implements Products {
  @Override
  public void forward(
      Matrix x, Matrix weights, @Nullable Matrix bias, boolean relu, Matrix y, boolean accumulate) {
    checks.alike("the weights", weights);
    checks.working("x", x, x.rows(), weights.columns());
    require("y", y, checks.workingOrF32(y), x.rows(), weights.rows());
    require("the bias", bias, y.type(), 1, weights.rows());
    requireApart("y", y, x, weights);
    checks.run(() -> inner.forward(x, weights, bias, relu, y, accumulate));
  }

  @Override
  public void inputGradient(Matrix dy, Matrix weights, Matrix dx, boolean accumulate) {
    requireInputGradient(dy, weights, dx);
    checks.run(() -> inner.inputGradient(dy, weights, dx, accumulate));
  }

  @Override
  public void inputGradientThroughRelu(Matrix dy, Matrix weights, Matrix x, Matrix dx) {
    requireInputGradient(dy, weights, dx);
    checks.alike("x", dx, x);
    requireApart("dx", dx, x);
    checks.run(() -> inner.inputGradientThroughRelu(dy, weights, x, dx));
  }

  private void requireInputGradient(Matrix dy, Matrix weights, Matrix dx) {
    checks.alike("the weights", weights);
    checks.working("dy", dy, dy.rows(), weights.rows());
    checks.working("dx", dx, dy.rows(), weights.columns());
    requireApart("dx", dx, dy, weights);
  }

  @Override
  public void weightGradient(
      Matrix dy, Matrix x, Matrix dWeights, @Nullable Matrix dBias, boolean accumulate) {
    checks.alike("dy", dy);
    checks.working("x", x, dy.rows(), x.columns());
    require("dWeights", dWeights, F32, dy.columns(), x.columns());
    require("dBias", dBias, F32, 1, dy.columns());
    requireApart("dWeights", dWeights, dy, x);
    checks.run(() -> inner.weightGradient(dy, x, dWeights, dBias, accumulate));
  }
}
