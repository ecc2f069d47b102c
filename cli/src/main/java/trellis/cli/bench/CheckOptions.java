package trellis.cli.bench;

import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import trellis.bench.checks.Rig;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.kernels.Device;
import trellis.kernels.cuda.attention.AttentionCode;
import trellis.text.InputException;

/** The options of the benchmarks that check a user's kernel. */
final class CheckOptions {
  @Option(
      names = "--tolerance",
      paramLabel = "ERROR",
      description = "The relative error to allow each whole --kernel, as for int8. It is shown.")
  @Nullable Double tolerance;

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "Stop a --kernel after this long on one case. Default: ${DEFAULT-VALUE}.")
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

  Rig rig(DeviceOptions devices, Device device, Terminal terminal) {
    if (timeout < 1 || timeout > Duration.ofDays(1).toSeconds()) {
      throw new InputException("--timeout must be from 1 second to a day");
    }
    return new Rig(devices.choice(), device, Duration.ofSeconds(timeout), seed, terminal.err());
  }
}
