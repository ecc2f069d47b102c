package trellis.bench.attention;

import java.util.Collections;
import java.util.List;
import trellis.bench.attention.CaseInputs.Hardship;
import trellis.bench.kernels.AttentionBatch;

/**
 * One batch to check a kernel on. With a seed, it settles every input.
 *
 * @param limit the longest length that the kernel is told of, which in training is often far above
 *     the batch's
 * @param training whether gradients are checked, and hooks get random numbers
 */
record Case(
    Mode mode,
    AttentionBatch batch,
    int limit,
    boolean training,
    Hardship hardship,
    Depth depth,
    Features features) {
  /** How a case is judged. */
  enum Depth {
    /** Every element against f64. */
    EXACT,
    /** That, and the properties, and the same bits from three runs. */
    THOROUGH,
    /** Too large for the host: every element against the built-in kernels, samples against f64. */
    SAMPLED
  }

  Case(
      Mode mode,
      AttentionBatch batch,
      int limit,
      boolean training,
      Hardship hardship,
      Depth depth) {
    this(mode, batch, limit, training, hardship, depth, Features.NONE);
  }

  Case with(AttentionBatch other) {
    return new Case(mode, other, limit, training, hardship, depth, features);
  }

  Case with(List<Integer> queries, List<Integer> keys) {
    return with(batch.with(queries, keys, batch.causal()));
  }

  int longest() {
    return Math.max(Collections.max(batch.queries()), Collections.max(batch.keys()));
  }

  /** With a limit that is no more than its longest length. */
  Case tight() {
    return new Case(mode, batch, Math.max(1, longest()), training, hardship, depth, features);
  }

  /** Such as "causal, length 130, heads 2x16". */
  String describe() {
    return "%s, %s, heads %s%s"
        .formatted(
            mode.description,
            mode.isCross()
                ? "queries " + lengths(batch.queries()) + ", keys " + lengths(batch.keys())
                : (batch.keys().size() == 1 ? "length " : "lengths ") + lengths(batch.keys()),
            HeadShape.of(batch),
            features);
  }

  private static String lengths(List<Integer> all) {
    if (all.size() == 1) {
      return all.getFirst().toString();
    }
    return all.size() <= 16
        ? all.toString()
        : "%s to %s in %s sequences"
            .formatted(Collections.min(all), Collections.max(all), all.size());
  }
}
