package trellis.bench.custom;

import static trellis.bench.Table.rounded;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Deviation;
import trellis.bench.checks.Edges;
import trellis.bench.checks.Exact;
import trellis.bench.checks.GuardedOperands;
import trellis.bench.checks.Judge;
import trellis.bench.checks.LargeCheck;
import trellis.bench.checks.LargeRun;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Shrinker;
import trellis.bench.checks.Timing;
import trellis.bench.checks.Transfers;
import trellis.bench.custom.Operation.Size;
import trellis.bench.kernels.Scale;
import trellis.bench.kernels.Supply;
import trellis.bench.kernels.Workload.Calls;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;

/** Checks and times one way to compute an operation, at one size. */
final class Contest {
  private static final KernelSource LAUNCH = KernelSource.beside(Contest.class, "launch.cu");

  /** The oracle solves no more rows than these, nor columns of a product. */
  private static final int MOST_ROWS = 300, MOST_COLUMNS = 264;

  /** Rows that are checked at a timed size's own width, where each costs the oracle most. */
  private static final int FEW_ROWS = 37;

  /** The narrowest width that is drawn: past two warps, and no multiple of one. */
  private static final int LEAST_WIDTH = 72;

  /** How many sizes are drawn. */
  private static final int DRAWN_ON_CARD = 24, DRAWN_ON_SIMULATOR = 2;

  /** Large inputs magnify every rounding. */
  private static final double HARD_FACTOR = 8;

  private final CudaDevice device;
  private final RandomGenerator random;
  private final Operation operation;
  private final @Nullable String code;
  private final Judge judge;

  /**
   * @param code the user's, marked with its file's name; or null for the built-in kernel
   * @param tolerance the relative error that it may have, or 0
   */
  Contest(
      CudaDevice device,
      RandomGenerator random,
      Operation operation,
      @Nullable String code,
      double tolerance) {
    this.device = device;
    this.random = random;
    this.operation = operation;
    this.code = code;
    double rounding = device.precision() == DataType.BF16 ? 0x1p-9 : 0x1p-20;
    judge = new Judge("the built-in kernel", rounding, tolerance);
  }

  /** Checks drawn sizes, and then a timed size's own width. Returns the relative error there. */
  double check(Size timed) {
    List<Size> drawn = draw(timed);
    drawn.forEach(size -> checkOrShrink(size, false));
    checkOrShrink(drawn.getFirst(), true);
    boolean isProduct = operation == Operation.MATMUL;
    int columns = isProduct ? Math.min(timed.columns(), MOST_COLUMNS) : timed.columns();
    Size few = new Size(FEW_ROWS, timed.width(), columns);
    checkOrShrink(few, true);
    return rounded(checkOrShrink(few, false), 2);
  }

  /**
   * Rows and a product's columns at {@link Edges}, in one width, since each costs a compilation.
   */
  private List<Size> draw(Size timed) {
    Set<Integer> tiles = Edges.sizesIn(code == null ? "" : code);
    int count = Scale.of(device) == Scale.SIMULATOR ? DRAWN_ON_SIMULATOR : DRAWN_ON_CARD;
    List<Integer> rows = new ArrayList<>(Edges.below(Math.min(timed.rows(), MOST_ROWS), tiles));
    Collections.shuffle(rows, random);
    rows.addFirst(Math.clamp(timed.rows(), FEW_ROWS, MOST_ROWS));
    int width = drawWidth(LEAST_WIDTH, Math.min(timed.width(), MOST_COLUMNS), tiles);
    return rows.stream()
        .limit(count)
        .map(
            n ->
                new Size(
                    n,
                    width,
                    operation == Operation.MATMUL
                        ? drawWidth(
                            8, Math.clamp(timed.columns(), LEAST_WIDTH, MOST_COLUMNS), tiles)
                        : width))
        .toList();
  }

  /** {@code least}, or the first multiple of 8 past an edge between the two. */
  private int drawWidth(int least, int most, Set<Integer> tiles) {
    List<Integer> edges = new ArrayList<>(Edges.below(most, tiles).tailSet(least));
    edges.add(least - 1);
    return edges.get(random.nextInt(edges.size())) / 8 * 8 + 8;
  }

  private double checkOrShrink(Size size, boolean hard) {
    try {
      return check(size, hard);
    } catch (Rejection fault) {
      var search = new Shrinker<Size>(size, fault, smaller -> check(smaller, hard));
      search.bisect(size.rows(), rows -> new Size(rows, size.width(), size.columns()));
      throw search.rejection(smallest -> operation.shape(smallest).toString());
    }
  }

