package trellis.bench.models;

import java.util.List;
import java.util.SequencedMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import trellis.bench.Table;
import trellis.kernels.Device;

/** Times language models with random weights, through the code that users' requests run. */
public final class LanguageSuite {
  private static final int ROUNDS = 5;

  private final List<String> cases;
  private final List<LanguageWork> work;

  /** Checks the names. */
  public LanguageSuite(List<String> cases, List<String> work) {
    cases.forEach(LanguageCase::named);
    this.cases = List.copyOf(cases);
    this.work = work.stream().map(LanguageWork::named).toList();
  }

  /** Whether any of its work trains the whole model. */
  public boolean trainsAll() {
    return work.stream().anyMatch(each -> each.kind() == LanguageWork.Kind.TRAIN);
  }

  /**
   * Each row gets a device of its own, so that its peak is its own.
   *
   * @param roundSeconds the least that each of five rounds takes. Warming up takes as long as all
   */
  public void run(
      Supplier<Device> devices, double roundSeconds, Consumer<SequencedMap<String, ?>> rows) {
    for (String name : cases) {
      for (LanguageWork each : work) {
        try (Device device = devices.get()) {
          rows.accept(measure(name, each, device, roundSeconds));
        }
      }
    }
  }

  private static SequencedMap<String, Object> measure(
      String name, LanguageWork each, Device device, double roundSeconds) {
    LanguageWork.Ready ready = each.prepare(LanguageCase.named(name), device);
    ready.call().run();
    double warm = secondsOfCall(ready, device, 1, ROUNDS * roundSeconds);
    // A GPU takes several updates between waits, as it does in training.
    int calls = Math.clamp((long) (roundSeconds / warm), 1, 10);
    double[] times =
        DoubleStream.generate(() -> secondsOfCall(ready, device, calls, roundSeconds))
            .limit(ROUNDS)
            .sorted()
            .toArray();
    double seconds = times[ROUNDS / 2] / ready.steps();
    return Table.row(
        "case", name,
        "work", each.toString(),
        "precision", device.weightType().label(),
        "ms", Table.rounded(seconds * 1e3, 4),
        "tokens_per_s", Math.round(ready.tokens() / seconds),
        "peak_mb", device.memory().peak() >> 20);
  }

  private static double secondsOfCall(
      LanguageWork.Ready ready, Device device, int callsOfWait, double least) {
    device.synchronize();
    long start = System.nanoTime();
    for (int calls = callsOfWait; ; calls += callsOfWait) {
      for (int i = 0; i < callsOfWait; i++) {
        ready.call().run();
      }
      device.synchronize();
      double seconds = (System.nanoTime() - start) / 1e9;
      if (seconds >= least) {
        return seconds / calls;
      }
    }
  }
}
