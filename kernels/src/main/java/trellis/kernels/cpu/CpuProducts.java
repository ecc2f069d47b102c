package trellis.kernels.cpu;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;

record CpuProducts(Context cpu) {
  void forward(Matmul.Forward op, @Nullable Ints rowIds) {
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
    Int8Weights rounded = cpu.buffer(op.weights()).rounded(op.weights());
    if (rounded != null) {
      new Int8Product(cpu.input(op.x()), rowIds, rounded, start, op.relu(), out, cpu.shared())
          .run(cpu.workers());
      return;
    }
    byWeights(op.x(), op.weights(), true, out)
        .plus(start)
        .rectifiedBy(op.relu() ? out : null)
        .run(cpu.workers());
  }

  void inputGradient(Matmul.InputGradient op) {
    Floats out = cpu.output(op.dx());
    byWeights(op.dy(), op.weights(), false, out)
        .plus(op.accumulate() ? out : null)
        .run(cpu.workers());
  }

  void inputGradientThroughRelu(Matmul.InputGradientThroughRelu op) {
    byWeights(op.dy(), op.weights(), false, cpu.output(op.dx()))
        .rectifiedBy(cpu.input(op.x()))
        .run(cpu.workers());
  }

  void weightGradient(Matmul.WeightGradient op) {
    Floats out = cpu.output(op.dWeights());
    Floats sums = op.dBias() == null ? null : cpu.output(op.dBias());
    if (sums != null && !op.accumulate()) {
      sums.clearRows(0, 1);
    }
    new Product(cpu.input(op.dy()), true, cpu.input(op.x()), out)
        .plus(op.accumulate() ? out : null)
        .addingRowSumsTo(sums)
        .run(cpu.workers());
  }

  private Product byWeights(Matrix left, Matrix weights, boolean transposed, Floats out) {
    return Product.byPanels(
        cpu.input(left), cpu.buffer(weights).panels(weights, transposed, cpu), out);
  }
}
