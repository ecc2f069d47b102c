package trellis.kernels.cuda.rowwise;

import java.util.List;
import java.util.Random;
import trellis.kernels.DataType;
import trellis.kernels.Loss;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.Vectors;
import trellis.kernels.cuda.tuning.Candidate;
import trellis.kernels.cuda.tuning.Trial;
import trellis.kernels.cuda.tuning.Tunable;
import trellis.kernels.cuda.tuning.Tuning;

/** Launches loss.cu. */
public record CudaLoss(CudaContext device) implements Tunable<Loss.Smoothed> {
  /** Narrower rows stay in registers. */
  private static final int WIDEST_KEPT_ROW = 24_576;

  private static final int REDUCTION_BYTES = 1024;

  private static final KernelSource TOTAL = KernelSource.builtIn("loss_total.cu");
  private static final int TOTAL_THREADS = 1024;

  public void smoothed(Loss.Smoothed op) {
    Matrix logits = op.logits();
    boolean suitsSharedMemory =
        logits.type() == DataType.BF16
            && Vectors.of(logits).areWhole()
            && logits.columns() > WIDEST_KEPT_ROW
            && 2L * logits.columns() + REDUCTION_BYTES <= device.card().sharedBytes();
    if (suitsSharedMemory) {
      Tuning.of(device).run(this, op);
    } else {
      launch(op, false);
    }
  }

  private void launch(Loss.Smoothed op, boolean inSharedMemory) {
    Matrix logits = op.logits();
    RowKernels rows = RowKernels.of("loss.cu", logits);
    KernelSource source = rows.source();
    device
        .kernel(inSharedMemory ? source.define("ROW_IN_SHARED", 1) : source, "smoothed_loss")
        .launch(
            new Grid(logits.rows(), 1, rows.threads(), inSharedMemory ? 2 * logits.columns() : 0),
            logits,
            op.gradient() ? logits : null,
            op.targets(),
            op.classes(),
            op.smoothing(),
            op.losses());
  }

  @Override
  public String problem(Loss.Smoothed op) {
    return "loss " + op.logits() + (op.gradient() ? " and its gradient" : "");
  }

  @Override
  public List<Candidate<Loss.Smoothed>> candidates(Loss.Smoothed example) {
    return List.of(
        new Candidate<>("row in the cache", op -> launch(op, false)),
        new Candidate<>("row in shared memory", op -> launch(op, true)));
  }

  @Override
  public Loss.Smoothed standIns(Loss.Smoothed op, Trial trial) {
    return new Loss.Smoothed(
        trial.output(op.logits(), true),
        trial.indices(new Random(1).ints(op.logits().rows(), 0, op.classes()).toArray()),
        op.classes(),
        op.smoothing(),
        trial.output(op.losses(), false),
        op.gradient());
  }

  @Override
  public double tolerance(Loss.Smoothed op) {
    return Tunable.roundings(op.logits().type());
  }

  public void consistent(Loss.Consistent op) {
    RowKernels rows = RowKernels.of("consistent_loss.cu", op.logits());
    device
        .kernel(rows.source(), "consistent_loss")
        .launch(
            rows.grid(op.logits()),
            op.logits(),
            op.targets(),
            op.twins(),
            op.classes(),
            op.smoothing(),
            op.weight(),
            op.losses());
  }

  public void total(Loss.Total op) {
    device.kernel(TOTAL, "loss_total").launch(Grid.of(1, TOTAL_THREADS), op.losses(), op.totals());
  }
}
