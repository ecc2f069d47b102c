package trellis.kernels.cpu.rowwise;

import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import jdk.incubator.vector.FloatVector;
import trellis.kernels.Optimizer;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.runtime.Workers;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/** A step of AdamW. */
public record CpuOptimizer(Context cpu) {
  /** Sums of squares are taken span by span, whatever the number of threads. */
  private static final int SPAN = 4096;

  public void step(Optimizer.Step op) {
    Floats control = cpu.input(op.controls());
    Ints counters = cpu.ints(op.health());
    double squares = 0;
    for (Optimizer.Group group : op.groups()) {
      squares += sumOfSquares(cpu.input(group.gradients()));
    }
    float scale = control.get(0, Optimizer.GRADIENT_SCALE);
    float length = (float) (Math.sqrt(squares) * Math.abs(scale));
    cpu.output(op.norm()).set(0, 0, length);
    if (!Float.isFinite(length)) {
      counters.set(Optimizer.SKIPPED, counters.get(Optimizer.SKIPPED) + 1);
      counters.set(Optimizer.SKIPPED_IN_A_ROW, counters.get(Optimizer.SKIPPED_IN_A_ROW) + 1);
      return;
    }
    counters.set(Optimizer.SKIPPED_IN_A_ROW, 0);
    if (op.settings().clipNorm() > 0 && length > op.settings().clipNorm()) {
      scale *= op.settings().clipNorm() / length;
    }
    for (Optimizer.Group group : op.groups()) {
      update(group, op.settings(), group.rateScale() * control.get(0, Optimizer.RATE), scale);
    }
  }

  private double sumOfSquares(Floats x) {
    float[] partials = new float[Math.ceilDiv(x.columns(), SPAN)];
    cpu.split(
        partials.length,
        SPAN,
        (first, end, _) -> {
          for (int span = first; span < end; span++) {
            int at = x.offset() + span * SPAN;
            int n = Math.min(SPAN, x.columns() - span * SPAN);
            partials[span] = Spans.dot(x.data(), at, x.data(), at, n);
          }
        });
    double sum = 0;
    for (float partial : partials) {
      sum += partial;
    }
    return sum;
  }

  private void update(Optimizer.Group group, Optimizer.Settings settings, float rate, float scale) {
    Ints steps = cpu.ints(group.steps());
    int step = steps.get(0) + 1;
    steps.set(0, step);
    Update update =
        new Update(
            cpu.output(group.weights()),
            cpu.input(group.gradients()),
            cpu.output(group.firstMoments()),
            cpu.output(group.secondMoments()),
            settings,
            scale,
            1 - rate * (group.decayScale() * settings.weightDecay()),
            (float) (rate / (1 - StrictMath.pow(settings.beta1(), step))),
            (float) (1 / Math.sqrt(1 - StrictMath.pow(settings.beta2(), step))));
    cpu.split(Math.ceilDiv(group.weights().columns(), SPAN), 4 * SPAN, update);
    if (group.working() != null) {
      new CpuElementwise(cpu).copy(group.weights(), group.working());
    }
  }

  private record Update(
      Floats weights,
      Floats gradients,
      Floats means,
      Floats squares,
      Optimizer.Settings settings,
      float scale,
      float decay,
      float stepSize,
      float correction)
      implements Workers.Range {
    @Override
    public void run(int first, int end, Scratch scratch) {
      float[] g = scratch.floats(0, SPAN);
      float[] work = scratch.floats(1, SPAN);
      for (int span = first; span < end; span++) {
        int from = span * SPAN;
        span(from, Math.min(SPAN, weights.columns() - from), g, work);
      }
    }

    private void span(int from, int n, float[] g, float[] work) {
      float[] m = means.data();
      float[] v = squares.data();
      float[] w = weights.data();
      int mAt = means.offset() + from;
      int vAt = squares.offset() + from;
      int wAt = weights.offset() + from;
      Spans.affine(gradients.data(), gradients.offset() + from, scale, 0, g, 0, n);
      Spans.affine(m, mAt, settings.beta1(), 0, m, mAt, n);
      Spans.addScaled(1 - settings.beta1(), g, 0, m, mAt, m, mAt, n);
      Spans.multiply(g, 0, g, 0, g, 0, n);
      Spans.affine(v, vAt, settings.beta2(), 0, v, vAt, n);
      Spans.addScaled(1 - settings.beta2(), g, 0, v, vAt, v, vAt, n);
      Spans.copy(v, vAt, work, 0, n);
      stepSizes(work, n);
      Spans.affine(w, wAt, decay, 0, w, wAt, n);
      Spans.multiplyAdd(work, 0, m, mAt, w, wAt, w, wAt, n);
    }

    /** Turns second moments into factors for the first. It may run on past n, within the array. */
    private void stepSizes(float[] x, int n) {
      FloatVector size = FloatVector.broadcast(FLOATS, -stepSize);
      for (int i = 0; i < n; i += LANES) {
        FloatVector root = FloatVector.fromArray(FLOATS, x, i).sqrt();
        size.div(root.fma(correction, settings.epsilon())).intoArray(x, i);
      }
    }
  }
}
