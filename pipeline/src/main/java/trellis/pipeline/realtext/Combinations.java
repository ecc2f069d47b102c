package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** The best ways to pick one item from each of several lists, by the sum of their scores. */
final class Combinations {
  private record Picks<T>(@Nullable Picks<T> earlier, @Nullable T last, double score) {}

  private Combinations() {}

  /** Up to {@code count}, the best first. Each list must have its best first. */
  static <T> List<List<T>> best(List<List<T>> lists, ToDoubleFunction<T> score, int count) {
    List<Picks<T>> best = List.of(new Picks<>(null, null, 0));
    for (List<T> list : lists) {
      List<Picks<T>> longer = new ArrayList<>();
      for (int i = 0; i < best.size(); i++) {
        // The pair of ranks i and j has (i + 1)(j + 1) - 1 others that are at least as good.
        for (int j = 0; j < list.size() && (i + 1L) * (j + 1) <= count; j++) {
          T item = list.get(j);
          longer.add(
              new Picks<>(best.get(i), item, best.get(i).score() + score.applyAsDouble(item)));
        }
      }
      longer.sort(Comparator.comparingDouble(picks -> -picks.score()));
      best = longer.subList(0, Math.min(count, longer.size()));
    }
    return best.stream().map(Combinations::items).toList();
  }

  private static <T> List<T> items(Picks<T> picks) {
    List<T> items = new ArrayList<>();
    for (Picks<T> at = picks; at != null && at.last() != null; at = at.earlier()) {
      items.add(at.last());
    }
    return items.reversed();
  }
}
