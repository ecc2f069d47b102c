package trellis.kernels.cuda.runtime;

import java.util.function.Function;
import trellis.kernels.Device;
import trellis.kernels.checks.Dispatcher;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;

/** An open GPU, as the code that launches its kernels sees it. */
public interface CudaContext extends Device {
  Card card();

  /** The library that multiplies matrices, with its version. */
  String gemmName();

  KernelCompiler compiler();

  /**
   * Finds a kernel, compiling its source on first use.
   *
   * @throws KernelCompiler.Failure if the source does not compile
   */
  Kernel kernel(KernelSource source, String function);

  /** The device's own machinery, which only its back end should use. */
  record Internals(
      Gpu gpu,
      CudaMemory memory,
      Streams streams,
      Launcher launcher,
      Programs programs,
      Dispatcher dispatcher) {}

  Internals internals();

  /** A {@link #shared} object that is closed with the device. */
  interface Part {
    void close();
  }

  /** The device's one object of a class, which is made on first use. */
  <T> T shared(Class<T> kind, Function<CudaContext, T> create);
}
