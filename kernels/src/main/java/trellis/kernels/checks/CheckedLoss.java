package trellis.kernels.checks;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;
import static trellis.kernels.checks.Checks.require;

import trellis.kernels.Loss;
import trellis.kernels.Matrix;

record CheckedLoss(Checks checks, Loss inner) implements Loss {
  private record Pairs(Matrix targets, int classes, Matrix twins) implements Indices.Rule {
    @Override
    public void check(Indices.Known known) {
      new KnownInts.Below("target", targets, classes).check(known);
      KnownInts wanted = KnownInts.of(known, targets);
      KnownInts others = KnownInts.of(known, twins);
      for (int row = 0; wanted != null && others != null && row < twins.columns(); row++) {
        if (wanted.get(row) >= 0) {
          int twin = others.get(row);
          KnownInts.requireIndex("twin", twin, row, twins.columns());
          if (others.get(twin) != row || wanted.get(twin) < 0) {
            throw new IllegalArgumentException(
                "row " + row + "'s twin, row " + twin + ", is filler or has another twin");
          }
        }
      }
    }
  }

  @Override
  public void smoothed(
      Matrix logits,
      Matrix targets,
      int classes,
      float smoothing,
      Matrix losses,
      boolean gradient) {
    requireOperands(logits, targets, classes, smoothing, losses);
    checks.run(
        new KnownInts.Below("target", targets, classes),
        () -> inner.smoothed(logits, targets, classes, smoothing, losses, gradient));
  }

  @Override
  public void consistent(
      Matrix logits,
      Matrix targets,
      Matrix twins,
      int classes,
      float smoothing,
      float weight,
      Matrix losses) {
    requireOperands(logits, targets, classes, smoothing, losses);
    require("the twins", twins, I32, 1, logits.rows());
    checks.run(
        new Pairs(targets, classes, twins),
        () -> inner.consistent(logits, targets, twins, classes, smoothing, weight, losses));
  }

  private void requireOperands(
      Matrix logits, Matrix targets, int classes, float smoothing, Matrix losses) {
    checks.alike("the logits", logits);
    require("the targets", targets, I32, 1, logits.rows());
    require("the losses", losses, F32, logits.rows(), 2);
    if (classes < 1 || classes > logits.columns()) {
      throw new IllegalArgumentException(
          "logits " + logits + " cannot have " + classes + " classes");
    }
    if (!(smoothing >= 0 && smoothing <= 1)) {
      throw new IllegalArgumentException("smoothing must be in [0, 1], but is " + smoothing);
    }
  }

  @Override
  public void total(Matrix losses, Matrix totals) {
    require("the losses", losses, F32, losses.rows(), 2);
    require("the totals", totals, F32, 1, 2);
    checks.run(() -> inner.total(losses, totals));
  }
}
