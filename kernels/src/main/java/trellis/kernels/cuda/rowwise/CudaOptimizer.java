package trellis.kernels.cuda.rowwise;

import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.Optimizer;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;

/** Launches adamw.cu. */
public final class CudaOptimizer {
  private static final KernelSource SOURCE = KernelSource.builtIn("adamw.cu");
  private static final int MAX_GROUPS = 16;
  private static final int THREADS = 256;
  private static final int ELEMENTS_A_THREAD = 4;

  private final CudaContext device;
  private final Matrix squares;
  private final Matrix plans;

  public CudaOptimizer(CudaContext device) {
    this.device = device;
    squares = device.allocate(DataType.F32, MAX_GROUPS, 8 * device.card().multiprocessors());
    plans = device.allocate(DataType.F32, MAX_GROUPS, 4);
  }

  public void step(Optimizer.Step op) {
    if (op.groups().size() > MAX_GROUPS) {
      throw new IllegalArgumentException("a step takes at most " + MAX_GROUPS + " groups");
    }
    for (int i = 0; i < op.groups().size(); i++) {
      Optimizer.Group group = op.groups().get(i);
      CudaMemory.requireVectors(
          group.weights(),
          group.working(),
          group.gradients(),
          group.firstMoments(),
          group.secondMoments());
      device
          .kernel(SOURCE, "gradient_squares")
          .launch(
              Grid.of(squares.columns(), THREADS),
              group.gradients(),
              op.controls(),
              squares.rows(i, 1));
    }
    for (int i = 0; i < op.groups().size(); i++) {
      Optimizer.Group group = op.groups().get(i);
      Matrix plan = plans.rows(i, 1);
      device
          .kernel(SOURCE, "adamw_plan")
          .launch(
              Grid.of(1, THREADS),
              squares.rows(0, op.groups().size()),
              op.settings(),
              op.controls(),
              group,
              i == 0 ? op.health() : null,
              op.norm(),
              plan);
      device
          .kernel(SOURCE, "adamw_update")
          .launch(
              Grid.covering(group.weights().size(), THREADS * ELEMENTS_A_THREAD, THREADS),
              group,
              op.settings(),
              plan);
    }
  }
}
