package trellis.bench.checks;

import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import trellis.bench.kernels.Scale;
import trellis.engine.DeviceChoice;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.text.InputException;

/**
 * Where users' kernels are checked and timed.
 *
 * @param device the chosen one, open
 * @param patience how long one step of a kernel, such as checking a case, may take
 * @param seed draws the cases and their inputs
 */
public record Rig(
    DeviceChoice choice, Device device, Duration patience, long seed, PrintWriter log) {
  public static final Duration DEFAULT_PATIENCE = Duration.ofSeconds(30);

  /**
   * What a job found.
   *
   * @param failures why each rejected kernel was, by its label
   */
  public record Outcome<R>(List<R> results, Map<String, String> failures) {}

  public Rig {
    if (Scale.of(device) == Scale.CPU) {
      throw new DeviceException("kernels and hooks are CUDA code, which the CPU cannot run");
    }
  }

  /** With the usual patience, and a fresh seed. */
  public Rig(DeviceChoice choice, Device device, PrintWriter log) {
    this(choice, device, DEFAULT_PATIENCE, freshSeed(), log);
  }

  /** Each run meets other cases, so that no kernel can be fitted to them. */
  public static long freshSeed() {
    return new SplittableRandom().nextInt(1_000_000_000);
  }

  public boolean isSimulated() {
    return Scale.of(device) == Scale.SIMULATOR;
  }

  /** Runs a job's kernels in a process of their own, and logs each one's verdict. */
  public <R> Outcome<R> run(CheckJob job, Class<R> resultType) {
    if (job.labels().stream().distinct().count() < job.labels().size()) {
      throw new InputException("two kernels' files have the same name, so their results would too");
    }
    log.println(
        "Checking with the seed "
            + seed
            + (isSimulated() ? ". This is the simulator: checks count, but times do not." : "."));
    log.flush();
    return new Supervisor<>(this, job, resultType).run();
  }
}
