package trellis.kernels;

import java.util.List;
import java.util.Locale;

/**
 * An operation and its operands, for {@link Device#run}. Each is a record whose constructor refuses
 * operands that do not suit it with an {@link IllegalArgumentException}, so that no kernel reads or
 * writes outside them.
 *
 * <p>Unless an operation says otherwise, its activations and their gradients have the device's
 * {@link Device#precision() working type}, parameters' gradients are F32, and every output is
 * overwritten.
 */
public sealed interface Op
    permits Attention.Pass,
        Beams,
        Elementwise,
        Embedding,
        Evaluate,
        Gate,
        GradientBatch,
        GradientBatch.Member,
        Loss,
        Matmul,
        Normalization,
        Optimizer,
        Pages.Positions,
        Quantize,
        Softmax {
  /**
   * Operands that must have the device's working type, which the constructor cannot know. One
   * stands for all that the constructor has required to be of its type.
   */
  List<Matrix> workingOperands();

  /** What must hold of the ids and offsets among the operands, each time that it runs. */
  default List<IndexRule> indexRules() {
    return List.of();
  }

  /** The outputs that may hold indices, whose values the host then no longer knows. */
  default List<Matrix> changedIndices() {
    return List.of();
  }

  /** Its arithmetic if it is a matrix product, and otherwise 0. */
  default long flops() {
    return 0;
  }

  /** Every plain matrix among its components, however deep. It is too slow for a hot path. */
  default List<Matrix> operands() {
    return OperandWalk.matricesIn(this).stream()
        .filter(Matrix.class::isInstance)
        .map(Matrix.class::cast)
        .toList();
  }

  /** The size of its operands: the least that it can move. */
  default long bytes() {
    return OperandWalk.matricesIn(this).stream().mapToLong(WeightMatrix::bytes).sum();
  }

  /** For people: "matmul input gradient" for a {@link Matmul.InputGradient}. */
  default String name() {
    return getClass()
        .getName()
        .substring(getClass().getPackageName().length() + 1)
        .replaceAll("(?<=[a-z])\\$?(?=[A-Z])", " ")
        .toLowerCase(Locale.ROOT);
  }
}
