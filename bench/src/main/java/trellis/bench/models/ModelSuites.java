package trellis.bench.models;

import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.openjdk.jmh.results.BenchmarkResult;
import org.openjdk.jmh.util.Statistics;
import trellis.bench.DeviceState;
import trellis.bench.Suite;
import trellis.bench.Table;
import trellis.bench.kernels.Ceilings;
import trellis.engine.DeviceChoice;
import trellis.kernels.Device;
import trellis.nmt.training.UpdateProfile;

/**
 * Runs the two benchmarks of whole models, and gives each result as a row.
 *
 * @param device that choice, opened; each benchmark opens one of its own
 * @param jmh JMH's own options
 */
public record ModelSuites(DeviceChoice choice, Device device, List<String> jmh, PrintWriter log) {
  public void train(List<String> cases, Consumer<SequencedMap<String, ?>> rows) {
    new Suite(TrainBenchmark.class, parameters(cases))
        .run(
            options(),
            log,
            result -> {
              String name = result.getParams().getParam("name");
              ModelCase workload = ModelCase.named(name);
              var row = Table.row("case", name, "mode", "trellis", "streams", choice.streams());
              row.put("precision", device.weightType().label());
              addTimes(
                  row,
                  result,
                  fact(result, "updatesEachCall"),
                  (long) workload.sentences() * workload.length());
              row.put("parameters", fact(result, "parameters"));
              row.put("peak_mb", fact(result, "peakBytes") >> 20);
              row.put("device", device.name());
              rows.accept(row);
            });
  }

  public void translate(
      List<String> cases, List<Integer> sentences, Consumer<SequencedMap<String, ?>> rows) {
    ModelCase.requireSentences(sentences);
    Map<String, List<String>> parameters = parameters(cases);
    parameters.put("sentences", sentences.stream().map(Object::toString).toList());
    new Suite(TranslateBenchmark.class, parameters)
        .run(
            options(),
            log,
            result -> {
              String name = result.getParams().getParam("name");
              int count = Integer.parseInt(result.getParams().getParam("sentences"));
              var row = Table.row("case", name, "sentences", count, "streams", choice.streams());
              addTimes(row, result, 1, (long) count * ModelCase.named(name).length());
              row.put("device", device.name());
              rows.accept(row);
            });
  }

  /**
   * Times each operation of one update of each case. Totals become rows, and the rest is logged.
   */
  public Timeline profile(List<String> cases, Consumer<SequencedMap<String, ?>> rows) {
    cases.forEach(ModelCase::named);
    Timeline timeline = new Timeline();
    double bytesPerMillisecond = Ceilings.measure(device).bytesPerSecond() / 1e3;
    for (String name : cases) {
      try (Device own = choice.open()) {
        UpdateProfile found = new RandomTraining(ModelCase.named(name), own).profile();
        double products = found.productMicroseconds() / 1e3;
        var row = Table.row("case", name, "launches", found.timings().size());
        row.put("products_ms", Table.rounded(products, 4));
        row.put("other_mb", found.otherBytes() >> 20);
        row.put("floor_ms", Table.rounded(products + found.otherBytes() / bytesPerMillisecond, 4));
        rows.accept(row);
        log.println(name + ": " + found.report());
        timeline.add(name + " on " + found.device(), found.timings());
      }
    }
    return timeline;
  }

  /** The CPU's kernels are slow until the JIT has compiled them, so they warm up for longer. */
  private List<String> options() {
    return device.kind() == Device.Kind.GPU || jmh.contains("-w")
        ? jmh
        : Stream.concat(Stream.of("-w", "2s"), jmh.stream()).toList();
  }

  private Map<String, List<String>> parameters(List<String> cases) {
    cases.forEach(ModelCase::named);
    Map<String, List<String>> parameters = DeviceState.parameters(choice);
    parameters.put("name", cases);
    return parameters;
  }

  private static void addTimes(
      SequencedMap<String, Object> row, BenchmarkResult result, long repeats, long tokens) {
    Statistics times = result.getPrimaryResult().getStatistics();
    double unit = result.getParams().getTimeUnit().toNanos(1) / 1e6 / repeats;
    double median = times.getPercentile(50) * unit;
    row.put("ms", Table.rounded(median, 4));
    row.put("spread_ms", Table.rounded((times.getMax() - times.getMin()) * unit, 2));
    row.put("target_tokens_per_s", Math.round(tokens / median * 1e3));
  }

  private static long fact(BenchmarkResult result, String name) {
    var facts = result.getIterationResults().iterator().next().getSecondaryResults();
    return Math.round(
        Objects.requireNonNull(facts.get(name), "this benchmark needs JMH's mode avgt").getScore());
  }
}
