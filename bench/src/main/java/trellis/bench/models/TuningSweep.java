package trellis.bench.models;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import trellis.bench.Table;
import trellis.engine.DeviceChoice;
import trellis.kernels.Device;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.tuning.Tuning;
import trellis.text.InputException;

/**
 * Has the tuner try every candidate that a case's update and searches can use, a row for each. The
 * last rows say which did best over all problems of a kind.
 */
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
    List<Tuning.Outcome> all = new ArrayList<>();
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
        all.addAll(gpu.tuning().outcomes());
      }
    }
    summary(all).forEach(rows);
  }

  /** For each kind of problem, how often each candidate was chosen where it had a rival. */
  static List<SequencedMap<String, ?>> summary(List<Tuning.Outcome> outcomes) {
    Map<String, Map<String, List<Tuning.Outcome>>> kinds =
        outcomes.stream()
            .filter(o -> !Double.isNaN(o.microseconds()) || !o.fault().isEmpty())
            .collect(
                groupingBy(
                    TuningSweep::kind,
                    TreeMap::new,
                    groupingBy(TuningSweep::family, LinkedHashMap::new, toList())));
    List<SequencedMap<String, ?>> rows = new ArrayList<>();
    kinds.forEach(
        (kind, families) -> {
          String best =
              families.entrySet().stream()
                  .filter(family -> faults(family.getValue()) == 0)
                  .max(comparingLong(family -> problems(family.getValue(), Tuning.Outcome::chosen)))
                  .map(Map.Entry::getKey)
                  .orElse("");
          families.forEach(
              (family, tried) -> {
                String verdict = verdict(tried) + (family.equals(best) ? ": the best default" : "");
                rows.add(
                    Table.row(
                        "case", "all", "candidate", family, "verdict", verdict, "problem", kind));
              });
        });
    return rows;
  }

  private static String verdict(List<Tuning.Outcome> tried) {
    return "chosen for %d of %d%s"
        .formatted(
            problems(tried, Tuning.Outcome::chosen),
            problems(tried, _ -> true),
            faults(tried) > 0 ? ", but failed " + faults(tried) : "");
  }

  /** A library may offer an algorithm and then refuse it, which gives no wrong result. */
  private static long faults(List<Tuning.Outcome> tried) {
    return problems(tried, o -> !o.fault().isEmpty() && !o.fault().startsWith("refused"));
  }

  private static long problems(List<Tuning.Outcome> tried, Predicate<Tuning.Outcome> counts) {
    return tried.stream().filter(counts).map(Tuning.Outcome::problem).distinct().count();
  }

  /** The words before a problem's sizes, and a product's layout and whether it is in FP8. */
  private static String kind(Tuning.Outcome outcome) {
    String problem = outcome.problem();
    return problem.startsWith("product")
        ? problem.replaceFirst(" \\S+ ([NT]{2})\\S*( fp8)? .*", " $1$2")
        : problem.replaceFirst("(:| of | ?[A-Z0-9]).*", "");
  }

  /** The library names other algorithms for each shape, so they count as one. */
  private static String family(Tuning.Outcome outcome) {
    return outcome.candidate().replaceFirst("^(cuBLASLt) .*?(, then the epilogue)?$", "$1$2");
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
