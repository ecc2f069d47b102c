package trellis.kernels.cuda.fusion;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Embedding;
import trellis.kernels.Evaluate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Op;
import trellis.kernels.cuda.formula.InlineFormulas;

/**
 * A product of a few rows, with the operations around it that one kernel may do too.
 *
 * @param before a layer norm or a formula, of which the product's x is an output
 */
record FusedProduct(@Nullable Op before, Matmul.Forward product, List<Epilogue> after) {
  private static final int MOST_AFTER = 2;

  static FusedProduct of(Matmul.Forward product) {
    return new FusedProduct(null, product, List.of());
  }

  /** With an operation that comes just before, if it can be joined. */
  Optional<FusedProduct> withBefore(Op op) {
    boolean makesX =
        switch (op) {
          case Normalization.Forward norm ->
              FewRowsKernel.suits(norm) && norm.out().equals(product.x());
          // Each block would repeat a wide formula, so only a norm is worth it.
          case Evaluate formula ->
              StreamedKernel.suits(product)
                  && InlineFormulas.suits(formula)
                  && formula.frame().heads() == 1
                  && !formula.program().reductions().isEmpty()
                  && outputsOf(formula).contains(product.x());
          default -> false;
        };
    return makesX ? new FusedProduct(op, product, after).ifSafe() : Optional.empty();
  }

  /** With an operation that comes just after, if it can be joined. */
  Optional<FusedProduct> withAfter(Op op) {
    return Epilogue.of(op, product.y())
        .filter(_ -> after.size() < MOST_AFTER && StreamedKernel.suits(product))
        .map(next -> Stream.concat(after.stream(), Stream.of(next)).toList())
        .filter(
            all -> all.stream().map(Epilogue::distance).filter(d -> d > 0).distinct().count() <= 1)
        .flatMap(all -> new FusedProduct(before, product, all).ifSafe());
  }

  /** Blocks run at their own times, so none may write what another reads or writes. */
  private Optional<FusedProduct> ifSafe() {
    List<Matrix> written = new ArrayList<>(List.of(product.y()));
    List<Matrix> read = new ArrayList<>(before == null ? List.of(product.x()) : inputsOf(before));
    if (before != null) {
      written.addAll(outputsOf(before));
    }
    for (Epilogue each : after) {
      written.addAll(outputsOf(each.formula()));
      inputsOf(each.formula()).stream().filter(m -> !m.overlaps(product.y())).forEach(read::add);
    }
    for (Matrix output : written) {
      if (read.stream().anyMatch(output::overlaps)) {
        return Optional.empty();
      }
      read.add(output);
    }
    return Optional.of(this);
  }

  private static List<Matrix> inputsOf(Op any) {
    Stream<@Nullable Matrix> all =
        any instanceof Normalization.Forward norm
            ? Stream.of(norm.residual(), norm.branch() == null ? null : norm.branch().values())
            : ((Evaluate) any).inputs().stream().map(Evaluate::sourceOf);
    return all.flatMap(Stream::ofNullable).toList();
  }

  /** All that an operation may write. */
  static List<Matrix> outputsOf(Op any) {
    return switch (any) {
      case Matmul.Forward op -> List.of(op.y());
      case Embedding.Forward op -> List.of(op.out());
      case Evaluate op -> op.outputs().stream().map(Evaluate.Output::matrix).toList();
      case Normalization.Forward op ->
          Stream.concat(Stream.of(op.out(), op.statistics()), Stream.ofNullable(op.sum())).toList();
      default -> any.operands();
    };
  }

  boolean hasFormulas() {
    return before instanceof Evaluate || !after.isEmpty();
  }
}
