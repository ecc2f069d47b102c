package trellis.kernels.cuda.fusion;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Evaluate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.formula.InlineFormulas;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.CudaWeights;
import trellis.kernels.cuda.runtime.ElementTypes;

/** Launches streamed_product.cu. */
record StreamedKernel(CudaContext device) {
  static final int MOST_ROWS = 64;

  private static final int WARPS = 8;
  private static final int MOST_BLOCK_ROWS = 16;

  /** With the partial sums, a block stays within the 99 KB that every card allows. */
  private static final int MOST_STAGED_BYTES = 72 << 10;

  private record ProductArgument(
      Matrix x,
      CudaWeights weights,
      @Nullable Matrix bias,
      boolean relu,
      Matrix y,
      boolean accumulate) {}

  /**
   * How warps share the depth. A lane loads {@code batch} chunks of a row in each of its passes.
   */
  private record Tiling(int slices, int passes, int batch, int bits) {
    static Tiling of(Matmul.Forward op, int slices) {
      int bits = CudaWeights.bits(op.weights());
      int units = Math.ceilDiv(op.x().columns() * bits, 512 * slices);
      int passes = Math.ceilDiv(units, mostBatch(bits));
      return new Tiling(slices, passes, Math.ceilDiv(units, passes), bits);
    }

    /** Narrow weights also need registers for their scales, and to be widened in. */
    static int mostBatch(int bits) {
      return bits == 16 ? 8 : 4;
    }

    int turns(int outputs) {
      return Math.ceilDiv(outputs, 16 * (WARPS / slices));
    }

    int stagedRowBytes() {
      return 16 * (slices * passes * batch * (64 / bits) | 4);
    }
  }

  static boolean suits(Matmul.Forward op) {
    return op.y().size() > 0
        && op.x().size() > 0
        && op.x().rows() <= MOST_ROWS
        && (op.x().columns() | op.y().columns()) % CudaMemory.VECTOR == 0
        && FewRowsKernel.areVectors(
            op.x(), op.y(), op.bias(), op.weights() instanceof Matrix plain ? plain : null)
        && op.x().columns() <= MOST_STAGED_BYTES / 4;
  }

  /** The fewest slices with which a warp has all its share in flight, and each block a turn. */
  private Tiling tiling(Matmul.Forward op, int blocks) {
    Tiling tiling = Tiling.of(op, 1);
    while (tiling.slices() < WARPS
        && (tiling.passes() > 1
            || (tiling.batch() > 1 && tiling.turns(op.y().columns()) < blocks))) {
      tiling = Tiling.of(op, 2 * tiling.slices());
    }
    return tiling;
  }

  /** With so many blocks for each multiprocessor. One leaves room for the next kernel's. */
  void launch(@Nullable Evaluate before, Matmul.Forward op, List<Epilogue> after, int resident) {
    var formulas = new InlineFormulas();
    if (before != null) {
      formulas.addBefore(before);
    }
    after.forEach(each -> formulas.addAfter(each.formula(), each.firstColumn()));
    int blocks = resident * device.card().multiprocessors();
    Tiling tiling = tiling(op, blocks);
    int groups =
        Math.ceilDiv(
            op.x().rows(), Math.min(MOST_BLOCK_ROWS, MOST_STAGED_BYTES / tiling.stagedRowBytes()));
    int rows = Math.ceilDiv(op.x().rows(), groups);
    int turns = tiling.turns(op.y().columns());
    KernelSource source =
        ElementTypes.typed("streamed_product.cu", op.y())
            .header("generated_formulas.cuh", formulas.header())
            .define("BITS", tiling.bits())
            .define("DEPTH", op.x().columns())
            .define("ROWS", rows)
            .define("SLICES", tiling.slices())
            .define("PASSES", tiling.passes())
            .define("BATCH", tiling.batch())
            .define(
                "DISTANCE",
                after.stream().mapToInt(Epilogue::distance).reduce(CudaMemory.VECTOR, Math::max))
            .define("HAS_BEFORE", before == null ? 0 : 1);
    device
        .kernel(source, "streamed_product")
        .launch(
            new Grid(
                Math.clamp(blocks / groups, 1, turns),
                groups,
                32 * WARPS,
                rows * tiling.stagedRowBytes()),
            new ProductArgument(
                op.x(),
                CudaWeights.of(op.weights()),
                op.bias(),
                op.relu(),
                op.y(),
                op.accumulate()),
            formulas.argument(),
            turns);
  }
}
