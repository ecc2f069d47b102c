package trellis.kernels.checks;

import trellis.kernels.IndexRule;
import trellis.kernels.Matrix;

/** Checks the ids and offsets that lie in a device's memory, as far as the host knows them. */
public interface Indices {
  /** Checks a rule before the next operation runs, which is at each replay if it is captured. */
  void require(IndexRule rule);

  /** Notes that the last operation may have changed a matrix. */
  default void changedByKernel(Matrix matrix) {}
}
