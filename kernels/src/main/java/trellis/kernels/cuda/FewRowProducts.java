package trellis.kernels.cuda;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.ElementTypes;
import trellis.kernels.cuda.tuning.Candidate;
import trellis.kernels.cuda.tuning.Trial;
import trellis.kernels.cuda.tuning.Tunable;

/** A product of a few rows, and perhaps the norm before it: separately, or by few_rows.cu. */
record FewRowProducts(CudaContext device, CudaOps ops) implements Tunable<FewRowProducts.Work> {
  private static final int MOST_ROWS = 48;

  /** How many vectors of weights a thread may hold, and how many of a row that it normalises. */
  private static final int MOST_VECTORS = 8, MOST_NORM_VECTORS = 2;

  /** The norm's output is the product's x. */
  record Work(Normalization.@Nullable Forward norm, Matmul.Forward product) {}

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

  private static boolean areVectors(@Nullable Matrix... matrices) {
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

  @Override
  public String problem(Work work) {
    Matmul.Forward product = work.product();
    return "few rows: %s%s times %s into %s%s%s%s"
        .formatted(
            work.norm() == null ? "" : "the norm of ",
            product.x(),
            product.weights(),
            product.y().type(),
            product.bias() == null ? "" : ", bias",
            product.relu() ? ", relu" : "",
            product.accumulate() ? ", added" : "");
  }

  @Override
  public List<Candidate<Work>> candidates(Work example) {
    List<Candidate<Work>> all = new ArrayList<>();
    all.add(new Candidate<>("separately", this::runSeparately));
    int mostVectors = example.norm() == null ? MOST_VECTORS : MOST_NORM_VECTORS;
    for (int warps : warpCounts(example.product().x().columns(), mostVectors)) {
      all.add(new Candidate<>(warps + " warps", work -> launch(work, warps)));
    }
    return all;
  }

  private void runSeparately(Work work) {
    if (work.norm() != null) {
      ops.run(work.norm());
    }
    ops.run(work.product());
  }

  private void launch(Work work, int warps) {
    Matmul.Forward op = work.product();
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
            .define("NORMALIZES", work.norm() == null ? 0 : 1)
            .define("TAKES_TURNS", blocks < turns ? 1 : 0);
    device
        .kernel(source, "few_rows")
        .launch(
            new Grid(blocks, groups, 32 * warps, 0),
            new ProductArgument(
                op.x(), (Matrix) op.weights(), op.bias(), op.relu(), op.y(), op.accumulate()),
            work.norm() == null ? null : NormArgument.of(work.norm()));
  }

  @Override
  public Work standIns(Work work, Trial trial) {
    Matmul.Forward op = work.product();
    Normalization.Forward norm = work.norm();
    Matrix x = norm == null ? trial.input(op.x()) : trial.output(op.x(), false);
    var product =
        new Matmul.Forward(
            x,
            trial.constant((Matrix) op.weights()),
            op.bias() == null ? null : trial.constant(op.bias()),
            op.relu(),
            trial.output(op.y(), op.accumulate()),
            op.accumulate());
    if (norm == null) {
      return new Work(null, product);
    }
    return new Work(
        new Normalization.Forward(
            trial.input(x),
            new Normalization.Branch(trial.input(x), trial.constant(norm.gain()), null),
            trial.constant(norm.gain()),
            trial.constant(norm.shift()),
            trial.output(x, false),
            x,
            trial.output(norm.statistics(), false)),
        product);
  }

  @Override
  public double tolerance(Work work) {
    return 0x1p-6;
  }
}
