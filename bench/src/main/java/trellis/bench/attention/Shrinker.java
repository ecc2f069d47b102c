package trellis.bench.attention;

import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import trellis.bench.checks.Rejection;
import trellis.bench.kernels.AttentionShape;

/** Makes a failing case smaller for as long as it still fails: a small one shows the cause. */
final class Shrinker {
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  /** With more sequences, halves of the batch are tried in place of each one alone. */
  private static final int FEW_SEQUENCES = 32;

  private final Consumer<Case> check;
  private final long deadline = System.nanoTime() + PATIENCE.toNanos();
  private Case smallest;
  private Rejection reason;

  /** {@code check} throws a {@link Rejection} for a case that fails. */
  Shrinker(Case failing, Rejection reason, Consumer<Case> check) {
    smallest = failing;
    this.reason = reason;
    this.check = check;
  }

  /** The smallest failing case that was found, with why it fails. */
  String shrink() {
    fewerSequences();
    AttentionShape batch = smallest.batch();
    if (batch.keyHeads() > 1) {
      int heads = batch.headsPerKey();
      fails(
          smallest.with(
              new AttentionShape(
                  batch.queries(), batch.keys(), heads, 1, batch.headSize(), batch.causal())));
    }
    if (batch.queries().size() == 1 && smallest.mode().isCross()) {
      bisect(batch.queries().getFirst(), n -> smallest.with(List.of(n), batch.keys()));
      List<Integer> queries = smallest.batch().queries();
      bisect(batch.keys().getFirst(), n -> smallest.with(queries, List.of(n)));
    } else if (batch.queries().size() == 1) {
      bisect(batch.keys().getFirst(), n -> smallest.with(List.of(n), List.of(n)));
    }
    return reason.getMessage() + ". Smallest failing case: " + smallest.describe();
  }

  private void fewerSequences() {
    Case whole = smallest;
    List<Integer> queries = whole.batch().queries();
    List<Integer> keys = whole.batch().keys();
    boolean isAlone =
        keys.size() > 1
            && keys.size() <= FEW_SEQUENCES
            && IntStream.range(0, keys.size())
                .filter(s -> queries.get(s) > 0 && keys.get(s) > 0)
                .boxed()
                .sorted(Comparator.comparingLong(s -> (long) queries.get(s) * keys.get(s)))
                .anyMatch(s -> fails(whole.with(List.of(queries.get(s)), List.of(keys.get(s)))));
    if (!isAlone) {
      // The fault needs neighbours, or an empty side.
      bisect(keys.size(), n -> whole.with(queries.subList(0, n), keys.subList(0, n)));
    }
  }

  /** Looks for the least size from 1 that fails, below one that does. */
  private void bisect(int failing, IntFunction<Case> ofSize) {
    for (int passing = 0; passing + 1 < failing; ) {
      int middle = (passing + failing) / 2;
      if (fails(ofSize.apply(middle))) {
        failing = middle;
      } else {
        passing = middle;
      }
    }
  }

  /** Such as "out is wrong". A smaller case that fails in another way would mislead. */
  private static String kindOf(Rejection fault) {
    return String.valueOf(fault.getMessage()).split("[:\\d]", 2)[0];
  }

  private boolean fails(Case smaller) {
    if (System.nanoTime() > deadline || AttentionShape.total(smaller.batch().queries()) == 0) {
      return false;
    }
    try {
      check.accept(smaller);
      return false;
    } catch (Rejection fault) {
      if (!kindOf(fault).equals(kindOf(reason))) {
        return false;
      }
      smallest = smaller;
      reason = fault;
      return true;
    } catch (IllegalArgumentException notItsShape) {
      return false;
    }
  }
}
