package trellis.kernels.checks;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.checks.Checks.require;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Dropout;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;

record CheckedNormalization(Checks checks, Normalization inner) implements Normalization {
  @Override
  public void forward(
      Matrix residual,
      @Nullable Branch branch,
      Matrix gain,
      Matrix shift,
      @Nullable Matrix sum,
      Matrix out,
      Matrix statistics) {
    checks.alike(
        "each activation of a norm", residual, branch == null ? null : branch.values(), sum, out);
    requireParameters(out.columns(), gain, shift, branch == null ? null : branch.bias());
    require("the statistics", statistics, F32, out.rows(), 2);
    checks.run(() -> inner.forward(residual, branch, gain, shift, sum, out, statistics));
  }

  @Override
  public int partialRows(int rows) {
    return inner.partialRows(rows);
  }

  @Override
  public void backward(
      Matrix dOut,
      @Nullable Matrix dSum,
      Matrix sum,
      Matrix statistics,
      Matrix gain,
      @Nullable Dropout dropout,
      Matrix dResidual,
      @Nullable Matrix dBranch,
      Matrix partials) {
    checks.alike("each activation of a norm", sum, dOut, dSum, dResidual, dBranch);
    requireParameters(sum.columns(), gain);
    require("the statistics", statistics, F32, sum.rows(), 2);
    require("the partial sums", partials, F32, partialRows(sum.rows()), 3 * sum.columns());
    checks.run(
        () ->
            inner.backward(
                dOut, dSum, sum, statistics, gain, dropout, dResidual, dBranch, partials));
  }

  @Override
  public void parameterGradients(
      Matrix partials, Matrix dGain, Matrix dShift, @Nullable Matrix dBias, boolean accumulate) {
    requireParameters(dGain.columns(), dGain, dShift, dBias);
    require("the partial sums", partials, F32, partials.rows(), 3 * dGain.columns());
    checks.run(() -> inner.parameterGradients(partials, dGain, dShift, dBias, accumulate));
  }

  private static void requireParameters(int width, @Nullable Matrix... vectors) {
    for (Matrix vector : vectors) {
      require("each parameter of a norm", vector, F32, 1, width);
    }
  }
}
