package trellis.kernels.cuda.attention;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.matmul.Stacks;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;

/**
 * The hooks that no attention kernel runs itself: those that change queries and keys beforehand,
 * and the gradient of learned parameters.
 */
final class HookedAttention implements AttentionKernels {
  private static final int THREADS = 128;
  private static final int ELEMENTS_PER_BLOCK = 2048;
  private static final int MAX_BLOCKS_PER_SEQUENCE = 4096;
  private static final int COPIES = 16;

  /** Unfused attention's scratch counts from 0. */
  private static final int QUERIES = -1, KEYS = -2, SUMS = -3;

  private final CudaAttention fused;
  private final AttentionKernels inner;
  private final boolean changesRows;
  private final Needs needs;

  /** {@code fused} has the hooks compiled in, and so has {@code inner}, which may be the same. */
  HookedAttention(CudaAttention fused, AttentionKernels inner, AttentionCode code) {
    this.fused = fused;
    this.inner = inner;
    changesRows = code.changesRows();
    needs = new Needs(code.hasParameters() ? countParameters(fused) : 0, code.isRandom());
  }

  private static int countParameters(CudaAttention fused) {
    CudaContext device = fused.device();
    try (Buffer buffer = device.allocate(DataType.I32, 1)) {
      Matrix count = Matrix.of(buffer, 1, 1);
      KernelSource source = fused.source("parameters", 16, 1).define("COPIES", COPIES);
      device.kernel(source, "attention_parameter_count").launch(Grid.of(1, 1), count);
      return device.readInts(count)[0];
    }
  }

  @Override
  public Needs needs() {
    return needs;
  }

  @Override
  public void forward(Forward op) {
    inner.forward(
        new Forward(op.layout(), changed(op.layout(), op.in()), op.out(), op.statistics()));
  }

  @Override
  public void backward(Backward op) {
    Layout layout = op.layout();
    Operands in = op.in();
    Operands d = op.gradients();
    inner.backward(
        new Backward(
            layout, changed(layout, in), op.out(), op.statistics(), op.dOut(), d, op.scratch()));
    if (changesRows) {
      int size = in.q().columns() / layout.heads();
      launch("pull_back", size, false, layout.queries(), layout.positions(), in.q(), d.q());
      launch("pull_back", size, true, layout.keys(), null, in.k(), d.k());
    }
  }

  @Override
  public void step(Step op) {
    Matrix positions = op.cache().positions();
    Operands in = changed(op.in(), op.heads(), null, positions, null, positions);
    inner.step(new Step(in, op.heads(), op.cache(), op.out(), op.extras()));
  }

  @Override
  public void parameterGradient(ParameterGradient op) {
    CudaContext device = fused.device();
    Layout layout = op.layout();
    op.gradient().requireShape("the parameters' gradient", layout.heads(), needs.parameters());
    CudaMemory.requireVectors(op.dOut());
    KernelSource source =
        fused.source("parameters", op.in(), layout.heads()).define("COPIES", COPIES);
    long count = COPIES * op.gradient().size();
    Matrix sums = Stacks.of(device).scratch(SUMS, count, Long.BYTES / device.precision().bytes());
    device
        .kernel(source, "attention_parameters_clear")
        .launch(Grid.covering(count, THREADS, THREADS), sums, layout.heads());
    Operands in = changed(layout, op.in());
    Grid warps = new Grid(Math.ceilDiv(in.q().rows(), THREADS / 32), layout.heads(), THREADS, 0);
    device.kernel(source, "attention_parameters_sum").launch(warps, layout, in, op.dOut(), sums);
    device
        .kernel(source, "attention_parameters_finish")
        .launch(
            Grid.covering(op.gradient().size(), THREADS, THREADS),
            sums,
            op.gradient(),
            op.accumulate());
  }

  /** Sequences of keys that share rows must start at the same one, as a sentence's beams do. */
  private Operands changed(Layout layout, Operands in) {
    return changed(in, layout.heads(), layout.queries(), layout.positions(), layout.keys(), null);
  }

  private Operands changed(
      Operands in,
      int heads,
      @Nullable Sequences queries,
      @Nullable Matrix queryPositions,
      @Nullable Sequences keys,
      @Nullable Matrix keyPositions) {
    if (!changesRows) {
      return in;
    }
    Stacks stacks = Stacks.of(fused.device());
    Matrix q = stacks.scratch(QUERIES, in.q().rows(), in.q().columns());
    Matrix k = stacks.scratch(KEYS, in.k().rows(), in.k().columns());
    launch("change", q.columns() / heads, false, queries, queryPositions, in.q(), q);
    launch("change", q.columns() / heads, true, keys, keyPositions, in.k(), k);
    return new Operands(q, k, in.v());
  }

  private void launch(
      String what,
      int headSize,
      boolean isKey,
      @Nullable Sequences sequences,
      @Nullable Matrix positions,
      Matrix x,
      Matrix result) {
    long longest = sequences == null ? x.rows() : Math.min(x.rows(), sequences.maxLength());
    int blocks = Math.clamp(longest * x.columns() / ELEMENTS_PER_BLOCK, 1, MAX_BLOCKS_PER_SEQUENCE);
    Grid grid = new Grid(sequences == null ? 1 : sequences.count(), blocks, THREADS, 0);
    fused
        .device()
        .kernel(fused.source("rows", headSize, 1), "attention_" + what + "_rows")
        .launch(grid, isKey, sequences, positions, x, result);
  }
}
