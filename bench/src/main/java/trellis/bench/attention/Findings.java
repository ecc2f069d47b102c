package trellis.bench.attention;

import static java.util.Comparator.comparingInt;
import static trellis.bench.Table.rounded;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.function.Function;
import java.util.function.IntBinaryOperator;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.bench.Table;
import trellis.bench.checks.Timing;
import trellis.bench.kernels.Ceilings;
import trellis.kernels.cuda.runtime.KernelUsage;

/**
 * What a run of the lab found.
 *
 * @param results by shape, and the fastest forward pass first
 * @param failures why each rejected variant was, by its name
 */
public record Findings(
    String device,
    boolean simulated,
    Ceilings ceilings,
    List<Result> results,
    Map<String, String> failures) {
  public Findings {
    results =
        results.stream()
            .sorted(
                comparingInt((Result r) -> r.shape().length())
                    .thenComparing(r -> r.shape().toString())
                    .thenComparing(Result::simulated)
                    .thenComparingDouble(r -> r.forward().median()))
            .toList();
  }

  /** Rows that {@link Result#read} can merge into a later run. */
  public List<SequencedMap<String, Object>> jsonLines() {
    List<SequencedMap<String, Object>> rows = new ArrayList<>();
    for (Result result : results) {
      rows.add(result.toJson());
    }
    failures.forEach((name, why) -> rows.add(Table.row("op", "attention/" + name, "error", why)));
    return rows;
  }

  /** Rows for people: each time, its ratio to the best, and its share of the binding ceiling. */
  public List<SequencedMap<String, Object>> ranking() {
    List<SequencedMap<String, Object>> rows = new ArrayList<>();
    for (Result result : results) {
      SequencedMap<String, Object> row =
          Table.row("shape", result.shape().toString(), "variant", result.variant());
      addTimes(result, false, row);
      if (results.stream().anyMatch(other -> other.both() != null)) {
        addTimes(result, true, row);
      }
      row.put("error", orBlank(result.error()));
      if (results.stream().anyMatch(other -> other.tolerance() > 0)) {
        row.put("tolerance", result.tolerance() > 0 ? result.tolerance() : "");
      }
      row.put("registers", eachWay(result, KernelUsage::registers, Math::max));
      row.put("spills", eachWay(result, KernelUsage::spillBytes, Math::max));
      row.put("shared KB", eachWay(result, k -> Math.ceilDiv(k.sharedBytes(), 1024), Math::max));
      row.put("occupancy %", eachWay(result, KernelUsage::occupancy, Math::min));
      row.put("device", result.device());
      if (results.stream().anyMatch(Result::simulated)) {
        row.put("times", result.simulated() ? "meaningless" : "");
      }
      rows.add(row);
    }
    return rows;
  }

  private void addTimes(Result result, boolean both, SequencedMap<String, Object> row) {
    String pass = both ? "both" : "forward";
    Timing timing = result.timing(both);
    row.put(pass + " us", timing == null ? "" : timing.median());
    row.put(pass + " spread", timing == null ? "" : timing.spread());
    // The columns that compare, and so stay blank for a time that is absent or simulated.
    SequencedMap<String, Function<Timing, Object>> figures = new LinkedHashMap<>();
    if (results.stream().anyMatch(other -> !other.simulated())) {
      figures.put(" / best", own -> rounded(own.median() / best(result, both, _ -> true), 3));
    }
    if (results.stream().anyMatch(Result::peer)) {
      Predicate<Result> rival = other -> other.peer() && other.function().equals(result.function());
      double peer = best(result, both, rival);
      figures.put(
          " gain on peer",
          own -> result.peer() || Double.isNaN(peer) ? "" : rounded(peer / own.median(), 3));
    }
    if (!simulated) {
      figures.put(" TFLOP/s", own -> result.teraflops(both, own));
      if (!both && results.stream().anyMatch(other -> other.shape().features().decodes())) {
        figures.put(" GB/s", _ -> result.gigabytesPerSecond());
      }
      figures.put(" % of limit", own -> ceilings.percent(result.cost(both), own.median()));
    }
    figures.forEach(
        (name, figure) ->
            row.put(pass + name, timing == null || result.simulated() ? "" : figure.apply(timing)));
  }

  /** Such as "168/232": the worst among the forward pass's kernels, and the backward pass's. */
  private static String eachWay(
      Result result, ToIntFunction<KernelUsage> figure, IntBinaryOperator worse) {
    return Stream.of(result.forward(), result.both())
        .filter(Objects::nonNull)
        .flatMapToInt(timing -> timing.kernels().stream().mapToInt(figure).reduce(worse).stream())
        .mapToObj(String::valueOf)
        .collect(Collectors.joining("/"));
  }

  private static Object orBlank(@Nullable Double value) {
    return value == null ? "" : value;
  }

  /** The least real time among some results of the same shape, or NaN if they have none. */
  private double best(Result like, boolean both, Predicate<Result> among) {
    return results.stream()
        .filter(among.and(r -> r.shape().equals(like.shape()) && !r.simulated()))
        .map(r -> r.microseconds(both))
        .filter(Objects::nonNull)
        .mapToDouble(Double::doubleValue)
        .min()
        .orElse(Double.NaN);
  }
}
