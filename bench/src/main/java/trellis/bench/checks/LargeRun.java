package trellis.bench.checks;

import java.util.List;
import java.util.SequencedMap;
import trellis.bench.kernels.Workload.Calls;
import trellis.kernels.Matrix;

/** A kernel on one set of operands that are too large to pass through the host. */
public interface LargeRun {
  /** Those that may take any values. */
  List<Matrix> inputs();

  /** By name. */
  SequencedMap<String, Matrix> results();

  /** How many columns of a result belong together, as a head's do. */
  int width();

  Calls calls();

  /** Computes the same results by the built-in kernels, into other matrices. */
  void runBuiltIn(List<Matrix> results, Staging staging);

  /** Before a run: prepares some samples, and returns what then holds them to f64. */
  default Runnable sample(Staging staging) {
    return () -> {};
  }
}
