package trellis.bench.attention;

import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Shrinker;
import trellis.bench.kernels.AttentionBatch;

/** Takes sequences, heads and tokens from a failing case, for as long as it still fails. */
final class SmallestCase {
  /** With more sequences, trying each one alone would take too long. */
  private static final int FEW_SEQUENCES = 32;

  private SmallestCase() {}

  /** {@code check} throws a {@link Rejection} for a case that fails. */
  static Rejection find(Case failing, Rejection reason, Consumer<Case> check) {
    var search =
        new Shrinker<Case>(
            failing,
            reason,
            smaller -> {
              if (AttentionBatch.total(smaller.batch().queries()) > 0) {
                check.accept(smaller);
              }
            });
    fewerSequences(search);
    AttentionBatch batch = search.smallest().batch();
    if (batch.keyHeads() > 1) {
      HeadShape fewest = HeadShape.of(batch).inGroups(1);
      search.fails(
          search.smallest().with(fewest.batch(batch.queries(), batch.keys(), batch.causal())));
    }
    Case few = search.smallest();
    if (batch.queries().size() == 1 && few.mode().isCross()) {
      search.bisect(batch.queries().getFirst(), n -> few.with(List.of(n), batch.keys()));
      List<Integer> queries = search.smallest().batch().queries();
      search.bisect(batch.keys().getFirst(), n -> few.with(queries, List.of(n)));
    } else if (batch.queries().size() == 1) {
      search.bisect(batch.keys().getFirst(), n -> few.with(List.of(n), List.of(n)));
    }
    return search.rejection(Case::describe);
  }

  /** Cuts the batch's end, and then tries sequences alone. A fault may need their neighbours. */
  private static void fewerSequences(Shrinker<Case> search) {
    Case whole = search.smallest();
    List<Integer> queries = whole.batch().queries();
    List<Integer> keys = whole.batch().keys();
    IntStream alone = IntStream.range(0, keys.size());
    boolean isCut = keys.size() > FEW_SEQUENCES;
    IntFunction<Case> firstOnes = n -> whole.with(queries.subList(0, n), keys.subList(0, n));
    if (isCut) {
      search.bisect(keys.size(), firstOnes);
      alone = IntStream.of(search.smallest().batch().keys().size() - 1);
    }
    boolean failsAlone =
        keys.size() == 1
            || alone
                .filter(s -> queries.get(s) > 0 && keys.get(s) > 0)
                .boxed()
                .sorted(Comparator.comparingLong(s -> (long) queries.get(s) * keys.get(s)))
                .map(s -> whole.with(List.of(queries.get(s)), List.of(keys.get(s))))
                .anyMatch(search::fails);
    if (!failsAlone && !isCut) {
      search.bisect(keys.size(), firstOnes);
    }
  }
}
