package trellis.cli.options;

import org.jspecify.annotations.Nullable;
import trellis.cli.terminal.Terminal;
import trellis.cli.terminal.TerminalMonitor;
import trellis.engine.DeviceChoice;
import trellis.engine.ranks.Ranks;
import trellis.kernels.Device;
import trellis.nmt.Monitor;
import trellis.pipeline.Resources;

/** What one command lends its systems: a monitor, and a device that is opened on demand. */
public final class Workbench implements AutoCloseable {
  private final Terminal terminal;
  private final TerminalMonitor monitor;
  private @Nullable DeviceChoice choice;
  private @Nullable Device device;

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

  /** The last run's device, unless these options ask for another. */
  private Device device(DeviceOptions options) {
    if (device == null || !options.choice().equals(choice)) {
      closeDevice();
      choice = options.choice();
      device = options.open(terminal);
    }
    return device;
  }

  private void closeDevice() {
    Device open = device;
    device = null;
    if (open != null) {
      open.close();
    }
  }

  @Override
  public void close() {
    try (monitor) {
      closeDevice();
    }
  }
}
