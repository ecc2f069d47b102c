package trellis.kernels.cuda.fusion;

import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.ElementTypes;

/** Launches few_rows.cu: a small product, and perhaps the layer norm before it. */
record FewRowsKernel(CudaContext device) {
  private static final int MOST_ROWS = 48;

  /** How many vectors of weights a thread may hold, and how many of a row that it normalises. */
  private static final int MOST_VECTORS = 8, MOST_NORM_VECTORS = 2;

  /** The two operations, as few_rows.cu takes them. */
  private record NormArgument(
      Matrix residual,
      @Nullable Matrix branch,
      @Nullable Matrix bias,
      Matrix gain,
      Matrix shift,
      @Nullable Matrix sum,
      Matrix statistics,
      float epsilon) {
    static NormArgument of(Normalization.Forward norm) {
      Normalization.Branch branch = norm.branch();
      return new NormArgument(
          norm.residual(),
          branch == null ? null : branch.values(),
          branch == null ? null : branch.bias(),
          norm.gain(),
          norm.shift(),
          norm.sum(),
          norm.statistics(),
          Normalization.EPSILON);
    }
  }

  private record ProductArgument(
      Matrix x,
      Matrix weights,
      @Nullable Matrix bias,
      boolean relu,
      Matrix y,
      boolean accumulate) {}

  static boolean suits(Matmul.Forward product) {
    return fits(product.x(), MOST_VECTORS)
        && product.weights() instanceof Matrix weights
        && areVectors(product.x(), weights);
  }

  static boolean suits(Normalization.Forward norm) {
    Normalization.Branch branch = norm.branch();
    return fits(norm.out(), MOST_NORM_VECTORS)
        && areVectors(norm.residual(), norm.gain(), norm.shift(), norm.sum())
        && (branch == null
            || (branch.dropout() == null && areVectors(branch.values(), branch.bias())));
  }

  private static boolean fits(Matrix x, int mostVectors) {
    return x.size() > 0 && x.rows() <= MOST_ROWS && warpCounts(x.columns(), mostVectors).length > 0;
  }

  static boolean areVectors(@Nullable Matrix... matrices) {
    return Stream.of(matrices)
        .allMatch(m -> m == null || (m.offset() | m.stride()) % CudaMemory.VECTOR == 0);
  }

  /** Up to 8 warps, and up to 16, that can share the depth equally, 32 columns at a time. */
  private static int[] warpCounts(int depth, int mostVectors) {
    return IntStream.of(8, 16)
        .flatMap(
            most ->
                IntStream.rangeClosed(1, most).filter(n -> depth % (32 * n) == 0).max().stream())
        .filter(warps -> depth / (32 * warps) <= mostVectors)
        .distinct()
        .toArray();
  }

  /** The numbers of warps that can serve a product. */
  static int[] warpCounts(Matmul.Forward product, boolean normalizes) {
    return suits(product)
        ? warpCounts(product.x().columns(), normalizes ? MOST_NORM_VECTORS : MOST_VECTORS)
        : new int[0];
  }

  void launch(Normalization.@Nullable Forward norm, Matmul.Forward op, int warps) {
    int depth = op.x().columns();
    int outputs = op.y().columns();
    int halves = op.x().rows() > 8 ? 2 : 1;
    int groups = Math.ceilDiv(op.x().rows(), 8 * halves);
    // About a block for each multiprocessor, or else as many as it holds at once.
    int multiprocessors = device.card().multiprocessors();
    int wanted = Math.ceilDiv(outputs / 8 * groups, multiprocessors);
    int most = Math.clamp(MOST_VECTORS / (depth / (32 * warps) * halves), 1, 4);
    int tiles = Integer.highestOneBit(Math.clamp(2L * wanted - 1, 1, most));
    int turns = Math.ceilDiv(outputs, 8 * tiles);
    int resident = warps > 8 ? 1 : 2;
    int blocks = Math.min(turns, Math.max(1, multiprocessors * resident / groups));
    KernelSource source =
        ElementTypes.typed("few_rows.cu", op.y())
            .define("DEPTH", depth)
            .define("WARPS", warps)
            .define("RESIDENT", resident)
            .define("HALVES", halves)
            .define("TILES", tiles)
            .define("NORMALIZES", norm == null ? 0 : 1)
            .define("TAKES_TURNS", blocks < turns ? 1 : 0);
    device
        .kernel(source, "few_rows")
        .launch(
            new Grid(blocks, groups, 32 * warps, 0),
            new ProductArgument(
                op.x(), (Matrix) op.weights(), op.bias(), op.relu(), op.y(), op.accumulate()),
            norm == null ? null : NormArgument.of(norm));
  }
}
