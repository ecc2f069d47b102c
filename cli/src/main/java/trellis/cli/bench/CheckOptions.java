package trellis.cli.bench;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import trellis.bench.attention.Entry;
import trellis.bench.checks.Rig;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.kernels.Device;
import trellis.kernels.cuda.attention.AttentionCode;
import trellis.nmt.checkpoint.AttentionChoice;
import trellis.text.InputException;

/** The options of the commands that check a user's kernel. */
public final class CheckOptions {
  @Option(
      names = "--tolerance",
      paramLabel = "ERROR",
      description = "The relative error to allow each whole kernel, as for int8. It is shown.")
  @Nullable Double tolerance;

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "Stop a kernel after this long on one case. Default: ${DEFAULT-VALUE}.")
  long timeout = Rig.DEFAULT_PATIENCE.toSeconds();

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Draw the checks' cases as an earlier run did. Default: a new seed.")
  long seed = Rig.freshSeed();

  /** Or 0, if none was given. */
  double tolerance() {
    if (tolerance != null && !(tolerance > 0 && tolerance <= AttentionCode.MAX_TOLERANCE)) {
      throw new InputException(
          "--tolerance must be above 0, and at most " + AttentionCode.MAX_TOLERANCE);
    }
    return tolerance == null ? 0 : tolerance;
  }

  /** Each named variant with each combination of the sweeps' values, and with the tolerance. */
  public List<Entry> entries(List<String> names, List<String> sweeps) {
    double allowed = tolerance();
    List<Entry> entries =
        names.stream()
            .flatMap(name -> Entry.sweep(AttentionChoice.find(name), sweeps).stream())
            .distinct()
            .toList();
    if (allowed == 0) {
      return entries;
    }
    if (entries.stream().noneMatch(entry -> entry.variant().contents().isKernel())) {
      throw new InputException("--tolerance needs a kernel that defines forward");
    }
    return entries.stream().map(entry -> entry.withTolerance(allowed)).toList();
  }

  public Rig rig(DeviceOptions devices, Device device, Terminal terminal) {
    if (timeout < 1 || timeout > Duration.ofDays(1).toSeconds()) {
      throw new InputException("--timeout must be from 1 second to a day");
    }
    return new Rig(devices.choice(), device, Duration.ofSeconds(timeout), seed, terminal.err());
  }
}
