package trellis.kernels.cuda.attention;

import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Learned;
import trellis.kernels.Attention.ParameterGradient;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;

/** Launches attention_parameters.cu. */
record LearnedGradient(CudaAttention attention) {
  private static final int THREADS = 128;

  /** All queries add to a head's few numbers, so those are summed in several tables. */
  private static final int COPIES = 16;

  void run(ParameterGradient op) {
    if (attention.hooks() == null && op.of() != Learned.BIAS) {
      throw ParameterGradient.withoutParameters();
    }
    CudaContext device = attention.device();
    Layout layout = op.layout();
    CudaMemory.requireVectors(op.dOut());
    int copies = op.of() == Learned.DATA ? 1 : COPIES;
    KernelSource source =
        attention
            .source("parameters", AttentionMacros.of(layout, op.in()))
            .define("COPIES", copies)
            .define("LEARNED", "OF_" + op.of());
    Matrix gradient = op.gradient();
    int count = Math.toIntExact(copies * gradient.size());
    Matrix sums = AttentionScratch.SUMS.words(device, count, 2);
    device
        .kernel(source, "attention_parameters_clear")
        .launch(Grid.covering(count, THREADS, THREADS), sums, count);
    Grid warps = new Grid(Math.ceilDiv(op.dOut().rows(), THREADS / 32), layout.heads(), THREADS, 0);
    device
        .kernel(source, "attention_parameters_sum")
        .launch(warps, layout, op.in(), op.dOut(), sums, gradient);
    device
        .kernel(source, "attention_parameters_finish")
        .launch(Grid.covering(gradient.size(), THREADS, THREADS), sums, gradient, op.accumulate());
  }
}
