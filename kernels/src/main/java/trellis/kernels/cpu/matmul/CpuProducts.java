package trellis.kernels.cpu.matmul;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.PackedMatrix;
import trellis.kernels.WeightMatrix;
import trellis.kernels.cpu.matmul.Bf16Product.Factor;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Spans;

/** The three products of a linear layer. */
public final class CpuProducts {
  /** With fewer rows, rounding the weights costs more than BF16 gains. */
  private static final int FEWEST_BF16_ROWS = 32;

  /** An input gradient unpacks this many weights at a time. */
  private static final int UNPACKED_WEIGHTS = 1 << 20;

  private final Context cpu;
  private final Arithmetic arithmetic;
  private final PanelCache panels;

  public CpuProducts(Context cpu, Arithmetic arithmetic) {
    this.cpu = cpu;
    this.arithmetic = arithmetic;
    panels = new PanelCache(cpu);
  }

  public void forward(Matmul.Forward op, @Nullable Ints rowIds) {
    Floats out = cpu.output(op.y());
    Floats start = op.accumulate() ? out : null;
    if (op.bias() != null) {
      Floats b = cpu.input(op.bias());
      if (op.accumulate()) {
        for (int row = 0; row < out.rows(); row++) {
          Spans.add(
              b.data(),
              b.offset(),
              out.data(),
              out.at(row),
              out.data(),
              out.at(row),
              out.columns());
        }
      } else {
        start = new Floats(b.data(), b.offset(), out.rows(), out.columns(), 0);
      }
    }
    switch (op.weights()) {
      case Matrix plain -> byWeights(op.x(), plain, true, start, op.relu() ? out : null, out);
      case PackedMatrix packed ->
          CpuWeights.of(packed, cpu)
              .multiply(
                  LiveRows.of(cpu.input(op.x()), rowIds, start, op.relu(), out, cpu.shared()), cpu);
    }
  }

  public void inputGradient(Matmul.InputGradient op) {
    Floats out = cpu.output(op.dx());
    backward(op.dy(), op.weights(), op.accumulate() ? out : null, null, out);
  }

  public void inputGradientThroughRelu(Matmul.InputGradientThroughRelu op) {
    backward(op.dy(), op.weights(), null, cpu.input(op.x()), cpu.output(op.dx()));
  }

  public void weightGradient(Matmul.WeightGradient op) {
    Floats dy = cpu.input(op.dy());
    Floats x = cpu.input(op.x());
    Floats out = cpu.output(op.dWeights());
    Floats start = op.accumulate() ? out : null;
    Floats sums = op.dBias() == null ? null : cpu.output(op.dBias());
    if (sums != null && !op.accumulate()) {
      sums.clearRows(0, 1);
    }
    Bf16Product.Kernel bf16 = bf16Kernel(dy.rows());
    if (bf16 == null) {
      new Product(dy, true, x, out).plus(start).addingRowSumsTo(sums).run(cpu.workers());
      return;
    }
    new Bf16Product(new Factor(dy, false), new Factor(x, false), start, null, out).run(bf16, cpu);
    if (sums != null) {
      addRows(dy, sums);
    }
  }

  private void addRows(Floats x, Floats sums) {
    cpu.split(
        x.columns(),
        x.rows(),
        (first, end, _) -> {
          int at = sums.offset() + first;
          for (int row = 0; row < x.rows(); row++) {
            Spans.add(x.data(), x.at(row) + first, sums.data(), at, sums.data(), at, end - first);
          }
        });
  }

  private void backward(
      Matrix dy, WeightMatrix any, @Nullable Floats start, @Nullable Floats signs, Floats dx) {
    switch (any) {
      case Matrix plain -> byWeights(dy, plain, false, start, signs, dx);
      case PackedMatrix packed -> {
        CpuWeights weights = CpuWeights.of(packed, cpu);
        int n = packed.columns();
        int most = Math.max(1, UNPACKED_WEIGHTS / n);
        float[] values = cpu.shared().floats(1, Math.min(most, packed.rows()) * n);
        for (int first = 0; first == 0 || first < packed.rows(); first += most) {
          int from = first;
          int count = Math.min(most, packed.rows() - first);
          cpu.split(
              count,
              8L * n,
              (row, end, scratch) -> {
                for (int i = row; i < end; i++) {
                  weights.copyRow(from + i, values, i * n, scratch);
                }
              });
          new Product(
                  cpu.input(dy.columns(first, count)),
                  false,
                  new Floats(values, 0, count, n, n),
                  dx)
              .plus(first == 0 ? start : dx)
              .rectifiedBy(first + count == packed.rows() ? signs : null)
              .run(cpu.workers());
        }
      }
    }
  }

  private void byWeights(
      Matrix left,
      Matrix weights,
      boolean transposed,
      @Nullable Floats start,
      @Nullable Floats signs,
      Floats out) {
    Bf16Product.Kernel bf16 = bf16Kernel(left.rows());
    if (bf16 != null) {
      var right = new Factor(cpu.input(weights), transposed);
      new Bf16Product(new Factor(cpu.input(left), true), right, start, signs, out).run(bf16, cpu);
      return;
    }
    Product.byPanels(cpu.input(left), panels.panels(weights, transposed), out)
        .plus(start)
        .rectifiedBy(signs)
        .run(cpu.workers());
  }

  private Bf16Product.@Nullable Kernel bf16Kernel(int rows) {
    return rows < FEWEST_BF16_ROWS ? null : arithmetic.training();
  }
}
