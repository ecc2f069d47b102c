package trellis.kernels.cuda.attention;

import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.matmul.Stacks;
import trellis.kernels.cuda.runtime.CudaMemory;

/**
 * Attention as library products around a softmax kernel: the first rung of the ladder, and the
 * yardstick for error. Its memory grows with the square of the longest sequence.
 *
 * @param fused gives the device, the variant and the cached step
 */
record UnfusedAttention(CudaAttention fused) implements AttentionKernels {
  private static final int THREADS = 256;
  private static final int ROWS_PER_BLOCK = 32;

  @Override
  public void forward(Forward op) {
    Padded pass = new Padded(op.layout(), op.in());
    pass.softmax(false);
    pass.unpad(op.layout().queries(), pass.dots, false, pass.v, op.out());
  }

  @Override
  public void backward(Backward op) {
    Padded pass = new Padded(op.layout(), op.in());
    Matrix upstream = pass.pad(op.layout().queries(), op.dOut(), pass.v.columns());
    pass.stacks.multiply(pass.count, upstream, false, pass.v, true, pass.d);
    pass.softmax(true);
    pass.unpad(op.layout().keys(), pass.dots, true, upstream, op.gradients().v());
    pass.unpad(op.layout().keys(), pass.d, true, pass.q, op.gradients().k());
    pass.unpad(op.layout().queries(), pass.d, false, pass.k, op.gradients().q());
  }

  @Override
  public void step(Step op) {
    fused.step(op);
  }

  @Override
  public void prefill(Prefill op) {
    new PagedAttention(fused).exchange(op);
    forward(op.pass());
  }

  @Override
  public void parameterGradient(ParameterGradient op) {
    fused.parameterGradient(op);
  }

  /** Padded copies of Q, K and V, and the dot products of the first two. */
  private final class Padded {
    final Stacks stacks = Stacks.of(fused.device());
    final Layout layout;
    final int count;
    final KernelSource source;
    final Matrix q;
    final Matrix k;
    final Matrix v;
    final Matrix dots;
    final Matrix d;
    private int used;

    Padded(Layout layout, Operands in) {
      this.layout = layout;
      count = layout.queries().count() * layout.heads();
      int headSize = CudaAttention.headSize(in, layout.heads());
      source = fused.source("unfused", AttentionMacros.of(layout, in));
      q = pad(layout.queries(), in.q(), headSize);
      k = pad(layout.keys(), in.k(), headSize);
      v = pad(layout.keys(), in.v(), in.outputWidth() / layout.heads());
      dots = stack(layout.queries(), length(layout.keys()));
      d = stack(layout.queries(), length(layout.keys()));
      stacks.multiply(count, q, false, k, true, dots);
    }

    private static int length(Sequences sequences) {
      return Math.max(1, Math.ceilDiv(sequences.maxLength(), CudaMemory.VECTOR))
          * CudaMemory.VECTOR;
    }

    private Matrix stack(Sequences sequences, int columns) {
      return stacks.scratch(used++, (long) count * length(sequences), columns);
    }

    Matrix pad(Sequences sequences, Matrix packed, int headSize) {
      Matrix padded = stack(sequences, headSize);
      kernel("pad").launch(grid(padded), sequences, layout.heads(), packed, padded);
      return padded;
    }

    /** Stores a product of weights and rows. */
    void unpad(Sequences sequences, Matrix weights, boolean transpose, Matrix rows, Matrix packed) {
      CudaMemory.requireVectors(packed);
      Matrix padded = stack(sequences, rows.columns());
      stacks.multiply(count, weights, transpose, rows, false, padded);
      kernel("unpad").launch(grid(padded), sequences, layout.heads(), padded, packed);
    }

    void softmax(boolean backward) {
      kernel("softmax")
          .launch(
              Grid.covering(dots.rows(), ROWS_PER_BLOCK, THREADS),
              layout,
              dots,
              backward ? d : null);
    }

    private Kernel kernel(String step) {
      return fused.device().kernel(source, "attention_" + step);
    }

    private static Grid grid(Matrix padded) {
      return Grid.covering(Math.max(1, padded.size()), THREADS * CudaMemory.VECTOR, THREADS);
    }
  }
}
