package trellis.kernels;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.List;

/**
 * Cross-entropy against targets smoothed as {@code (1 - smoothing) oneHot + smoothing / classes}.
 *
 * <p>Logits are [rows, at least classes]; further columns are padding, which is ignored and gets a
 * zero gradient. Targets are I32 [1, rows], and a negative one marks filler, whose losses and
 * gradient are zero. Losses are F32 [rows, 2]: the objective, and the target's negative
 * log-probability.
 */
public sealed interface Loss extends Op {
  /** Computes the losses and, if {@code gradient}, replaces the logits by their gradient. */
  record Smoothed(
      Matrix logits, Matrix targets, int classes, float smoothing, Matrix losses, boolean gradient)
      implements Loss {
    public Smoothed {
      requireOperands(logits, targets, classes, smoothing, losses);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(logits);
    }

    @Override
    public List<IndexRule> indexRules() {
      return List.of(new KnownInts.Below("target", targets, classes));
    }
  }

  /**
   * Like {@link Smoothed} with its gradient, for a batch that holds each token twice, under two
   * dropout masks. Each row's objective gains {@code weight * (KL(p||q) + KL(q||p)) / 4}, where q
   * is its twin's distribution (R-Drop).
   *
   * @param twins I32 [1, rows]: the other row of each pair; any value for filler
   */
  record Consistent(
      Matrix logits,
      Matrix targets,
      Matrix twins,
      int classes,
      float smoothing,
      float weight,
      Matrix losses)
      implements Loss {
    public Consistent {
      requireOperands(logits, targets, classes, smoothing, losses);
      Require.matrix("the twins", twins, I32, 1, logits.rows());
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of(logits);
    }

    @Override
    public List<IndexRule> indexRules() {
      return List.of(new IndexRules.Pairs(targets, classes, twins));
    }
  }

  /** Adds the sum of the losses' rows to F32 [1, 2] totals. */
  record Total(Matrix losses, Matrix totals) implements Loss {
    public Total {
      Require.matrix("the losses", losses, F32, losses.rows(), 2);
      Require.matrix("the totals", totals, F32, 1, 2);
    }

    @Override
    public List<Matrix> workingOperands() {
      return List.of();
    }
  }

  private static void requireOperands(
      Matrix logits, Matrix targets, int classes, float smoothing, Matrix losses) {
    Require.matrix("the targets", targets, I32, 1, logits.rows());
    Require.matrix("the losses", losses, F32, logits.rows(), 2);
    if (classes < 1 || classes > logits.columns()) {
      throw new IllegalArgumentException(
          "logits " + logits + " cannot have " + classes + " classes");
    }
    if (!(smoothing >= 0 && smoothing <= 1)) {
      throw new IllegalArgumentException("smoothing must be in [0, 1], but is " + smoothing);
    }
  }
}
