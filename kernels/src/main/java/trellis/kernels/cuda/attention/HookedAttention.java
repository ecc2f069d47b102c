package trellis.kernels.cuda.attention;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.Pages;
import trellis.kernels.Sequences;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;

/**
 * The hooks that no attention kernel runs itself: those that change queries and keys beforehand.
 */
final class HookedAttention implements AttentionKernels {
  private static final int THREADS = 128;
  private static final int ELEMENTS_PER_BLOCK = 2048;
  private static final int MAX_BLOCKS_PER_SEQUENCE = 4096;

  private final CudaAttention fused;
  private final AttentionKernels inner;
  private final boolean changesRows;
  private final Needs needs;

  /**
   * How some rows know their positions: they are given, or count within the sequences, each of
   * which may be the end of a longer context.
   */
  private record Places(
      @Nullable Sequences sequences, @Nullable Sequences context, @Nullable Matrix positions) {
    static Places ofQueries(Layout layout) {
      return new Places(
          layout.queries(), layout.isShifted() ? layout.keys() : null, layout.positions());
    }

    /** Sequences of keys that share rows must start at the same one, as a sentence's beams do. */
    static Places ofKeys(Layout layout) {
      return new Places(layout.keys(), null, null);
    }
  }

  /** {@code fused} has the hooks compiled in, and so has {@code inner}, which may be the same. */
  HookedAttention(CudaAttention fused, AttentionKernels inner, AttentionCode code) {
    this.fused = fused;
    this.inner = inner;
    changesRows = code.changesRows();
    needs =
        new Needs(
            code.hasParameters() ? constant(fused, "PARAMETERS") : 0,
            code.isRandom(),
            code.readsData() ? constant(fused, "TOKEN_DATA") : 0);
  }

  private static int constant(CudaAttention fused, String name) {
    CudaContext device = fused.device();
    try (Buffer buffer = device.allocate(DataType.I32, 1)) {
      Matrix count = Matrix.of(buffer, 1, 1);
      KernelSource source =
          fused.source("needs", AttentionMacros.ofHeads(16)).define("NEEDED", name);
      device.kernel(source, "attention_needs").launch(Grid.of(1, 1), count);
      return device.readInts(count)[0];
    }
  }

  @Override
  public Needs needs() {
    return needs;
  }

  @Override
  public void forward(Forward op) {
    inner.forward(new Forward(op.layout(), changed(op), op.out(), op.statistics()));
  }

  @Override
  public void backward(Backward op) {
    Layout layout = op.layout();
    Operands in = op.in();
    Operands d = op.gradients();
    inner.backward(
        new Backward(layout, changed(op), op.out(), op.statistics(), op.dOut(), d, op.scratch()));
    if (changesRows) {
      int size = in.q().columns() / layout.heads();
      launch("pull_back", size, false, Places.ofQueries(layout), in.q(), d.q());
      launch("pull_back", size, true, Places.ofKeys(layout), in.k(), d.k());
    }
  }

  @Override
  public void step(Step op) {
    Places places = new Places(null, null, positions(op));
    Operands in = changed(op.in(), op.heads(), places, places);
    inner.step(new Step(in, op.heads(), op.cache(), op.out(), op.extras(), op.scoring()));
  }

  private Matrix positions(Step op) {
    Matrix steps = op.cache().positions();
    Pages pages = op.cache().pages();
    if (pages == null || !changesRows) {
      return steps;
    }
    Matrix positions = AttentionScratch.POSITIONS.words(fused.device(), 1, steps.columns());
    new PagedAttention(fused).positions(steps, pages.prompts(), positions);
    return positions;
  }

  /** The cache holds changed keys, so only the chunk's own are changed. */
  @Override
  public void prefill(Prefill op) {
    Forward pass = op.pass();
    Places places = Places.ofQueries(pass.layout());
    var newest = new Operands(op.in().q(), op.newKeys(), op.newValues());
    Operands chunk = changed(newest, pass.layout().heads(), places, places);
    var in = new Operands(chunk.q(), op.in().k(), op.in().v());
    inner.prefill(
        new Prefill(
            new Forward(pass.layout(), in, pass.out(), pass.statistics()),
            chunk.k(),
            chunk.v(),
            op.cache()));
  }

  @Override
  public void parameterGradient(ParameterGradient op) {
    fused.parameterGradient(
        new ParameterGradient(
            op.layout(), changed(op), op.dOut(), op.gradient(), op.accumulate(), op.of()));
  }

  private Operands changed(WholePass op) {
    Layout layout = op.layout();
    return changed(op.in(), layout.heads(), Places.ofQueries(layout), Places.ofKeys(layout));
  }

  private Operands changed(Operands in, int heads, Places queries, Places keys) {
    if (!changesRows) {
      return in;
    }
    CudaContext device = fused.device();
    Matrix q = AttentionScratch.QUERIES.activations(device, in.q().rows(), in.q().columns());
    Matrix k = AttentionScratch.KEYS.activations(device, in.k().rows(), in.k().columns());
    launch("change", q.columns() / heads, false, queries, in.q(), q);
    launch("change", q.columns() / heads, true, keys, in.k(), k);
    return new Operands(q, k, in.v());
  }

  private void launch(
      String what, int headSize, boolean isKey, Places places, Matrix x, Matrix result) {
    Sequences sequences = places.sequences();
    long longest = sequences == null ? x.rows() : Math.min(x.rows(), sequences.maxLength());
    int blocks = Math.clamp(longest * x.columns() / ELEMENTS_PER_BLOCK, 1, MAX_BLOCKS_PER_SEQUENCE);
    Grid grid = new Grid(sequences == null ? 1 : sequences.count(), blocks, THREADS, 0);
    fused
        .device()
        .kernel(
            fused.source("rows", AttentionMacros.ofHeads(headSize)), "attention_" + what + "_rows")
        .launch(grid, isKey, places, x, result);
  }
}
