package trellis.kernels;

import java.util.List;

/**
 * Gradients of different parameters, which a device may compute in any order, or at once. {@link
 * Device#gradientBatchWeights} says how many are worth collecting.
 */
public record GradientBatch(List<GradientBatch.Member> members) implements Op {
  /** An operation that only writes parameters' gradients. */
  public sealed interface Member extends Op
      permits Matmul.WeightGradient, Normalization.ParameterGradients {}

  public GradientBatch {
    members = List.copyOf(members);
  }

  @Override
  public List<Matrix> workingOperands() {
    return members.stream().flatMap(member -> member.workingOperands().stream()).toList();
  }

  @Override
  public long flops() {
    return members.stream().mapToLong(Op::flops).sum();
  }
}
