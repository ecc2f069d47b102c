package trellis.bench.checks;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.DoubleSupplier;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import trellis.bench.kernels.Rotation;
import trellis.bench.kernels.Supply;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.runtime.KernelLaunch;

/**
 * Checks and times a {@link LargeRun}. Every result is compared with the built-in kernels' on the
 * device, and the run's samples with f64.
 */
public final class LargeCheck implements AutoCloseable {
  /** Two kernels' errors add up, and a patch's scatter more than a whole result's. */
  private static final double PATCH_FACTOR = 4;

  private final CudaDevice device;
  private final LargeOperands large;
  private final double allowed;
  private final Set<Matrix> filled = new HashSet<>();
  private final List<LargeRun> runs = new ArrayList<>();
  private final Rotation rotation;

  /** {@code allowed} is the relative error that the kernel may have against f64. */
  public LargeCheck(
      CudaDevice device, RandomGenerator random, double allowed, Function<Supply, LargeRun> make) {
    this.device = device;
    large = new LargeOperands(device, random);
    this.allowed = allowed;
    rotation =
        new Rotation(
            device,
            supply -> {
              runs.add(make.apply(supply));
              runs.getLast().inputs().stream().filter(filled::add).forEach(large::renew);
              return runs.getLast().calls();
            });
  }

  /** Checks one call, with no timing, and returns the samples' relative error. */
  public double check() {
    LargeRun run = runs.getFirst();
    run.results().values().forEach(large::poison);
    run.calls().both().run();
    compareWithBuiltIn(run);
    return verify(run, run.calls().both());
  }

  /**
   * Times the forward pass and then, if there is a backward one, both. The very graph that is timed
   * must first fill outputs that hold NaN, and afterwards still do its work, on new inputs and over
   * its old outputs.
   */
  public List<Timing> time(boolean hasBackward) {
    Rotation.Series forward = rotation.series(Rotation.Cache.COLD_INPUTS, false);
    Rotation.Series both =
        hasBackward ? rotation.series(Rotation.Cache.COLD_INPUTS, true) : forward;
    // All calls of a series share their outputs, so the last one's results stay.
    LargeRun last = runs.getLast();
    try {
      last.results().values().forEach(large::poison);
      forward.run();
      both.run();
      compareWithBuiltIn(last);
      List<Timing> timings = new ArrayList<>();
      timings.add(Timing.of(device, forward, launches(false)));
      if (hasBackward) {
        List<KernelLaunch> all = launches(true);
        timings.add(Timing.of(device, both, all.subList(launches(false).size(), all.size())));
      }
      last.inputs().forEach(large::renew);
      verify(last, both::run);
      return timings;
    } catch (Rejection fault) {
      throw new Rejection("at the timed size, " + fault.getMessage());
    }
  }

  /** The kernels of one call. */
  public List<KernelLaunch> launches(boolean bothPasses) {
    var calls = runs.getLast().calls();
    return device.launchesOf(bothPasses ? calls.both() : calls.forward());
  }

  private double verify(LargeRun run, Runnable work) {
    try (Transfers transfers = new Transfers(device)) {
      DoubleSupplier samples = run.sample(large, transfers);
      work.run();
      compareWithBuiltIn(run);
      return samples.getAsDouble();
    }
  }

  private void compareWithBuiltIn(LargeRun run) {
    try (Transfers transfers = new Transfers(device)) {
      List<Matrix> right = run.results().values().stream().map(transfers::like).toList();
      run.runBuiltIn(right, transfers);
      var references = right.iterator();
      run.results()
          .forEach(
              (name, found) -> {
                int width = found.columns() / run.heads(found);
                large.compare(name, found, references.next(), width, PATCH_FACTOR * allowed);
              });
    }
  }

  @Override
  public void close() {
    rotation.close();
  }
}
