package trellis.bench.kernels;

import static trellis.bench.Table.rounded;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.function.Consumer;
import org.apache.commons.math3.stat.descriptive.DescriptiveStatistics;
import org.openjdk.jmh.results.BenchmarkResult;
import trellis.bench.DeviceState;
import trellis.bench.Suite;
import trellis.bench.Table;
import trellis.bench.kernels.Workload.Cost;
import trellis.engine.DeviceChoice;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.text.InputException;

/** Times the kernels, and gives a row of figures for each operation and shape. */
public final class KernelSuite {
  private final DeviceChoice choice;
  private final Device device;
  private final PrintWriter log;
  private final SequencedMap<String, Workload> workloads;

  /** {@code device} is the chosen one. While it is open, each trial's own opens quickly. */
  public KernelSuite(DeviceChoice choice, Device device, PrintWriter log) {
    this.choice = choice;
    this.device = device;
    this.log = log;
    workloads = Workloads.of(device);
  }

  /**
   * Runs the workloads whose ids, such as {@code attention/causal:256x32x8x64}, start with one of
   * the prefixes; or all, if there are none.
   */
  public void run(
      List<String> prefixes, List<String> jmhArguments, Consumer<SequencedMap<String, ?>> rows) {
    List<String> trials = trials(prefixes);
    if (Scale.of(device) == Scale.SIMULATOR) {
      log.println("This is the simulator: shapes are cut down, and times are meaningless.");
    }
    Ceilings ceilings = Ceilings.measure(device);
    log.println(
        "A large copy moves %s GB/s, and a large product does %s TFLOP/s."
            .formatted(
                rounded(ceilings.bytesPerSecond() / 1e9, 4),
                rounded(ceilings.flopsPerSecond() / 1e12, 3)));
    log.flush();
    Map<String, List<String>> parameters = DeviceState.parameters(choice);
    parameters.put("workload", trials);
    Rows open = new Rows(ceilings, rows);
    new Suite(KernelBenchmark.class, parameters).run(jmhArguments, log, open::add);
    open.finish();
  }

  /** A row as one for each pass, which is narrow enough for a screen. */
  public static List<SequencedMap<String, ?>> byPass(SequencedMap<String, ?> row) {
    List<SequencedMap<String, ?>> rows = new ArrayList<>();
    for (String pass : List.of("forward", "both")) {
      if (row.containsKey(pass + "_us")) {
        SequencedMap<String, Object> narrow = Table.row();
        List.of("op", "shape").forEach(key -> narrow.put(key, row.get(key)));
        narrow.put("pass", pass);
        row.keySet().stream()
            .filter(key -> key.startsWith(pass))
            .forEach(key -> narrow.put(key.substring(pass.length() + 1), row.get(key)));
        narrow.put("of", row.get("limit"));
        rows.add(narrow);
      }
    }
    return rows;
  }

  private List<String> trials(List<String> prefixes) {
    for (String prefix : prefixes) {
      if (workloads.keySet().stream().noneMatch(id -> id.startsWith(prefix))) {
        List<String> ops = workloads.values().stream().map(Workload::op).distinct().toList();
        throw new InputException(
            "no operation starts with '" + prefix + "': there are " + String.join(", ", ops));
      }
    }
    List<String> trials = new ArrayList<>();
    workloads.forEach(
        (id, workload) -> {
          if (prefixes.isEmpty() || prefixes.stream().anyMatch(id::startsWith)) {
            trials.add(id);
            if (workload.both() != null) {
              trials.add(id + KernelBenchmark.BOTH);
            }
          }
        });
    if (trials.stream().anyMatch(id -> id.startsWith(Workloads.JCUBLAS))) {
      try {
        KernelBenchmark.withJcublas(choice).open().close();
      } catch (DeviceException missing) {
        trials.removeIf(id -> id.startsWith(Workloads.JCUBLAS));
        if (trials.isEmpty()) {
          throw missing;
        }
        log.println("Leaving out " + Workloads.JCUBLAS + ". " + missing.getMessage() + ".");
      }
    }
    return trials;
  }

  /** Joins each workload's two trials in one row. */
  private final class Rows {
    private final Ceilings ceilings;
    private final Consumer<SequencedMap<String, ?>> rows;
    private SequencedMap<String, Object> row = Table.row();

    Rows(Ceilings ceilings, Consumer<SequencedMap<String, ?>> rows) {
      this.ceilings = ceilings;
      this.rows = rows;
    }

    void add(BenchmarkResult result) {
      String trial = result.getParams().getParam("workload");
      Workload workload =
          Objects.requireNonNull(workloads.get(trial.replace(KernelBenchmark.BOTH, "")));
      Cost both = trial.endsWith(KernelBenchmark.BOTH) ? workload.both() : null;
      if (both == null
          || !workload.shape().equals(row.get("shape"))
          || !workload.op().equals(row.get("op"))) {
        finish();
      }
      Cost cost = both == null ? workload.forward() : both;
      String pass = both == null ? "forward" : "both";
      DescriptiveStatistics usual = samples(result, "coldInputs");
      double time = usual.getPercentile(50);
      double cold = samples(result, "cold").getPercentile(50);
      row.put("op", workload.op());
      row.put("shape", workload.shape());
      row.putIfAbsent("limit", ceilings.isBoundByArithmetic(cost) ? "arithmetic" : "bandwidth");
      row.put(pass + "_us", rounded(time, 4));
      row.put(pass + "_spread_us", rounded(usual.getPercentile(75) - usual.getPercentile(25), 2));
      row.put(pass + "_cold_us", rounded(cold, 4));
      row.put(pass + "_warm_us", rounded(samples(result, "warm").getPercentile(50), 4));
      if (device.isAsynchronous()) {
        row.put(pass + "_launch_us", rounded(samples(result, "launch").getPercentile(50), 2));
      }
      if (cost.flops() > 0) {
        row.put(pass + "_tflops", rounded(cost.flops() / Math.max(time, 1e-3) / 1e6, 3));
      }
      row.put(pass + "_percent", ceilings.percent(cost, cold));
      if (both != null || workload.both() == null) {
        finish();
      }
    }

    void finish() {
      if (!row.isEmpty()) {
        row.put("device", device.name());
        if (Scale.of(device) == Scale.SIMULATOR) {
          row.put("simulated", true);
        }
        rows.accept(row);
        row = Table.row();
      }
    }
  }

  private static DescriptiveStatistics samples(BenchmarkResult result, String counter) {
    return new DescriptiveStatistics(
        result.getIterationResults().stream()
            .mapToDouble(
                i -> Objects.requireNonNull(i.getSecondaryResults().get(counter)).getScore())
            .toArray());
  }
}
