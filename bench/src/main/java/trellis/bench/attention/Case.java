package trellis.bench.attention;

import java.util.Collections;
import java.util.List;
import trellis.bench.attention.Inputs.Hardship;
import trellis.bench.kernels.AttentionShape;

/**
 * One batch to check a kernel on. With a seed, it settles every input.
 *
 * @param limit the longest length that the kernel is told of, which in training is often far above
 *     the batch's
 * @param training whether gradients are checked, and hooks get random numbers
 */
record Case(
    Mode mode, AttentionShape batch, int limit, boolean training, Hardship hardship, Depth depth) {
  /** How a case is judged. */
  enum Depth {
    /** Every element against f64. */
    EXACT,
    /** That, and the properties, and the same bits from three runs. */
    THOROUGH,
    /** Too large for the host: every element against the built-in kernels, samples against f64. */
    SAMPLED
  }

  Case with(AttentionShape other) {
    return new Case(mode, other, limit, training, hardship, depth);
  }

  Case with(List<Integer> queries, List<Integer> keys) {
    return with(batch.with(queries, keys, batch.causal()));
  }

  int longest() {
    return Math.max(Collections.max(batch.queries()), Collections.max(batch.keys()));
  }

  /** With a limit that is no more than its longest length. */
  Case tight() {
    return new Case(mode, batch, Math.max(1, longest()), training, hardship, depth);
  }

  /** Such as "causal, length 130, 2 heads of 16". */
  String describe() {
    return "%s, %s, %s%s%s of %s"
        .formatted(
            mode.description,
            mode.isCross()
                ? "queries " + lengths(batch.queries()) + ", keys " + lengths(batch.keys())
                : (batch.keys().size() == 1 ? "length " : "lengths ") + lengths(batch.keys()),
            batch.heads(),
            batch.headsPerKey() > 1 ? ":" + batch.keyHeads() : "",
            batch.heads() == 1 ? " head" : " heads",
            batch.headSize());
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
