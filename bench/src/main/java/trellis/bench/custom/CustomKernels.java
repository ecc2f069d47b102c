package trellis.bench.custom;

import static trellis.bench.Table.rounded;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.bench.Table;
import trellis.bench.checks.CheckJob;
import trellis.bench.checks.Rig;
import trellis.bench.checks.Timing;
import trellis.bench.custom.Operation.Size;
import trellis.bench.kernels.Ceilings;
import trellis.bench.kernels.Workload.Cost;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.KernelSource;
import trellis.text.InputException;

/** Checks users' kernels against f64, and ranks those that pass beside the built-in ones. */
public record CustomKernels(Rig rig) {
  private static final String BUILT_IN = "built-in";

  /** A user's file, or with no code the built-in kernel. */
  public record Entrant(String name, Operation operation, @Nullable String code) {
    /** Finds the one operation that a file's code defines. */
    public static Entrant of(Path file, String code) {
      String bare = KernelSource.withoutComments(code);
      List<Operation> found =
          Arrays.stream(Operation.values())
              .filter(
                  op ->
                      Pattern.compile("\\bvoid\\s+" + op.function() + "\\s*\\(")
                          .matcher(bare)
                          .find())
              .toList();
      if (found.size() != 1) {
        throw new InputException(
            file + " must define exactly one of norm, softmax, gate and matmul");
      }
      String name = String.valueOf(file.getFileName());
      return new Entrant(name, found.getFirst(), KernelSource.located(name, code));
    }

    String label() {
      return operation.function() + "/" + name;
    }
  }

  record Measured(
      String label,
      Operation operation,
      Size size,
      Timing timing,
      double error,
      double tolerance) {}

  record Plan(List<Entrant> entrants, Map<Operation, List<Size>> sizes, double tolerance)
      implements CheckJob {
    @Override
    public List<String> labels() {
      return entrants.stream().map(Entrant::label).toList();
    }

    @Override
    public void run(int index, CudaDevice device, long seed, Progress progress) {
      Entrant entrant = entrants.get(index);
      Operation operation = entrant.operation();
      double allowed = entrant.code() == null ? 0 : tolerance;
      var contest =
          new Contest(device, new SplittableRandom(seed), operation, entrant.code(), allowed);
      for (Size size : sizes.getOrDefault(operation, List.of())) {
        progress.doing("checking " + operation.shape(size));
        double error = contest.check(size);
        progress.doing("timing " + operation.shape(size));
        Timing timing = contest.time(size, error);
        progress.found(new Measured(entrant.label(), operation, size, timing, error, allowed));
      }
    }
  }

  /**
   * Gives a row for each kernel and shape, the fastest first, and returns the names of the
   * rejected.
   *
   * @param shapes as {@code ROWSxWIDTH}, with {@code xCOLUMNS} for a product; or none for the usual
   */
  public List<String> run(
      List<Entrant> own,
      List<String> shapes,
      double tolerance,
      Consumer<SequencedMap<String, ?>> rows) {
    List<Entrant> all = new ArrayList<>(own);
    Map<Operation, List<Size>> sizes = new EnumMap<>(Operation.class);
    for (Operation operation : own.stream().map(Entrant::operation).distinct().toList()) {
      all.add(new Entrant(BUILT_IN, operation, null));
      sizes.put(operation, sizes(operation, shapes));
    }
    Ceilings ceilings = Ceilings.measure(rig.device());
    var run = rig.run(new Plan(all, sizes, tolerance), Measured.class);
    run.results().stream()
        .sorted(
            Comparator.comparing(Measured::operation)
                .thenComparing(found -> found.size().toString())
                .thenComparingDouble(found -> found.timing().median()))
        .forEach(found -> rows.accept(row(found, ceilings)));
    run.failures().forEach((label, why) -> rows.accept(Table.row("op", label, "error", why)));
    return List.copyOf(run.failures().keySet());
  }

  private List<Size> sizes(Operation operation, List<String> shapes) {
    if (!shapes.isEmpty()) {
      return shapes.stream().distinct().map(shape -> parse(operation, shape)).toList();
    }
    // More rows than a test of a few tiles has, so that the timed size is a check of its own.
    return List.of(rig.isSimulated() ? new Size(300, 64, 64) : operation.usualSize());
  }

  private static Size parse(Operation operation, String shape) {
    boolean isProduct = operation == Operation.MATMUL;
    if (shape.matches("[1-9]\\d{0,7}(x[1-9]\\d{0,7}){" + (isProduct ? 2 : 1) + "}")) {
      int[] n = Arrays.stream(shape.split("x", -1)).mapToInt(Integer::parseInt).toArray();
      Size size = new Size(n[0], n[1], n[n.length - 1]);
      long widest = Math.max(size.width(), size.columns());
      if ((size.width() | size.columns()) % 8 == 0
          && widest <= 1 << 16
          && widest * size.rows() <= 1 << 29
          && (!isProduct || (long) size.width() * size.columns() <= 1 << 29)) {
        return size;
      }
    }
    throw new InputException(
        "a shape of %s is %s, with widths that are multiples of 8 up to 65536, and at most 2^29 elements, not %s"
            .formatted(
                operation.function(), isProduct ? "ROWSxWIDTHxCOLUMNS" : "ROWSxWIDTH", shape));
  }

  private SequencedMap<String, Object> row(Measured found, Ceilings ceilings) {
    Timing timing = found.timing();
    Cost cost = found.operation().cost(found.size(), rig.device().precision());
    SequencedMap<String, Object> row =
        Table.row("op", found.label(), "shape", found.operation().shape(found.size()));
    row.put("forward_us", timing.median());
    row.put("forward_spread_us", timing.spread());
    if (rig.isSimulated()) {
      row.put("simulated", true);
    } else {
      row.put("forward_percent", ceilings.percent(cost, timing.median()));
      if (cost.flops() > 0) {
        row.put("forward_tflops", rounded(cost.flops() / timing.median() / 1e6, 3));
      }
    }
    row.put("relative_error", found.error());
    if (found.tolerance() > 0) {
      row.put("tolerance", found.tolerance());
    }
    timing.kernels().stream().findFirst().map(Timing::columns).ifPresent(row::putAll);
    row.put("device", rig.device().name());
    return row;
  }
}
