package trellis.kernels.cuda.rowwise;

import java.util.List;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import trellis.kernels.DataType;
import trellis.kernels.Dropout;
import trellis.kernels.Normalization;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.Structs;
import trellis.kernels.cuda.runtime.Vectors;
import trellis.kernels.cuda.tuning.Candidate;
import trellis.kernels.cuda.tuning.Trial;
import trellis.kernels.cuda.tuning.Tunable;
import trellis.kernels.cuda.tuning.Tuning;

/**
 * Launches norm.cu and norm_backward.cu, compiled for each width; or norm_plain.cu, for the rows
 * that it cannot take.
 */
public record CudaNormalization(CudaContext device) implements Tunable<Normalization.Backward> {
  private static final int MAX_WIDTH = 4096;
  private static final int MAX_NORMS = 24;
  private static final int SUMMING_THREADS = 256;
  private static final int FORWARD_ROWS = 2;
  private static final int MIN_ROWS_A_BLOCK = 16;
  private static final int BACKWARD_THREADS = 512;
  private static final int USUAL_ROWS = 2;
  private static final int FEW_ROWS = 1024;
  private static final int PLAIN_THREADS = 128;
  private static final KernelSource PLAIN =
      KernelSource.builtIn("norm_plain.cu").define("THREADS", PLAIN_THREADS).define("UNALIGNED", 1);

  public void forward(Normalization.Forward op) {
    Normalization.Branch branch = op.branch();
    int width = op.out().columns();
    boolean plain =
        width > MAX_WIDTH
            || !Vectors.of(op.residual(), op.gain(), op.shift(), op.sum(), op.out()).areWhole()
            || (branch != null && !Vectors.of(branch.values(), branch.bias()).areWhole());
    int rows = op.out().rows();
    device
        .kernel(plain ? PLAIN.define("FROM_OUTPUT", false) : forwardSource(width), "norm_forward")
        .launch(
            plain ? Grid.of(rows, PLAIN_THREADS) : forwardGrid(rows, width),
            op.residual(),
            op.branch(),
            op.gain(),
            op.shift(),
            op.sum(),
            op.out(),
            op.statistics(),
            Normalization.EPSILON);
  }

  public int partialRows(int rows) {
    return Math.clamp(rows / MIN_ROWS_A_BLOCK, 1, device.card().multiprocessors());
  }

  public void backward(Normalization.Backward op) {
    op.partials()
        .requireShape("the partial sums", partialRows(op.sum().rows()), op.partials().columns());
    if (op.sum().columns() > MAX_WIDTH
        || !Vectors.of(
                op.dOut(), op.dSum(), op.sum(), op.gain(), op.shift(), op.dResidual(), op.dBranch())
            .areWhole()) {
      launchBackward(PLAIN, PLAIN_THREADS, op);
    } else if (device.precision() == DataType.F32 || op.sum().rows() < FEW_ROWS) {
      launchBackward(op, USUAL_ROWS);
    } else {
      Tuning.of(device).run(this, op);
    }
  }

  private void launchBackward(Normalization.Backward op, int rows) {
    KernelSource source = source("norm_backward.cu", op.sum().columns());
    launchBackward(
        source.define("THREADS", BACKWARD_THREADS).define("ROWS", rows), BACKWARD_THREADS, op);
  }

  private void launchBackward(KernelSource source, int threads, Normalization.Backward op) {
    device
        .kernel(source.define("FROM_OUTPUT", op.shift() != null), "norm_backward")
        .launch(Grid.of(op.partials().rows(), threads), op);
  }

  @Override
  public String problem(Normalization.Backward op) {
    return "norm backward " + op.sum() + (op.shift() == null ? "" : " from its output");
  }

  @Override
  public List<Candidate<Normalization.Backward>> candidates(Normalization.Backward example) {
    // More rows than these would spill.
    boolean hasRoom = example.sum().columns() <= 512 || example.shift() == null;
    return IntStream.of(USUAL_ROWS, 1, 3)
        .limit(hasRoom ? 3 : 2)
        .mapToObj(
            rows ->
                new Candidate<Normalization.Backward>(
                    rows + " rows a thread", op -> launchBackward(op, rows)))
        .toList();
  }

  @Override
  public Normalization.Backward standIns(Normalization.Backward op, Trial trial) {
    Dropout dropout = op.dropout();
    return new Normalization.Backward(
        trial.input(op.dOut()),
        op.dSum() == null ? null : trial.input(op.dSum()),
        trial.input(op.sum()),
        trial.input(op.statistics()),
        trial.input(op.gain()),
        op.shift() == null ? null : trial.input(op.shift()),
        dropout == null ? null : new Dropout(dropout.rate(), trial.indices(1, 2), 0),
        trial.output(op.dResidual(), false),
        op.dBranch() == null ? null : trial.output(op.dBranch(), false),
        trial.output(op.partials(), false));
  }

  @Override
  public double tolerance(Normalization.Backward op) {
    return Tunable.roundings(op.sum().type());
  }

  public void parameterGradients(List<Normalization.ParameterGradients> all) {
    KernelSource source = KernelSource.builtIn("norm_parameters.cu").define("MAX_NORMS", MAX_NORMS);
    for (var some : all.stream().gather(Gatherers.windowFixed(MAX_NORMS)).toList()) {
      int columns = some.stream().mapToInt(op -> op.partials().columns()).max().orElseThrow();
      device
          .kernel(source, "norm_parameters")
          .launch(
              new Grid(Math.ceilDiv(columns, 32), some.size(), SUMMING_THREADS, 0),
              new Structs(some, MAX_NORMS));
    }
  }

  /** How many threads share a row: a power of two, with at most one vector each. */
  private static int team(int width) {
    return Integer.highestOneBit(2 * (width / CudaMemory.VECTOR) - 1);
  }

  private static Grid forwardGrid(int rows, int width) {
    int threads = forwardThreads(width);
    return Grid.covering(rows, threads / team(width) * FORWARD_ROWS, threads);
  }

  private static int forwardThreads(int width) {
    return Math.max(128, team(width));
  }

  private static KernelSource source(String file, int width) {
    return KernelSource.builtIn(file).define("WIDTH", width).define("TEAM", team(width));
  }

  private static KernelSource forwardSource(int width) {
    return source("norm.cu", width)
        .define("THREADS", forwardThreads(width))
        .define("ROWS", FORWARD_ROWS);
  }
}
