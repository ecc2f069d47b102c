package trellis.bench.checks;

import java.util.List;
import trellis.kernels.cuda.CudaDevice;

/** Kernels to check and time in a {@link Worker}. It is a record, and travels there as JSON. */
public interface CheckJob {
  /** How a job tells its supervisor what is going on. */
  interface Progress {
    /** Starts a step, which must end within the supervisor's patience. */
    void doing(String what);

    void found(Record result);

    void log(String line);
  }

  /** One for each kernel. */
  List<String> labels();

  /** In the worker: runs one of the kernels, and throws a {@link Rejection} if it fails. */
  void run(int index, CudaDevice device, long seed, Progress progress);
}
