package trellis.kernels.cuda.fusion;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import trellis.kernels.DataType;
import trellis.kernels.Evaluate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Op;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.tuning.Tuning;

/**
 * Records captured inference as lists of operations, and hands each product of a few rows to the
 * tuner together with its neighbours. A list ends where anything else is launched.
 */
public final class StepFusion {
  private final CudaContext device;
  private final Consumer<Op> plain;
  private final FusionCandidates products;
  private final List<Op> recorded = new ArrayList<>();
  private final List<Matrix> computed = new ArrayList<>();
  private boolean active;

  /** {@code plain} carries out one operation by itself. */
  public StepFusion(CudaContext device, Consumer<Op> plain) {
    this.device = device;
    this.plain = plain;
    products = new FusionCandidates(device, plain);
  }

  /** Runs work that changes no weights, on one lane. */
  public void during(Runnable inference) {
    active = device.precision() == DataType.BF16;
    try {
      device.internals().launcher().onOneLane(inference, this::issue);
    } finally {
      active = false;
      recorded.clear();
      computed.clear();
    }
  }

  /** Returns whether it has taken an operation over. */
  public boolean takes(Op op) {
    if (!active) {
      return false;
    }
    computed.addAll(FusedProduct.outputsOf(op));
    if (mayJoin(op)) {
      return recorded.add(op);
    }
    issue();
    return false;
  }

  private boolean mayJoin(Op any) {
    return switch (any) {
      case Normalization.Forward op -> FewRowsKernel.suits(op);
      case Evaluate op -> op.frame().rows() > 0 && op.frame().rows() <= StreamedKernel.MOST_ROWS;
      // A product of two tensors has "weights" that the work computes, which cannot be read early.
      case Matmul.Forward op ->
          (FewRowsKernel.suits(op) || StreamedKernel.suits(op))
              && !(op.weights() instanceof Matrix weights
                  && computed.stream().anyMatch(weights::overlaps));
      default -> false;
    };
  }

  private void issue() {
    Deque<Op> ops = new ArrayDeque<>(recorded);
    recorded.clear();
    while (!ops.isEmpty()) {
      Op first = ops.removeFirst();
      Optional<FusedProduct> start = Optional.empty();
      if (first instanceof Matmul.Forward product) {
        start = Optional.of(FusedProduct.of(product));
      } else if (ops.peekFirst() instanceof Matmul.Forward product) {
        start = FusedProduct.of(product).withBefore(first);
        start.ifPresent(_ -> ops.removeFirst());
      }
      start.ifPresentOrElse(
          work -> Tuning.of(device).run(products, extended(work, ops)), () -> plain.accept(first));
    }
  }

  /** Takes as many of the next operations as can be joined. */
  private static FusedProduct extended(FusedProduct work, Deque<Op> next) {
    Optional<FusedProduct> longer = Optional.ofNullable(next.peekFirst()).flatMap(work::withAfter);
    longer.ifPresent(_ -> next.removeFirst());
    return longer.map(more -> extended(more, next)).orElse(work);
  }
}
