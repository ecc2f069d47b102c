package trellis.kernels.cuda;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Embedding;
import trellis.kernels.Evaluate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Op;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.Launcher;
import trellis.kernels.cuda.tuning.Tuning;

/**
 * Picks the work for {@link FewRowProducts} out of captured inference. A norm of a few rows is held
 * back, to be computed with the product that follows it, or else just before the next launch.
 */
final class FewRows {
  private final CudaContext device;
  private final Launcher launcher;
  private final CudaOps ops;
  private final FewRowProducts products;
  private final List<Matrix> computed = new ArrayList<>();
  private boolean active;
  private Normalization.@Nullable Forward held;

  FewRows(CudaContext device, Launcher launcher, CudaOps ops) {
    this.device = device;
    this.launcher = launcher;
    this.ops = ops;
    products = new FewRowProducts(device, ops);
  }

  /** Runs work that changes no weights, on one lane. */
  void during(Runnable inference) {
    active = device.precision() == DataType.BF16;
    try {
      launcher.onOneLane(inference, this::release);
    } finally {
      active = false;
      held = null;
      computed.clear();
    }
  }

  /** Returns whether it has taken an operation over. */
  boolean takes(Op any) {
    if (!active) {
      return false;
    }
    computed.addAll(mayWrite(any));
    if (any instanceof Normalization.Forward norm && FewRowProducts.suits(norm)) {
      release();
      held = norm;
      return true;
    }
    if (any instanceof Matmul.Forward product
        && FewRowProducts.suits(product)
        && product.weights() instanceof Matrix weights
        && computed.stream().noneMatch(weights::overlaps)) {
      if (held != null && !canFuse(held, product)) {
        release();
      }
      var work = new FewRowProducts.Work(held, product);
      held = null;
      Tuning.of(device).run(products, work);
      return true;
    }
    return false;
  }

  /** A product of two tensors has "weights" that the work computes, which cannot be read early. */
  private static List<Matrix> mayWrite(Op any) {
    return switch (any) {
      case Matmul.Forward op -> List.of(op.y());
      case Embedding.Forward op -> List.of(op.out());
      case Evaluate op -> op.outputs().stream().map(Evaluate.Output::matrix).toList();
      default -> any.operands();
    };
  }

  private void release() {
    Normalization.Forward norm = held;
    held = null;
    if (norm != null) {
      ops.run(norm);
    }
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
}
