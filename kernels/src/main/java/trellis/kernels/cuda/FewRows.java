package trellis.kernels.cuda;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Op;

/**
 * In captured inference, gives the products of a few rows to few_rows.cu. A norm of so few rows is
 * held back, to be computed by the product that follows it, or else just before the next launch.
 */
final class FewRows {
  private static final int DEEPEST = 4096;
  private static final int WIDEST_NORM = 1024;

  /** How many vectors of weights a thread may hold. */
  private static final int MOST_VECTORS = 8;

  /** A norm, as few_rows.cu takes it. Its output is the product's x. */
  private record Prologue(
      Matrix residual,
      @Nullable Matrix branch,
      @Nullable Matrix bias,
      Matrix gain,
      Matrix shift,
      @Nullable Matrix sum,
      Matrix statistics,
      float epsilon) {}

  private record Product(
      Matrix x,
      Matrix weights,
      @Nullable Matrix bias,
      boolean relu,
      Matrix y,
      boolean accumulate) {}

  private final CudaDevice device;
  private final Launcher launcher;
  private final CudaOps ops;
  private boolean active;
  private Normalization.@Nullable Forward held;

  FewRows(CudaDevice device, Launcher launcher, CudaOps ops) {
    this.device = device;
    this.launcher = launcher;
    this.ops = ops;
  }

  /** Runs work that changes no weights, on one lane. */
  void during(Runnable inference) {
    active = device.precision() == DataType.BF16;
    try {
      launcher.onOneLane(inference, this::release);
    } finally {
      active = false;
      held = null;
    }
  }

  /** Returns whether it has taken an operation over. */
  boolean takes(Op any) {
    if (active && any instanceof Normalization.Forward norm && suits(norm)) {
      release();
      held = norm;
      return true;
    }
    if (active && any instanceof Matmul.Forward product && suits(product)) {
      multiply(product);
      return true;
    }
    return false;
  }

  private void release() {
    Normalization.Forward norm = held;
    held = null;
    if (norm != null) {
      ops.run(norm);
    }
  }

  private static boolean suits(Matrix x) {
    return x.rows() > 0
        && x.rows() <= Integer.getInteger("few.rows", 32)
        && x.columns() % 32 == 0
        && x.columns() > 0
        && x.columns() <= DEEPEST
        && steps(x.columns()) <= MOST_VECTORS;
  }

  private static boolean suits(Matmul.Forward product) {
    return suits(product.x()) && areVectors(product.x(), product.weights());
  }

  private static boolean suits(Normalization.Forward norm) {
    Normalization.Branch branch = norm.branch();
    return suits(norm.out())
        && norm.out().columns() <= WIDEST_NORM
        && steps(norm.out().columns()) <= Integer.getInteger("few.steps", 2)
        && areVectors(norm.residual(), norm.gain(), norm.shift(), norm.sum())
        && (branch == null
            || (branch.dropout() == null && areVectors(branch.values(), branch.bias())));
  }

  private static boolean areVectors(@Nullable Matrix... matrices) {
    return Stream.of(matrices)
        .allMatch(m -> m == null || (m.offset() | m.stride()) % CudaMemory.VECTOR == 0);
  }

  /** Every block reads a norm's inputs, at its own time, so nothing may be written over them. */
  private static boolean canFuse(Normalization.Forward norm, Matmul.Forward product) {
    Matrix added = norm.branch() == null ? norm.residual() : norm.branch().values();
    return norm.out().equals(product.x())
        && !product.y().overlaps(norm.statistics())
        && (norm.sum() == null || !product.y().overlaps(norm.sum()))
        && Stream.of(product.y(), norm.out(), norm.sum())
            .noneMatch(m -> m != null && (m.overlaps(norm.residual()) || m.overlaps(added)));
  }

  private void multiply(Matmul.Forward op) {
    Prologue prologue = null;
    if (held != null && canFuse(held, op)) {
      Normalization.Branch branch = held.branch();
      prologue =
          new Prologue(
              held.residual(),
              branch == null ? null : branch.values(),
              branch == null ? null : branch.bias(),
              held.gain(),
              held.shift(),
              held.sum(),
              held.statistics(),
              Normalization.EPSILON);
      held = null;
    }
    int depth = op.x().columns();
    int outputs = op.y().columns();
    int warps = warps(depth);
    int halves = op.x().rows() > 8 ? 2 : 1;
    int groups = Math.ceilDiv(op.x().rows(), 8 * halves);
    // About a block for each multiprocessor, or as many as it holds at once.
    int multiprocessors = device.card().multiprocessors();
    int wanted =
        Math.ceilDiv(outputs / 8 * groups, Integer.getInteger("few.blocks", multiprocessors));
    int most = Math.clamp(MOST_VECTORS / (steps(depth) * halves), 1, 4);
    int tiles = Integer.highestOneBit(Math.clamp(2L * wanted - 1, 1, most));
    int turns = Math.ceilDiv(outputs, 8 * tiles);
    int blocks =
        Math.min(
            turns,
            Math.ceilDiv(
                multiprocessors * Integer.getInteger("few.resident", warps > 8 ? 1 : 2), groups));
    KernelSource source =
        KernelSource.builtIn("few_rows.cu")
            .define("DEPTH", depth)
            .define("WARPS", warps)
            .define("HALVES", halves)
            .define("TILES", tiles)
            .define("NORMALIZES", prologue == null ? 0 : 1)
            .define("TAKES_TURNS", blocks < turns ? 1 : 0)
            .define("EARLY", Integer.getInteger("few.early", 1))
            .define("OUTPUT", op.y().type() == DataType.F32 ? "float" : "bf16");
    device
        .kernel(source, "few_rows")
        .launch(
            new Grid(blocks, groups, 32 * warps, 0),
            new Product(op.x(), op.weights(), op.bias(), op.relu(), op.y(), op.accumulate()),
            prologue);
  }

  /** The warps share the depth equally, 32 columns at a time. */
  private static int warps(int depth) {
    int warps = depth > 512 ? 16 : Integer.getInteger("few.warps", 8);
    while (depth / 32 % warps != 0) {
      warps--;
    }
    return warps;
  }

  private static int steps(int depth) {
    return depth / 32 / warps(depth);
  }
}
