package trellis.bench.attention;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Job;
import trellis.engine.DeviceChoice;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.CudaDevice;

/**
 * Checks each entry at every shape, and only then times it.
 *
 * @param emitted the folder for PTX, if that is wanted
 */
record Plan(
    DeviceChoice device,
    List<Entry> entries,
    List<Shape> shapes,
    boolean causal,
    @Nullable String emitted)
    implements Job {
  @Override
  public List<String> labels() {
    return entries.stream().map(Entry::label).toList();
  }

  @Override
  public IntConsumer start(CudaDevice opened, Progress progress) {
    // Inputs are fresh in every process, so that no kernel can be fitted to them.
    SplittableRandom random = new SplittableRandom();
    Checker checker = new Checker(opened, random);
    var stopwatch =
        new Stopwatch(opened, checker, random, emitted == null ? null : Path.of(emitted));
    return index -> run(entries.get(index), stopwatch, progress);
  }

  private void run(Entry entry, Stopwatch stopwatch, Progress progress) {
    Map<Integer, Candidate> bySize = new HashMap<>();
    Set<List<Integer>> headsSeen = new HashSet<>();
    List<Runnable> timings = new ArrayList<>();
    // If it takes none of the shapes, its own message says why.
    List<Shape> taken = entry.taken(shapes);
    for (Shape shape : taken.isEmpty() ? shapes : taken) {
      progress.doing("checking awkward lengths with heads of " + shape.headSize());
      Candidate candidate =
          bySize.computeIfAbsent(
              shape.headSize(), size -> new Candidate(stopwatch.device(), entry, size));
      int headsPerKey = shape.heads() / shape.keyHeads();
      if (headsSeen.add(List.of(shape.headSize(), headsPerKey))) {
        int keyHeads = Math.max(2, entry.settings().getOrDefault("TEAMS", 2));
        stopwatch.checker().checkAwkward(candidate, keyHeads * headsPerKey, keyHeads);
      }
      progress.doing("checking " + shape);
      Checker.Errors errors = stopwatch.checker().checkShape(candidate, shape, causal);
      timings.add(
          () -> {
            progress.doing("timing " + shape);
            try {
              progress.found(stopwatch.time(candidate, shape, causal, errors));
            } catch (DeviceException tooLarge) {
              progress.log(
                  entry.label() + " is not timed at " + shape + ": " + tooLarge.getMessage());
            }
          });
    }
    timings.forEach(Runnable::run);
  }
}
