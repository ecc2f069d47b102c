package trellis.bench.custom;

import static trellis.bench.Table.rounded;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Deviation;
import trellis.bench.checks.Guarded;
import trellis.bench.checks.LargeOperands;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Staging;
import trellis.bench.checks.Timing;
import trellis.bench.custom.Operation.Size;
import trellis.bench.kernels.Rotation;
import trellis.bench.kernels.Supply;
import trellis.bench.kernels.Workload.Calls;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;

/**
 * Checks and times one way to compute an operation.
 *
 * @param code the user's, marked with its file's name; or null for the built-in kernel
 * @param tolerance the relative error that it may have, or 0
 */
record Contest(
    CudaDevice device,
    RandomGenerator random,
    Operation operation,
    @Nullable String code,
    double tolerance) {
  private static final KernelSource LAUNCH = KernelSource.beside(Contest.class, "launch.cu");
  private static final int AWKWARD_ROWS = 37, AWKWARD_COLUMNS = 72, MOST_COLUMNS = 264;

  private record Operands(List<Matrix> in, Matrix out, Matrix statistics) {}

  /** Checks the tails of tiles, and then a size's own width. Returns the relative error there. */
  double check(Size size) {
    boolean isProduct = operation == Operation.MATMUL;
    for (boolean hard : new boolean[] {false, true}) {
      check(new Size(AWKWARD_ROWS, AWKWARD_COLUMNS, isProduct ? 40 : AWKWARD_COLUMNS), hard);
    }
    int columns = isProduct ? Math.min(size.columns(), MOST_COLUMNS) : size.columns();
    Size few = new Size(AWKWARD_ROWS, size.width(), columns);
    check(few, true);
    return check(few, false);
  }

  private double check(Size size, boolean hard) {
    List<double[][]> values = inputs(size, hard);
    double[][] exact =
        IntStream.range(0, size.rows())
            .mapToObj(r -> operation.exact(values, r))
            .toArray(double[][]::new);
    List<Guarded> in = new ArrayList<>();
    try (Staging staging = new Staging(device);
        Guarded out =
            Guarded.output(device, "out", device.precision(), size.rows(), size.columns(), 40)) {
      for (int i = 0; i < values.size(); i++) {
        DataType type = operation.typeOf(i, device.precision());
        double[][] x = values.get(i);
        in.add(Guarded.input(device, operation.inputs.get(i), type, x, x.length, 8 + 8 * i));
      }
      var operands =
          new Operands(
              in.stream().map(Guarded::matrix).toList(),
              out.matrix(),
              staging.allocate(DataType.F32, size.rows(), 2));
      builtIn(operands);
      Deviation usual = Deviation.of(out.read(), exact, 0);
      Consumer<Operands> kernel = kernel(size);
      out.reset();
      kernel.accept(operands);
      double[][] first = out.read();
      in.forEach(Guarded::requireUnchanged);
      double error = judge(first, exact, usual, hard, size);
      out.reset();
      kernel.accept(operands);
      if (!Arrays.deepEquals(first, out.read())) {
        throw new Rejection("a repeat gave other bits, so it has a race or adds floats atomically");
      }
      return error;
    } finally {
      in.forEach(Guarded::close);
    }
  }

  /** Hard rows of the first input are, in turn, large, far below zero and far above it. */
  private List<double[][]> inputs(Size size, boolean hard) {
    List<double[][]> values = new ArrayList<>();
    for (int i = 0; i < operation.inputs.size(); i++) {
      double[][] x = Staging.normal(random, operation.rowsOf(i, size), size.width());
      for (int r = 0; hard && i == 0 && r < x.length; r++) {
        int kind = r % 3;
        x[r] =
            Arrays.stream(x[r])
                .map(v -> kind == 0 ? 64 * v : 4 * v + (kind == 1 ? -160 : 160))
                .toArray();
      }
      values.add(Staging.round(x, device.precision()));
    }
    return values;
  }

  /** Twice the built-in kernel's error, or than a few roundings. */
  private double allowed(double usual) {
    double rounding = device.precision() == DataType.BF16 ? 0x1p-9 : 0x1p-20;
    return Math.max(tolerance, 2 * Math.max(usual, rounding));
  }

  private double judge(
      double[][] actual, double[][] exact, Deviation usual, boolean hard, Size size) {
    Deviation found = Deviation.of(actual, exact, 0);
    double allowed = allowed(usual.norm()) * (hard ? 8 : 1);
    if (!(found.norm() <= allowed && found.largest() <= 2 * allowed * found.peak())) {
      throw new Rejection(
          "out is wrong%s: its relative error is %s, where the built-in kernel's is %s. At row %s of %s, column %s of %s, it is %s, not %s"
              .formatted(
                  hard ? " with large inputs" : "",
                  (float) found.norm(),
                  (float) usual.norm(),
                  found.row(),
                  size.rows(),
                  found.column(),
                  size.columns(),
                  (float) actual[found.row()][found.column()],
                  (float) exact[found.row()][found.column()]));
    }
    return rounded(found.norm(), 2);
  }

  /** Compares the timed graph's output with the built-in kernel's, from NaN and then afresh. */
  Timing time(Size size, double error) {
    Consumer<Operands> kernel = kernel(size);
    LargeOperands large = new LargeOperands(device, random);
    SequencedSet<Operands> sets = new LinkedHashSet<>();
    try (Rotation rotation =
            new Rotation(
                device,
                supply -> {
                  Operands operands = operands(supply, size);
                  if (sets.add(operands)) {
                    renew(large, operands);
                  }
                  return Calls.of(() -> kernel.accept(operands));
                });
        Staging staging = new Staging(device)) {
      Rotation.Series series = rotation.series(Rotation.Cache.COLD_INPUTS, false);
      Operands last = sets.getLast();
      Runnable compare =
          () -> {
            series.run();
            Matrix right = staging.like(last.out());
            builtIn(new Operands(last.in(), right, last.statistics()));
            large.compare("out", last.out(), right, size.columns(), 4 * allowed(error));
          };
      large.poison(last.out());
      compare.run();
      Timing timing = Timing.of(device, series, device.launchesOf(() -> kernel.accept(last)));
      renew(large, last);
      compare.run();
      return timing;
    }
  }

  private void renew(LargeOperands large, Operands operands) {
    operands.in().stream().filter(x -> x.type() == device.precision()).forEach(large::renew);
  }

  private Operands operands(Supply supply, Size size) {
    List<Matrix> in = new ArrayList<>();
    for (int i = 0; i < operation.inputs.size(); i++) {
      in.add(
          supply.input(
              operation.typeOf(i, device.precision()), operation.rowsOf(i, size), size.width()));
    }
    return new Operands(
        in,
        supply.output(size.rows(), size.columns()),
        supply.output(DataType.F32, size.rows(), 2));
  }

  private void builtIn(Operands operands) {
    device.run(operation.builtIn(operands.in(), operands.out(), operands.statistics()));
  }

  private Consumer<Operands> kernel(Size size) {
    if (code == null) {
      return this::builtIn;
    }
    KernelSource source =
        LAUNCH
            .define("WIDTH", size.width())
            .define("CUSTOM_" + operation, 1)
            .header("custom.cuh", code);
    int[] settings;
    try (Staging staging = new Staging(device)) {
      Matrix found = staging.allocate(DataType.I32, 1, 4);
      device.kernel(source, "custom_settings").launch(Grid.of(1, 1), found);
      settings = device.readInts(found);
    }
    int tiles = Math.ceilDiv(size.rows(), settings[1]) * Math.ceilDiv(size.columns(), settings[2]);
    Grid grid = new Grid(tiles, 1, settings[0], settings[3]);
    Kernel kernel = device.kernel(source, "custom_kernel");
    return operands -> {
      Object[] arguments = Arrays.copyOf(operands.in().toArray(), 4, Object[].class);
      arguments[3] = operands.out();
      kernel.launch(grid, arguments);
    };
  }
}
