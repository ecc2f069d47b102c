package trellis.cli.options;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import trellis.cli.terminal.Terminal;
import trellis.cli.terminal.TerminalMonitor;
import trellis.engine.DeviceChoice;
import trellis.engine.ranks.Ranks;
import trellis.kernels.Device;
import trellis.nmt.Monitor;
import trellis.pipeline.Resources;
import trellis.pipeline.translate.LinkedFuture;

/** What one command lends its systems: a monitor, and a device that is opened on demand. */
public final class Workbench implements AutoCloseable {
  private final Terminal terminal;
  private final TerminalMonitor monitor;
  private @Nullable DeviceChoice choice;
  private @Nullable CompletableFuture<Opened> opening;
  private boolean announced;

  private record Opened(Device device, String explanation) {}

  public Workbench(Terminal terminal) {
    this.terminal = terminal;
    monitor = new TerminalMonitor(terminal);
  }

  public Monitor monitor() {
    return monitor;
  }

  public Resources resources(DeviceOptions options) {
    return new Resources(
        options.threads, () -> device(options), Ranks.ALONE, monitor, monitor::shouldStop);
  }

  /** The same, but the device starts to open at once, while the caller reads a model's files. */
  public Resources resourcesOpeningEarly(DeviceOptions options) {
    var _ = opening(options.choice(), work -> Thread.ofPlatform().daemon().start(work));
    return resources(options);
  }

  /** The last run's device, unless another is wanted. */
  private CompletableFuture<Opened> opening(DeviceChoice wanted, Executor thread) {
    if (opening == null || !wanted.equals(choice)) {
      closeDevice();
      choice = wanted;
      announced = false;
      opening =
          LinkedFuture.supply(
              thread,
              () -> {
                Device device = wanted.open();
                return new Opened(device, wanted.explain(device));
              });
    }
    return opening;
  }

  private Device device(DeviceOptions options) {
    Opened opened = LinkedFuture.await(opening(options.choice(), Runnable::run));
    if (!announced) {
      announced = true;
      terminal.err().println(opened.explanation());
      terminal.err().flush();
    }
    return opened.device();
  }

  private void closeDevice() {
    CompletableFuture<Opened> last = opening;
    opening = null;
    Opened opened = last == null ? null : last.exceptionally(_ -> null).join();
    if (opened != null) {
      opened.device().close();
    }
  }

  @Override
  public void close() {
    try (monitor) {
      closeDevice();
    }
  }
}
