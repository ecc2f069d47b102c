package trellis.bench;

import static trellis.bench.Table.rounded;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.commons.math3.stat.StatUtils;
import trellis.text.InputException;

/**
 * What changed between two files of any suite's JSON lines. A change counts if it passes both the
 * sum of the two spreads and a least percentage.
 */
public final class SpeedComparison {
  /** The keys that say what a line measured, and the value of each that goes without saying. */
  private static final List<List<String>> IDENTITY =
      List.of(
          List.of("op", ""),
          List.of("case", ""),
          List.of("shape", ""),
          List.of("key_heads", ""),
          List.of("shortest", ""),
          List.of("value_size", ""),
          List.of("queries", ""),
          List.of("storage", ""),
          List.of("blocks", ""),
          List.of("work", ""),
          List.of("causal", "false"),
          List.of("precision", "bf16"),
          List.of("mode", "trellis"),
          List.of("sentences", ""),
          List.of("streams", ""),
          List.of("unit", ""));

  private static final List<String> FIGURES =
      List.of("forward_us", "both_us", "ms", "floor_ms", "mean");

  /** What became of one figure. */
  private enum Verdict {
    SAME,
    FASTER,
    SLOWER,
    /** It has an error in place of its time. */
    BROKEN,
    GONE,
    NEW
  }

  private record Key(String what, String figure) {}

  private record Sample(double value, double spread, boolean isRate) {}

  /** One file. A benchmark may have several lines, as when runs were appended. */
  private static final class Measurements {
    final Map<Key, List<Sample>> samples = new LinkedHashMap<>();
    final Map<Key, String> ops = new LinkedHashMap<>();
    final Set<String> failed = new LinkedHashSet<>();
    final Set<String> devices = new LinkedHashSet<>();

    Measurements(Path file) {
      JsonLines.read(file, this::add);
      if (samples.isEmpty() && failed.isEmpty()) {
        throw new InputException(file + " has no times: write it with --format jsonl");
      }
    }

    private void add(JsonNode row) {
      if (row.path("simulated").asBoolean() || row.path("device").asText().contains("cudasim")) {
        throw new InputException("this ran on the simulator, so its times are meaningless");
      }
      if (row.has("device")) {
        devices.add(row.path("device").asText());
      }
      String what = identity(row);
      if (row.has("error")) {
        // A rejection names no shape, and so stands for all of them.
        failed.add(row.has("shape") ? what : row.path("op").asText());
      }
      for (String figure : FIGURES.stream().filter(row::hasNonNull).toList()) {
        double value = row.path(figure).doubleValue();
        double spread =
            figure.equals("mean")
                ? row.path("max").doubleValue() - row.path("min").doubleValue()
                : row.path(figure.replaceFirst("(us|ms)$", "spread_$1")).doubleValue();
        if (!(value >= 1e-12 && value <= 1e15 && spread >= 0 && spread <= 1e15)) {
          throw new InputException("\"" + figure + "\" and its spread must be positive numbers");
        }
        Key key = new Key(what, figure);
        boolean isRate = row.path("unit").asText().startsWith("ops/");
        samples.computeIfAbsent(key, _ -> new ArrayList<>()).add(new Sample(value, spread, isRate));
        ops.put(key, row.path("op").asText());
      }
    }

    /** The median of a figure's lines. Their range counts as spread too. */
    Sample summary(Key key) {
      List<Sample> all = samples.getOrDefault(key, List.of());
      double[] values = all.stream().mapToDouble(Sample::value).toArray();
      double within = all.stream().mapToDouble(Sample::spread).max().orElseThrow();
      return new Sample(
          StatUtils.percentile(values, 50),
          Math.max(within, StatUtils.max(values) - StatUtils.min(values)),
          all.getFirst().isRate());
    }
  }

  private final List<SequencedMap<String, Object>> rows = new ArrayList<>();
  private final Set<String> devices = new LinkedHashSet<>();
  private int regressions;

  /** {@code leastPercent} covers what differs between runs, and no spread within one shows. */
  public SpeedComparison(Path earlier, Path later, double leastPercent) {
    Measurements before = new Measurements(earlier);
    Measurements after = new Measurements(later);
    int shared = 0;
    for (Key key : before.samples.keySet()) {
      if (after.samples.containsKey(key)) {
        compare(key, before.summary(key), after.summary(key), leastPercent);
        shared++;
      } else {
        boolean broken =
            after.failed.contains(key.what()) || after.failed.contains(before.ops.get(key));
        add(
            key,
            Table.row("before", before.summary(key).value()),
            broken ? Verdict.BROKEN : Verdict.GONE);
      }
    }
    if (shared + regressions == 0) {
      throw new InputException(earlier + " and " + later + " have no benchmark in common");
    }
    after.samples.keySet().stream()
        .filter(key -> !before.samples.containsKey(key))
        .forEach(key -> add(key, Table.row("after", after.summary(key).value()), Verdict.NEW));
    devices.addAll(before.devices);
    devices.addAll(after.devices);
  }

  private static String identity(JsonNode row) {
    return IDENTITY.stream()
        .filter(
            key -> row.has(key.getFirst()) && !text(row.path(key.getFirst())).equals(key.getLast()))
        .map(List::getFirst)
        .map(
            key ->
                (Set.of("op", "case", "shape").contains(key) ? "" : key + "=")
                    + text(row.path(key)))
        .collect(Collectors.joining(" "));
  }

  private static String text(JsonNode value) {
    return value.isArray()
        ? value.toString().replaceAll("[\\[\\]]", "").replace(',', 'x')
        : value.asText();
  }

  private void compare(Key key, Sample before, Sample after, double leastPercent) {
    double change = 100 * (after.value() / before.value() - 1);
    double noise =
        Math.max(leastPercent, 100 * (before.spread() + after.spread()) / before.value());
    Verdict verdict =
        Math.abs(change) <= noise
            ? Verdict.SAME
            : (change > 0) == before.isRate() ? Verdict.FASTER : Verdict.SLOWER;
    SequencedMap<String, Object> figures =
        Table.row("before", before.value(), "after", after.value());
    figures.put("change_percent", rounded(change, 3));
    figures.put("noise_percent", rounded(noise, 2));
    add(key, figures, verdict);
  }

  private void add(Key key, SequencedMap<String, Object> figures, Verdict verdict) {
    String word = verdict.name().toLowerCase(Locale.ROOT);
    rows.add(Table.row("verdict", word, "benchmark", key.what(), "figure", key.figure()));
    rows.getLast().putAll(figures);
    regressions += verdict == Verdict.SLOWER || verdict == Verdict.BROKEN ? 1 : 0;
  }

  /** One for each figure of each benchmark. */
  public List<SequencedMap<String, Object>> rows() {
    return List.copyOf(rows);
  }

  /** How many figures are slower or broken. */
  public int regressions() {
    return regressions;
  }

  /** Those that the lines name. With several, a change may be the machine's. */
  public List<String> devices() {
    return List.copyOf(devices);
  }
}
