package trellis.kernels.cuda;

import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;

/**
 * Launches norm.cu, compiled for each width; or norm_plain.cu, for the rows that it cannot take.
 */
record CudaNormalization(CudaDevice device, ColumnSums columnSums) {
  private static final int MAX_WIDTH = 4096;
  private static final int BACKWARD_THREADS = 512;
  private static final int FORWARD_ROWS = 2;
  private static final int MIN_ROWS_A_BLOCK = 16;
  private static final int PLAIN_THREADS = 128;
  private static final KernelSource PLAIN =
      KernelSource.builtIn("norm_plain.cu").define("THREADS", PLAIN_THREADS).define("UNALIGNED", 1);

  void forward(Normalization.Forward op) {
    Normalization.Branch branch = op.branch();
    int width = op.out().columns();
    boolean plain =
        width > MAX_WIDTH
            || !Vectors.of(op.residual(), op.gain(), op.shift(), op.sum(), op.out()).areWhole()
            || (branch != null && !Vectors.of(branch.values(), branch.bias()).areWhole());
    int rows = op.out().rows();
    device
        .kernel(plain ? PLAIN : source(width), "norm_forward")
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

  int partialRows(int rows) {
    return Math.clamp(rows / MIN_ROWS_A_BLOCK, 1, device.card().multiprocessors());
  }

  void backward(Normalization.Backward op) {
    op.partials()
        .requireShape("the partial sums", partialRows(op.sum().rows()), op.partials().columns());
    int width = op.sum().columns();
    boolean plain =
        width > MAX_WIDTH
            || !Vectors.of(op.dOut(), op.dSum(), op.sum(), op.gain(), op.dResidual(), op.dBranch())
                .areWhole();
    device
        .kernel(plain ? PLAIN : source(width), "norm_backward")
        .launch(
            Grid.of(op.partials().rows(), plain ? PLAIN_THREADS : BACKWARD_THREADS),
            op.dOut(),
            op.dSum(),
            op.sum(),
            op.statistics(),
            op.gain(),
            op.dropout(),
            op.dResidual(),
            op.dBranch(),
            op.partials());
  }

  void parameterGradients(Normalization.ParameterGradients op) {
    Matrix wanted =
        op.dBias() != null ? op.partials() : op.partials().columns(0, 2 * op.dGain().columns());
    columnSums.sum(wanted, op.dGain(), op.dShift(), op.dBias(), op.accumulate());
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

  /** The rows that a thread holds at once: as many as fit its registers, if a block has so many. */
  private int backwardRows(int width) {
    return device.precision() == DataType.F32 || width < 512 ? 2 : width == 512 ? 4 : 3;
  }

  private KernelSource source(int width) {
    return KernelSource.builtIn("norm.cu")
        .define("WIDTH", width)
        .define("TEAM", team(width))
        .define("FORWARD_THREADS", forwardThreads(width))
        .define("FORWARD_ROWS", FORWARD_ROWS)
        .define("BACKWARD_THREADS", BACKWARD_THREADS)
        .define("BACKWARD_ROWS", backwardRows(width));
  }
}