  private double check(Size size, boolean hard) {
    List<double[][]> values = inputs(size, hard);
    Exact exact =
        Exact.byRows(
            IntStream.range(0, size.rows())
                .mapToObj(r -> operation.exact(values, r))
                .toArray(double[][]::new));
    try (GuardedOperands guarded = new GuardedOperands(device);
        Transfers transfers = new Transfers(device)) {
      List<Matrix> operands = new ArrayList<>();
      for (int i = 0; i < values.size(); i++) {
        DataType type = operation.typeOf(i, device.precision());
        double[][] x = values.get(i);
        operands.add(guarded.input(operation.inputs.get(i), type, x, x.length));
      }
      Matrix out = guarded.output("out", device.precision(), size.rows(), size.columns());
      Matrix statistics = transfers.allocate(DataType.F32, size.rows(), 2);
      Runnable builtIn = () -> device.run(operation.builtIn(operands, out, statistics));
      Deviation usual = Deviation.of(guarded.run(builtIn).getFirst(), exact);
      BiConsumer<List<Matrix>, Matrix> own = ownKernel(size);
      Supplier<List<double[][]>> run =
          () -> guarded.run(own == null ? builtIn : () -> own.accept(operands, out));
      List<double[][]> first = run.get();
      double error =
          (hard ? judge.times(HARD_FACTOR) : judge)
              .require(
                  hard ? "with large inputs, out" : "out",
                  first.getFirst(),
                  exact,
                  usual.times(hard ? HARD_FACTOR : 1),
                  (row, column) ->
                      "row %s of %s, column %s of %s"
                          .formatted(row, size.rows(), column, size.columns()));
      GuardedOperands.requireRepeats(List.of("out"), first, run);
      return error;
    }
  }

  /** Hard rows of the first input are, in turn, large, far below zero and far above it. */
  private List<double[][]> inputs(Size size, boolean hard) {
    List<double[][]> values = new ArrayList<>();
    for (int i = 0; i < operation.inputs.size(); i++) {
      double[][] x = Transfers.normal(random, operation.rowsOf(i, size), size.width());
      for (int r = 0; hard && i == 0 && r < x.length; r++) {
        int kind = r % 3;
        x[r] =
            Arrays.stream(x[r])
                .map(v -> kind == 0 ? 64 * v : 4 * v + (kind == 1 ? -160 : 160))
                .toArray();
      }
      values.add(Transfers.round(x, device.precision()));
    }
    return values;
  }

  /** {@code error} is what the check found. */
  Timing time(Size size, double error) {
    BiConsumer<List<Matrix>, Matrix> own = ownKernel(size);
    double allowed = judge.allowed(new Deviation(error, 0, 0, 0, 0));
    try (var large =
        new LargeCheck(device, random, allowed, supply -> new Run(supply, size, own))) {
      return large.time(false).getFirst();
    }
  }

  private final class Run implements LargeRun {
    private final List<Matrix> in = new ArrayList<>();
    private final Matrix out;
    private final Matrix statistics;
    private final @Nullable BiConsumer<List<Matrix>, Matrix> own;

    Run(Supply supply, Size size, @Nullable BiConsumer<List<Matrix>, Matrix> own) {
      for (int i = 0; i < operation.inputs.size(); i++) {
        DataType type = operation.typeOf(i, device.precision());
        in.add(supply.input(type, operation.rowsOf(i, size), size.width()));
      }
      out = supply.output(size.rows(), size.columns());
      statistics = supply.output(DataType.F32, size.rows(), 2);
      this.own = own;
    }

    @Override
    public List<Matrix> inputs() {
      return in.stream().filter(x -> x.type() == device.precision()).toList();
    }

    @Override
    public SequencedMap<String, Matrix> results() {
      return new LinkedHashMap<>(Map.of("out", out));
    }

    @Override
    public Calls calls() {
      return Calls.of(own == null ? () -> builtIn(out) : () -> own.accept(in, out));
    }

    @Override
    public void runBuiltIn(List<Matrix> results, Transfers transfers) {
      builtIn(results.getFirst());
    }

    private void builtIn(Matrix to) {
      device.run(operation.builtIn(in, to, statistics));
    }
  }

  /** What launches the user's code on some inputs and an output, if there is any. */
  private @Nullable BiConsumer<List<Matrix>, Matrix> ownKernel(Size size) {
    if (code == null) {
      return null;
    }
    KernelSource source =
        LAUNCH
            .define("WIDTH", size.width())
            .define("CUSTOM_" + operation, 1)
            .header("custom.cuh", code);
    int[] settings;
    try (Transfers transfers = new Transfers(device)) {
      Matrix found = transfers.allocate(DataType.I32, 1, 4);
      device.kernel(source, "custom_settings").launch(Grid.of(1, 1), found);
      settings = device.readInts(found);
    }
    int tiles = Math.ceilDiv(size.rows(), settings[1]) * Math.ceilDiv(size.columns(), settings[2]);
    Grid grid = new Grid(tiles, 1, settings[0], settings[3]);
    Kernel kernel = device.kernel(source, "custom_kernel");
    return (in, out) -> {
      Object[] arguments = Arrays.copyOf(in.toArray(), 4, Object[].class);
      arguments[3] = out;
      kernel.launch(grid, arguments);
    };
  }
}
