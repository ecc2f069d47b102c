package trellis.kernels.checks;

import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.Matrix;

/**
 * Checks the ids and offsets that lie in a device's memory, as far as the host knows them. It knows
 * all of the CPU's, and those of a GPU's that it wrote itself.
 */
public interface Indices {
  /** What an operation requires of some indices. Equal rules need only one check. */
  interface Rule {
    /** Throws if they are known, and wrong. */
    void check(Known known);
  }

  /** The host's knowledge. */
  interface Known {
    /** All of an I32 buffer's elements, which must not be changed; or null. */
    int @Nullable [] contents(Buffer buffer);
  }

  /** Checks a rule before the next operation runs, which is at each replay if it is captured. */
  void require(Rule rule);

  /** Notes that the last operation may have changed a matrix. */
  default void changedByKernel(Matrix matrix) {}
}
