package trellis.bench.models;

import java.util.List;
import java.util.SequencedMap;
import java.util.function.Consumer;
import trellis.bench.Table;
import trellis.engine.DeviceChoice;
import trellis.kernels.Device;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.Tuning;
import trellis.text.InputException;

/** Has the tuner try every candidate that a case's update and searches can use, a row for each. */
public final class TuningSweep {
  private TuningSweep() {}

  /** The winners replace what the cache held. */
  public static void run(
      DeviceChoice choice,
      List<String> cases,
      List<Integer> sentences,
      Consumer<SequencedMap<String, ?>> rows) {
    cases.forEach(ModelCase::named);
    ModelCase.requireSentences(sentences);
    for (String name : cases) {
      try (Device device = choice.open()) {
        if (!(device instanceof CudaDevice gpu)) {
          throw new InputException("only a GPU has candidates to tune: use --device cuda");
        }
        gpu.tuning().sweep();
        ModelCase workload = ModelCase.named(name);
        new RandomTraining(workload, device).update();
        sentences.forEach(count -> new RandomSearch(workload, count, device).search());
        gpu.tuning().outcomes().forEach(outcome -> rows.accept(row(name, outcome)));
      }
    }
  }

  private static SequencedMap<String, ?> row(String name, Tuning.Outcome outcome) {
    var row = Table.row("case", name, "candidate", outcome.candidate());
    if (!Double.isNaN(outcome.microseconds())) {
      row.put("us", Table.rounded(outcome.microseconds(), 4));
    }
    row.put("verdict", outcome.chosen() ? "chosen" : outcome.fault());
    row.put("problem", outcome.problem());
    return row;
  }
}
