package trellis.kernels.cpu.rowwise;

import java.util.Arrays;
import trellis.kernels.Loss;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/** Cross-entropy, with its gradient. */
public record CpuLoss(Context cpu) {
  public void smoothed(Loss.Smoothed op) {
    Floats x = op.gradient() ? cpu.output(op.logits()) : cpu.input(op.logits());
    Rows rows =
        new Rows(x, cpu.ints(op.targets()), op.classes(), op.smoothing(), cpu.output(op.losses()));
    cpu.split(
        x.rows(),
        4L * op.classes(),
        (first, end, scratch) -> {
          float[] powers = scratch.floats(0, op.classes());
          for (int row = first; row < end; row++) {
            if (rows.isFiller(row)) {
              rows.clear(row, op.gradient());
            } else {
              float sum = rows.score(row, powers);
              if (op.gradient()) {
                rows.writeGradient(row, powers, 1 / sum);
              }
            }
          }
        });
  }

  public void consistent(Loss.Consistent op) {
    Rows rows =
        new Rows(
            cpu.output(op.logits()),
            cpu.ints(op.targets()),
            op.classes(),
            op.smoothing(),
            cpu.output(op.losses()));
    Ints others = cpu.ints(op.twins());
    cpu.split(
        op.logits().rows(),
        8L * op.classes(),
        (first, end, scratch) -> {
          for (int row = first; row < end; row++) {
            if (rows.isFiller(row)) {
              rows.clear(row, true);
            } else if (row <= others.get(row)) {
              rows.scorePair(row, others.get(row), op.weight(), scratch);
            }
          }
        });
  }

  public void total(Loss.Total op) {
    Floats rows = cpu.input(op.losses());
    Floats sums = cpu.output(op.totals());
    for (int column = 0; column < 2; column++) {
      double sum = sums.get(0, column);
      for (int row = 0; row < rows.rows(); row++) {
        sum += rows.get(row, column);
      }
      sums.set(0, column, (float) sum);
    }
  }

  private record Rows(Floats logits, Ints targets, int classes, float smoothing, Floats losses) {
    boolean isFiller(int row) {
      return targets.get(row) < 0;
    }

    void clear(int row, boolean gradient) {
      losses.clearRows(row, row + 1);
      if (gradient) {
        logits.clearRows(row, row + 1);
      }
    }

    /** Writes a row's losses, and its unnormalised probabilities, whose sum it returns. */
    float score(int row, float[] powers) {
      float[] x = logits.data();
      int at = logits.at(row);
      float max = Spans.max(x, at, classes);
      float sum = Spans.exp(x, at, max, powers, 0, classes);
      float logSum = (float) StrictMath.log(sum);
      float surprise = max - x[at + targets.get(row)] + logSum;
      float meanSurprise = smoothing == 0 ? 0 : max - Spans.sum(x, at, classes) / classes + logSum;
      losses.set(row, 0, (1 - smoothing) * surprise + smoothing * meanSurprise);
      losses.set(row, 1, surprise);
      return sum;
    }

    /** Replaces a row's logits by {@code factor * values}, less the smoothed target. */
    void writeGradient(int row, float[] values, float factor) {
      float[] x = logits.data();
      int at = logits.at(row);
      Spans.affine(values, 0, factor, -smoothing / classes, x, at, classes);
      x[at + targets.get(row)] -= 1 - smoothing;
      Arrays.fill(x, at + classes, at + logits.columns(), 0);
    }

    /**
     * With d the difference of the logits, the two divergences add up to {@code (p - q) . d}, whose
     * gradient for p's logits is {@code p (d - p . d) + p - q}.
     */
    void scorePair(int row, int twin, float weight, Scratch scratch) {
      int n = classes;
      float[] p = scratch.floats(0, n);
      float[] q = scratch.floats(1, n);
      float[] d = scratch.floats(2, n);
      float[] work = scratch.floats(3, n);
      Spans.affine(p, 0, 1 / score(row, p), 0, p, 0, n);
      Spans.affine(q, 0, 1 / score(twin, q), 0, q, 0, n);
      Spans.addScaled(-1, logits.data(), logits.at(twin), logits.data(), logits.at(row), d, 0, n);
      float underP = Spans.dot(p, 0, d, 0, n);
      float underQ = Spans.dot(q, 0, d, 0, n);
      float penalty = weight * (underP - underQ) / 4;
      losses.set(row, 0, losses.get(row, 0) + penalty);
      losses.set(twin, 0, losses.get(twin, 0) + penalty);

      float half = weight / 2;
      Spans.affine(d, 0, half, 1 + half * (1 - underP), work, 0, n);
      Spans.multiply(p, 0, work, 0, work, 0, n);
      Spans.addScaled(-half, q, 0, work, 0, work, 0, n);
      writeGradient(row, work, 1);
      Spans.affine(d, 0, -half, 1 + half * (1 + underQ), work, 0, n);
      Spans.multiply(q, 0, work, 0, work, 0, n);
      Spans.addScaled(-half, p, 0, work, 0, work, 0, n);
      writeGradient(twin, work, 1);
    }
  }
}
