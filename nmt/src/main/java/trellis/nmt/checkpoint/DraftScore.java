package trellis.nmt.checkpoint;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.text.scoring.Metric;

/**
 * How a draft ranks among its model's outputs. A briefly trained model spoils more drafts than it
 * mends, and is unsure of itself where it does.
 *
 * @param perToken the log-probability that a draft counts as having; null if it is never an output
 */
public record DraftScore(@Nullable Double perToken) {
  public static final String FILE = "draft-score.json";
  public static final DraftScore NEVER = new DraftScore(null);

  /** A validation sentence, with its model's best output and that one's log-probability a token. */
  public record Line(String reference, String draft, String output, double perToken) {}

  /** The one under which the lines score best, and so no worse than all drafts or all outputs. */
  public static DraftScore bestFor(List<Line> lines, Metric metric) {
    List<Line> sorted = lines.stream().sorted(Comparator.comparingDouble(Line::perToken)).toList();
    long[] totals = new long[metric.width()];
    List<int[]> changes = new ArrayList<>();
    for (Line line : sorted) {
      var references = metric.prepare(List.of(line.reference()));
      int[] output = references.statistics(line.output());
      int[] change = references.statistics(line.draft());
      for (int k = 0; k < totals.length; k++) {
        totals[k] += output[k];
        change[k] -= output[k];
      }
      changes.add(change);
    }
    DraftScore best = NEVER;
    double bestValue = metric.value(totals);
    for (int i = 0; i < sorted.size(); i++) {
      for (int k = 0; k < totals.length; k++) {
        totals[k] += changes.get(i)[k];
      }
      double own = sorted.get(i).perToken();
      double next = i + 1 < sorted.size() ? sorted.get(i + 1).perToken() : 0;
      if (next > own && metric.value(totals) > bestValue) {
        bestValue = metric.value(totals);
        best = new DraftScore((own + next) / 2);
      }
    }
    return best;
  }
}
