package trellis.bench.checks;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import trellis.bench.kernels.Rotation;
import trellis.bench.kernels.Supply;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.KernelLaunch;

/**
 * Checks and times a {@link LargeRun}. Every result is compared with the built-in kernels' on the
 * device, and the run's samples with f64.
 */
public final class LargeCheck implements AutoCloseable {
  private static final KernelSource SOURCE =
      KernelSource.beside(LargeCheck.class, "large_operands.cu");
  private static final int THREADS = 256;
  private static final int PATCH_ROWS = 16;

  /** Two kernels' errors add up, and a patch's scatter more than a whole result's. */
  private static final double PATCH_FACTOR = 4;

  private final CudaDevice device;
  private final RandomGenerator random;
  private final double allowed;
  private final Set<Matrix> filled = new HashSet<>();
  private final List<LargeRun> runs = new ArrayList<>();
  private final Rotation rotation;

  /** {@code allowed} is the relative error that the kernel may have against f64. */
  public LargeCheck(
      CudaDevice device, RandomGenerator random, double allowed, Function<Supply, LargeRun> make) {
    this.device = device;
    this.random = random;
    this.allowed = allowed;
    rotation =
        new Rotation(
            device,
            supply -> {
              runs.add(make.apply(supply));
              runs.getLast().inputs().stream().filter(filled::add).forEach(this::renew);
              return runs.getLast().calls();
            });
  }

  /** Checks one call, with no timing. */
  public void check() {
    LargeRun run = runs.getFirst();
    run.results().values().forEach(this::poison);
    run.calls().both().run();
    compareWithBuiltIn(run);
    verify(run, run.calls().both());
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
      last.results().values().forEach(this::poison);
      forward.run();
      both.run();
      compareWithBuiltIn(last);
      List<Timing> timings = new ArrayList<>();
      timings.add(Timing.of(device, forward, launches(false)));
      if (hasBackward) {
        List<KernelLaunch> all = launches(true);
        timings.add(Timing.of(device, both, all.subList(launches(false).size(), all.size())));
      }
      last.inputs().forEach(this::renew);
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

  private void verify(LargeRun run, Runnable work) {
    try (Staging staging = new Staging(device)) {
      Runnable samples = run.sample(staging);
      work.run();
      compareWithBuiltIn(run);
      samples.run();
    }
  }

  /** Gives a matrix of the working type new values, which are roughly normal. */
  private void renew(Matrix x) {
    fill(x, random.nextInt() | 1);
  }

  private void poison(Matrix x) {
    fill(x, 0);
  }

  private void fill(Matrix x, int seed) {
    device.kernel(SOURCE, "fill").launch(Grid.covering(x.size(), THREADS, THREADS), x, seed);
  }

  private void compareWithBuiltIn(LargeRun run) {
    try (Staging staging = new Staging(device)) {
      List<Matrix> right = run.results().values().stream().map(staging::like).toList();
      run.runBuiltIn(right, staging);
      var references = right.iterator();
      run.results()
          .forEach((name, found) -> compare(name, found, references.next(), run.width(), staging));
    }
  }

  /** Rejects a result unless every patch, {@code width} columns wide, is near the reference's. */
  private void compare(String name, Matrix actual, Matrix reference, int width, Staging staging) {
    int across = actual.columns() / width;
    int patches = Math.ceilDiv(actual.rows(), PATCH_ROWS) * across;
    Matrix found = staging.allocate(DataType.F32, patches, 2);
    device
        .kernel(SOURCE, "compare")
        .launch(Grid.of(patches, 32), actual, reference, PATCH_ROWS, width, found);
    float[] sums = device.readFloats(found);
    // A patch of nearly zeros has no relative error to speak of.
    double mean = IntStream.range(0, patches).mapToDouble(n -> sums[2 * n + 1]).sum() / patches;
    double floor = mean > 1e-8 ? mean : PATCH_ROWS * width;
    for (int n = 0; n < patches; n++) {
      double error = Math.sqrt(sums[2 * n] / Math.max(sums[2 * n + 1], floor));
      if (!(error <= PATCH_FACTOR * allowed)) {
        throw new Rejection(
            "%s is %s in rows %s to %s of %s, from column %s"
                .formatted(
                    name,
                    Double.isNaN(error)
                        ? "NaN, or was never written,"
                        : "wrong by " + (float) error,
                    n / across * PATCH_ROWS,
                    Math.min(actual.rows(), (n / across + 1) * PATCH_ROWS) - 1,
                    actual.rows(),
                    n % across * width));
      }
    }
  }

  @Override
  public void close() {
    rotation.close();
  }
}
