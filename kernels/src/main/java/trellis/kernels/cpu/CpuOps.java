package trellis.kernels.cpu;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention;
import trellis.kernels.Beams;
import trellis.kernels.Elementwise;
import trellis.kernels.Embedding;
import trellis.kernels.Evaluate;
import trellis.kernels.Gate;
import trellis.kernels.GradientBatch;
import trellis.kernels.Loss;
import trellis.kernels.Matmul;
import trellis.kernels.Normalization;
import trellis.kernels.Op;
import trellis.kernels.Optimizer;
import trellis.kernels.Pages;
import trellis.kernels.Quantize;
import trellis.kernels.Softmax;
import trellis.kernels.cpu.attention.CpuAttention;
import trellis.kernels.cpu.formula.CpuFormula;
import trellis.kernels.cpu.matmul.CpuProducts;
import trellis.kernels.cpu.rowwise.CpuElementwise;
import trellis.kernels.cpu.rowwise.CpuEmbedding;
import trellis.kernels.cpu.rowwise.CpuGate;
import trellis.kernels.cpu.rowwise.CpuLoss;
import trellis.kernels.cpu.rowwise.CpuNormalization;
import trellis.kernels.cpu.rowwise.CpuOptimizer;
import trellis.kernels.cpu.rowwise.CpuSoftmax;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.search.CpuBeams;
import trellis.kernels.cpu.vector.Ints;

/**
 * Which code serves each operation on the CPU.
 *
 * @param rowIds negative for each row that products may leave out
 */
record CpuOps(Context cpu, CpuProducts products, @Nullable Ints rowIds) {
  void run(Op any) {
    cpu.profiler().begin(any);
    switch (any) {
      case Quantize _, Matmul.Scaled _ -> throw new IllegalArgumentException("FP8 needs a GPU");
      case GradientBatch op -> op.members().forEach(this::run);
      case Matmul.Forward op -> products.forward(op, rowIds);
      case Matmul.InputGradient op -> products.inputGradient(op);
      case Matmul.InputGradientThroughRelu op -> products.inputGradientThroughRelu(op);
      case Matmul.WeightGradient op -> products.weightGradient(op);

      case Evaluate op -> CpuFormula.run(cpu, op);
      case Elementwise.Zero op -> new CpuElementwise(cpu).zero(op.x());
      case Elementwise.Copy op -> new CpuElementwise(cpu).copy(op.from(), op.to());

      case Attention.Pass op -> new CpuAttention(cpu).run(op);
      case Pages.Positions op -> new CpuAttention(cpu).positions(op);

      case Normalization.Forward op -> new CpuNormalization(cpu).forward(op);
      case Normalization.Backward op -> new CpuNormalization(cpu).backward(op);
      case Normalization.ParameterGradients op -> new CpuNormalization(cpu).parameterGradients(op);

      case Softmax.Forward op -> new CpuSoftmax(cpu).forward(op);
      case Softmax.Backward op -> new CpuSoftmax(cpu).backward(op);

      case Gate.Forward op -> new CpuGate(cpu).forward(op);
      case Gate.Backward op -> new CpuGate(cpu).backward(op);

      case Embedding.Forward op -> new CpuEmbedding(cpu).forward(op);
      case Embedding.Backward op -> new CpuEmbedding(cpu).backward(op);

      case Loss.Smoothed op -> new CpuLoss(cpu).smoothed(op);
      case Loss.Consistent op -> new CpuLoss(cpu).consistent(op);
      case Loss.Total op -> new CpuLoss(cpu).total(op);

      case Optimizer.Step op -> new CpuOptimizer(cpu).step(op);

      case Beams.Admit op -> new CpuBeams(cpu).admit(op);
      case Beams.Advance op -> new CpuBeams(cpu).advance(op);
    }
  }
}
