package trellis.cli.train;

import org.jspecify.annotations.Nullable;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.cli.terminal.TerminalMonitor;
import trellis.engine.DeviceChoice;
import trellis.kernels.Device;
import trellis.nmt.Monitor;

/** What the runs of one {@code train} command have in common: a monitor, and an open device. */
final class Workbench implements AutoCloseable {
  private final Terminal terminal;
  private final TerminalMonitor monitor;
  private @Nullable DeviceChoice choice;
  private @Nullable Device device;

  Workbench(Terminal terminal) {
    this.terminal = terminal;
    monitor = new TerminalMonitor(terminal);
  }

  Monitor monitor() {
    return monitor;
  }

  /** The last run's device, unless these options ask for another. */
  Device device(DeviceOptions options) {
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
