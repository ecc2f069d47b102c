package trellis.kernels.cuda.tuning;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.ElementTypes;
import trellis.kernels.cuda.runtime.KernelCompiler;
import trellis.kernels.cuda.runtime.Launcher;

/** The made-up operands on which {@link Tuning} checks and times one problem's candidates. */
public final class Trial implements AutoCloseable {
  private static final int THREADS = 256;
  private static final int POISON = 0;
  private static final int ROUNDS = 3;
  private static final double MICROSECONDS_A_ROUND = 400;
  private static final int MAX_REPEATS = 16;
  private static final int LATE_NANOSECONDS = 200_000;

  private record Output(Matrix actual, Matrix expected, int seed) {}

  private final CudaContext device;
  private final Launcher launcher;
  private final List<Buffer> buffers = new ArrayList<>();
  private final List<Matrix> inputs = new ArrayList<>();
  private final List<Output> outputs = new ArrayList<>();

  Trial(CudaContext device, Launcher launcher) {
    this.device = device;
    this.launcher = launcher;
  }

  /** Random values from -1 to 1, with another matrix's type, shape and stride. */
  public Matrix input(Matrix like) {
    inputs.add(constant(like));
    return inputs.getLast();
  }

  /** An input that no kernel shortly before writes, so that a candidate may read it early. */
  public Matrix constant(Matrix like) {
    Matrix constant = allocate(like, like.stride());
    fill(constant, buffers.size());
    return constant;
  }

  /** A row of indices. */
  public Matrix indices(int... values) {
    Matrix row = Matrix.of(own(DataType.I32, values.length), 1, values.length);
    device.write(row, values);
    return row;
  }

  /** Memory whose contents are not compared. */
  public Matrix scratch(Matrix like) {
    return allocate(like, like.stride());
  }

  /** A result to compare. Each candidate finds NaN in it, or the same random values if it adds. */
  public Matrix output(Matrix like, boolean isRead) {
    Matrix actual = allocate(like, like.stride());
    outputs.add(
        new Output(actual, allocate(like, like.columns()), isRead ? buffers.size() : POISON));
    return actual;
  }

  /** Runs the reference, and keeps its results. */
  void expect(Runnable reference) {
    runAfresh(reference);
    for (Output output : outputs) {
      kernel(output.actual(), "keep")
          .launch(grid(output.actual()), output.expected(), output.actual());
    }
  }

  /** Runs a candidate, and says what is wrong with it, or nothing. */
  String faultOf(Runnable candidate, double tolerance) {
    try {
      runAfresh(candidate);
    } catch (IllegalStateException | KernelCompiler.Failure refused) {
      // The library offers algorithms without seeing the operands, and checks them only now.
      return "refused: " + String.valueOf(refused.getMessage()).lines().findFirst().orElse("");
    }
    return faultOfResults(tolerance);
  }

  /** After timing: runs that follow each other closely can show a race that a lone run hides. */
  String faultOfRepeats(double tolerance) {
    boolean repeatable = outputs.stream().allMatch(output -> output.seed() == POISON);
    return repeatable ? faultOfResults(tolerance) : "";
  }

  /**
   * Launches a candidate while its inputs are wrong, behind kernels that put them right only after
   * a pause. One that reads before it has waited for those gets a wrong result.
   */
  String faultOfHaste(Runnable candidate, double tolerance) {
    if (!launcher.launchesEarly()) {
      return "";
    }
    runAfresh(() -> negateInputs(0));
    device.synchronize();
    Runnable late =
        () -> {
          negateInputs(LATE_NANOSECONDS);
          candidate.run();
        };
    try (Device.Replay graph = launcher.capture(late)) {
      graph.run();
      String fault = faultOfResults(tolerance);
      return fault.isEmpty() ? "" : fault + " when its inputs come late";
    }
  }

  private void negateInputs(int pause) {
    for (int i = 0; i < inputs.size(); i++) {
      Matrix x = inputs.get(i);
      kernel(x, "negate_first_row").launch(Grid.of(1, THREADS), x, i == 0 ? pause : 0);
    }
  }

  private String faultOfResults(double tolerance) {
    for (Output output : outputs) {
      double error = error(output);
      if (!(error <= tolerance)) {
        return String.format(Locale.ROOT, "off by %.2g of the largest element", error);
      }
    }
    return "";
  }

  private double error(Output output) {
    Grid grid = grid(output.actual());
    try (Buffer worst = device.allocate(DataType.F32, 2L * grid.blocksX())) {
      Matrix ofBlock = Matrix.of(worst, grid.blocksX(), 2);
      kernel(output.actual(), "compare").launch(grid, output.actual(), output.expected(), ofBlock);
      float[] found = device.readFloats(ofBlock);
      double difference = 0;
      double largest = Float.MIN_NORMAL;
      for (int i = 0; i < found.length; i += 2) {
        difference = Math.max(difference, found[i]);
        largest = Math.max(largest, found[i + 1]);
      }
      return difference / largest;
    }
  }

  /**
   * Timed in a graph, since launching a small kernel takes the host longer than it takes the GPU.
   */
  double microseconds(Runnable candidate) {
    double once = launcher.time(candidate);
    if (once > ROUNDS * MICROSECONDS_A_ROUND) {
      return once;
    }
    int repeats = (int) Math.clamp(MICROSECONDS_A_ROUND / once * 4, 1, MAX_REPEATS);
    try (Device.Replay graph =
        launcher.capture(
            () -> {
              for (int i = 0; i < repeats; i++) {
                candidate.run();
              }
            })) {
      double least = Double.POSITIVE_INFINITY;
      for (int round = 0; round < ROUNDS; round++) {
        least = Math.min(least, launcher.time(graph));
      }
      return least / repeats;
    }
  }

  private void runAfresh(Runnable work) {
    outputs.forEach(output -> fill(output.actual(), output.seed()));
    work.run();
  }

  private void fill(Matrix x, int seed) {
    kernel(x, "fill").launch(grid(x), x, seed);
  }

  private Kernel kernel(Matrix x, String name) {
    return device.kernel(ElementTypes.typed("trial.cu", x), name);
  }

  /** A warp takes a row at a time. */
  private Grid grid(Matrix x) {
    int wanted = Math.ceilDiv(x.rows(), THREADS / 32);
    return Grid.of(Math.clamp(wanted, 1, 8 * device.card().multiprocessors()), THREADS);
  }

  private Matrix allocate(Matrix like, int stride) {
    long length = Math.max(0, (like.rows() - 1L) * stride + like.columns());
    return new Matrix(own(like.type(), length), 0, like.rows(), like.columns(), stride);
  }

  private Buffer own(DataType type, long length) {
    buffers.add(device.allocate(type, length));
    return buffers.getLast();
  }

  @Override
  public void close() {
    buffers.forEach(Buffer::close);
  }
}
