package trellis.bench.attention;

import static trellis.bench.Table.rounded;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.LargeCheck;
import trellis.bench.checks.Timing;
import trellis.bench.checks.Transfers;
import trellis.bench.kernels.AttentionBatch;
import trellis.bench.kernels.Scale;
import trellis.kernels.Attention.Extras;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.runtime.KernelLaunch;
import trellis.text.Disk;

/**
 * Times a contender at one shape, between two checks of what is timed.
 *
 * @param emitted the folder for each kernel's PTX and sources, if they are wanted
 */
record Stopwatch(CudaDevice device, long seed, @Nullable Path emitted) {
  /** {@code error} is what the check of the shape found. */
  Result time(Contender contender, Shape shape, double error) {
    RandomGenerator random = new SplittableRandom(seed);
    AttentionBatch batch = shape.batch();
    Features features = shape.features();
    boolean hasBackward = contender.entry.hasBackward() && !features.decodes();
    double allowed = contender.judge.allowed(contender.yardstickAt(shape.length()));
    try (Transfers transfers = new Transfers(device)) {
      Extras extras =
          new MadeUpExtras(batch, 0, transfers, random)
              .of(contender.attention.needs(), features, !features.decodes());
      try (LargeCheck large =
          new LargeCheck(
              device,
              random,
              allowed,
              supply ->
                  features.decodes()
                      ? new LargeStep(supply, contender, batch, features, extras)
                      : new LargePasses(supply, contender, batch, hasBackward, extras))) {
        List<Timing> timings = large.time(hasBackward);
        if (emitted != null) {
          String label = contender.entry.label() + " " + shape;
          Path folder = emitted.resolve(label.replaceAll("[^\\w.=-]+", "_"));
          large.launches(true).forEach(launch -> emit(launch, folder));
        }
        return new Result(
            contender.entry.label(),
            contender.entry.function(),
            false,
            shape,
            device.precision(),
            device.card().name(),
            Scale.of(device) == Scale.SIMULATOR,
            timings.getFirst(),
            hasBackward ? timings.getLast() : null,
            rounded(error, 2),
            contender.judge.tolerance(),
            rounded(contender.visibleShare(shape, extras), 4));
      }
    }
  }

  // The lines that the PTX names are those of the files beside it, and of the user's own.
  private void emit(KernelLaunch launch, Path folder) {
    try {
      Files.createDirectories(folder);
      Files.writeString(
          folder.resolve(launch.function() + ".ptx"), device.compiler().ptx(launch.source()));
      for (Map.Entry<String, String> file : device.compiler().files(launch.source()).entrySet()) {
        Files.writeString(folder.resolve(file.getKey()), file.getValue());
      }
    } catch (IOException e) {
      throw Disk.failure(folder, e);
    }
  }
}
