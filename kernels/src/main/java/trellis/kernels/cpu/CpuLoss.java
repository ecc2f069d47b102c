package trellis.kernels.cpu;

import java.util.Arrays;
import trellis.kernels.Loss;
import trellis.kernels.Matrix;

record CpuLoss(Context cpu) implements Loss {
  @Override
  public void smoothed(
      Matrix logits,
      Matrix targets,
      int classes,
      float smoothing,
      Matrix losses,
      boolean gradient) {
    cpu.begin("loss");
    Floats x = gradient ? cpu.output(logits) : cpu.input(logits);
    Rows rows = new Rows(x, cpu.ints(targets), classes, smoothing, cpu.output(losses));
    cpu.split(
        x.rows(),
        4L * classes,
        (first, end, scratch) -> {
          float[] powers = scratch.floats(0, classes);
          for (int row = first; row < end; row++) {
            if (rows.isFiller(row)) {
              rows.clear(row, gradient);
            } else {
              float sum = rows.score(row, powers);
              if (gradient) {
                rows.writeGradient(row, powers, 1 / sum);
              }
            }
          }
        });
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
    cpu.begin("consistent loss");
    Rows rows =
        new Rows(cpu.output(logits), cpu.ints(targets), classes, smoothing, cpu.output(losses));
    Ints others = cpu.ints(twins);
    cpu.split(
        logits.rows(),
        8L * classes,
        (first, end, scratch) -> {
          for (int row = first; row < end; row++) {
            if (rows.isFiller(row)) {
              rows.clear(row, true);
            } else if (row <= others.get(row)) {
              rows.scorePair(row, others.get(row), weight, scratch);
            }
          }
        });
  }

  @Override
  public void total(Matrix losses, Matrix totals) {
    cpu.begin("loss total");
    Floats rows = cpu.input(losses);
    Floats sums = cpu.output(totals);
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
