package trellis.pipeline;

import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import trellis.engine.ranks.Ranks;
import trellis.kernels.Device;
import trellis.pipeline.progress.ProgressLog;

/**
 * What a system is given to work with.
 *
 * @param device opens the device when it is first asked for; it stays the caller's to close
 * @param ranks the processes that train together
 * @param shouldStop whether training is to save its state and end
 */
public record Resources(
    int threads,
    Supplier<Device> device,
    Ranks ranks,
    ProgressLog progress,
    BooleanSupplier shouldStop) {
  /** For one process, which nothing asks to stop. */
  public Resources(int threads, Supplier<Device> device, ProgressLog progress) {
    this(threads, device, Ranks.ALONE, progress, () -> false);
  }
}
