package trellis.bench.attention;

import static trellis.bench.Table.rounded;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Timing;
import trellis.bench.kernels.AttentionShape;
import trellis.bench.kernels.Scale;
import trellis.kernels.Attention;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.runtime.KernelLaunch;
import trellis.text.Disk;

/**
 * Times a candidate at one shape, between two checks of what is timed.
 *
 * @param emitted the folder for each kernel's PTX and sources, if they are wanted
 */
record Stopwatch(
    CudaDevice device, Checker checker, RandomGenerator random, @Nullable Path emitted) {
  Result time(Candidate candidate, Shape shape, boolean causal, Checker.Errors errors) {
    Attention.Extras extras = checker.extras(candidate.attention, shape.heads(), true);
    try (FullSize run = new FullSize(device, candidate, shape.batch(causal), extras, random)) {
      run.checkFromPoison(errors);
      String label = candidate.entry.label() + " " + shape;
      Attention.Backward op = run.last();
      Timing forward =
          Timing.of(
              device, run.series(false), launches(label, candidate, AttentionShape.forwardOf(op)));
      Timing both =
          candidate.entry.hasBackward()
              ? Timing.of(device, run.series(true), launches(label, candidate, op))
              : null;
      run.checkAfresh(errors);
      return new Result(
          candidate.entry.label(),
          shape,
          causal,
          device.precision(),
          device.card().name(),
          Scale.of(device) == Scale.SIMULATOR,
          forward,
          both,
          rounded(errors.own(), 2),
          candidate.judge.tolerance(),
          rounded(candidate.visibleShare(shape, causal, extras), 4));
    }
  }

  private List<KernelLaunch> launches(String label, Candidate candidate, Attention.Pass pass) {
    List<KernelLaunch> launches = device.launchesOf(() -> candidate.attention.run(pass));
    if (emitted != null) {
      Path folder = emitted.resolve(label.replaceAll("[^\\w.=-]+", "_"));
      launches.forEach(launch -> emit(launch, folder));
    }
    return launches;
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
