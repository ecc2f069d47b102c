package trellis.kernels.cpu.rowwise;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Normalization;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.runtime.Workers;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/** A row of partial sums holds the gradients of the gain, the shift and the bias, side by side. */
public record CpuNormalization(Context cpu) {
  private static final int ROWS_PER_PARTIAL = 64;

  public void forward(Normalization.Forward op) {
    Normalization.Branch branch = op.branch();
    Forward pass =
        new Forward(
            cpu.input(op.residual()),
            branch == null ? null : cpu.input(branch.values()),
            branch == null || branch.bias() == null ? null : cpu.input(branch.bias()),
            branch == null ? null : DropoutMask.of(cpu, branch.dropout()),
            cpu.input(op.gain()),
            cpu.input(op.shift()),
            op.sum() == null ? null : cpu.output(op.sum()),
            cpu.output(op.out()),
            cpu.output(op.statistics()));
    cpu.split(op.out().rows(), 6L * op.out().columns(), pass);
  }

  private record Forward(
      Floats residual,
      @Nullable Floats branch,
      @Nullable Floats bias,
      @Nullable DropoutMask mask,
      Floats gain,
      Floats shift,
      @Nullable Floats sum,
      Floats out,
      Floats statistics)
      implements Workers.Range {
    @Override
    public void run(int first, int end, Scratch scratch) {
      float[] x = scratch.floats(0, out.columns());
      for (int row = first; row < end; row++) {
        add(row, x, out.columns());
        normalize(row, x, out.columns());
      }
    }

    private void add(int row, float[] x, int n) {
      if (branch == null) {
        Spans.copy(residual.data(), residual.at(row), x, 0, n);
      } else {
        if (bias == null) {
          Spans.copy(branch.data(), branch.at(row), x, 0, n);
        } else {
          Spans.add(branch.data(), branch.at(row), bias.data(), bias.offset(), x, 0, n);
        }
        if (mask != null) {
          mask.apply(row, x, 0, x, 0, n);
        }
        Spans.add(residual.data(), residual.at(row), x, 0, x, 0, n);
      }
      if (sum != null) {
        Spans.copy(x, 0, sum.data(), sum.at(row), n);
      }
    }

    private void normalize(int row, float[] x, int n) {
      float mean = Spans.sum(x, 0, n) / n;
      Spans.affine(x, 0, 1, -mean, x, 0, n);
      float inverse = 1 / (float) Math.sqrt(Spans.dot(x, 0, x, 0, n) / n + Normalization.EPSILON);
      Spans.affine(x, 0, inverse, 0, x, 0, n);
      Spans.multiplyAdd(
          x,
          0,
          gain.data(),
          gain.offset(),
          shift.data(),
          shift.offset(),
          out.data(),
          out.at(row),
          n);
      statistics.set(row, 0, mean);
      statistics.set(row, 1, inverse);
    }
  }

  public static int partialRows(int rows) {
    return Math.max(1, Math.ceilDiv(rows, ROWS_PER_PARTIAL));
  }

  public void backward(Normalization.Backward op) {
    op.partials()
        .requireShape("the partial sums", partialRows(op.sum().rows()), op.partials().columns());
    Backward pass =
        new Backward(
            cpu.input(op.dOut()),
            op.dSum() == null ? null : cpu.input(op.dSum()),
            cpu.input(op.sum()),
            cpu.input(op.statistics()),
            cpu.input(op.gain()),
            DropoutMask.of(cpu, op.dropout()),
            cpu.output(op.dResidual()),
            op.dBranch() == null ? null : cpu.output(op.dBranch()),
            cpu.output(op.partials()));
    cpu.split(partialRows(op.sum().rows()), 8L * ROWS_PER_PARTIAL * op.sum().columns(), pass);
  }

  private record Backward(
      Floats dOut,
      @Nullable Floats dSum,
      Floats sum,
      Floats statistics,
      Floats gain,
      @Nullable DropoutMask mask,
      Floats dResidual,
      @Nullable Floats dBranch,
      Floats partials)
      implements Workers.Range {
    @Override
    public void run(int first, int end, Scratch scratch) {
      int n = sum.columns();
      float[] normal = scratch.floats(0, n);
      float[] d = scratch.floats(1, n);
      partials.clearRows(first, end);
      int endRow = Math.min(sum.rows(), end * ROWS_PER_PARTIAL);
      for (int row = first * ROWS_PER_PARTIAL; row < endRow; row++) {
        int partialAt = partials.at(row / ROWS_PER_PARTIAL);
        throughNorm(row, normal, d, partialAt, n);
        throughSum(row, d, partialAt + 2 * n, n);
      }
    }

    /** Leaves the gradient that reaches the sum through the norm in d. */
    private void throughNorm(int row, float[] normal, float[] d, int gainAt, int n) {
      float[] sums = partials.data();
      float[] dy = dOut.data();
      int dyAt = dOut.at(row);
      float inverse = statistics.get(row, 1);
      Spans.affine(
          sum.data(), sum.at(row), inverse, -statistics.get(row, 0) * inverse, normal, 0, n);
      Spans.multiplyAdd(dy, dyAt, normal, 0, sums, gainAt, sums, gainAt, n);
      Spans.add(dy, dyAt, sums, gainAt + n, sums, gainAt + n, n);
      Spans.multiply(dy, dyAt, gain.data(), gain.offset(), d, 0, n);
      float mean = Spans.sum(d, 0, n) / n;
      float slope = Spans.dot(d, 0, normal, 0, n) / n;
      Spans.addScaled(-slope, normal, 0, d, 0, d, 0, n);
      Spans.affine(d, 0, inverse, -mean * inverse, d, 0, n);
    }

    private void throughSum(int row, float[] d, int biasAt, int n) {
      if (dSum != null) {
        Spans.add(dSum.data(), dSum.at(row), d, 0, d, 0, n);
      }
      Spans.copy(d, 0, dResidual.data(), dResidual.at(row), n);
      if (mask != null) {
        mask.apply(row, d, 0, d, 0, n);
      }
      if (dBranch != null) {
        Spans.copy(d, 0, dBranch.data(), dBranch.at(row), n);
      }
      Spans.add(d, 0, partials.data(), biasAt, partials.data(), biasAt, n);
    }
  }

  public void parameterGradients(Normalization.ParameterGradients op) {
    Floats sums = cpu.input(op.partials());
    addUp(sums, 0, cpu.output(op.dGain()), op.accumulate());
    addUp(sums, 1, cpu.output(op.dShift()), op.accumulate());
    if (op.dBias() != null) {
      addUp(sums, 2, cpu.output(op.dBias()), op.accumulate());
    }
  }

  private static void addUp(Floats partials, int part, Floats total, boolean accumulate) {
    int n = total.columns();
    if (!accumulate) {
      total.clearRows(0, 1);
    }
    Spans.addRows(
        partials.data(),
        partials.offset() + part * n,
        partials.stride(),
        partials.rows(),
        total.data(),
        total.offset(),
        n);
  }
}
