package trellis.bench.checks;

import java.util.List;
import java.util.SequencedMap;
import java.util.function.DoubleSupplier;
import trellis.bench.kernels.Workload.Calls;
import trellis.kernels.Matrix;

/** A kernel on one set of operands that are too large to pass through the host. */
public interface LargeRun {
  /** Those that may take any values. */
  List<Matrix> inputs();

  /** By name. */
  SequencedMap<String, Matrix> results();

  /** Into how many parts a result's columns fall, each of which is compared alone. */
  default int heads(Matrix result) {
    return 1;
  }

  Calls calls();

  /** Computes the same results by the built-in kernels, into other matrices. */
  void runBuiltIn(List<Matrix> results, Transfers transfers);

  /**
   * Before a run: prepares some samples, and returns what then holds them to f64 and gives their
   * relative error.
   */
  default DoubleSupplier sample(LargeOperands large, Transfers transfers) {
    return () -> 0;
  }
}
