package trellis.bench.attention;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Job;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.CudaDevice;

/**
 * Checks each entry for some uses and at every shape, and only then times it.
 *
 * @param emitted the folder for PTX, if that is wanted
 */
record Plan(
    List<Entry> entries,
    List<Coverage> uses,
    List<Shape> shapes,
    boolean causal,
    @Nullable String emitted)
    implements Job {
  @Override
  public List<String> labels() {
    return entries.stream().map(Entry::label).toList();
  }

  @Override
  public void run(int index, CudaDevice device, long seed, Progress progress) {
    Entry entry = entries.get(index);
    Checker checker = new Checker(device, seed, progress::doing);
    Map<Integer, Candidate> bySize = new HashMap<>();
    Function<Integer, Candidate> prepare = size -> new Candidate(device, entry, size);
    // If it takes none of the head sizes, its own message says why.
    boolean takesAny = uses.stream().anyMatch(use -> entry.variant().takes(use.headSize()));
    for (Coverage use : uses) {
      if (!takesAny || entry.variant().takes(use.headSize())) {
        progress.doing("compiling for heads of " + use.headSize());
        checker.cover(bySize.computeIfAbsent(use.headSize(), prepare), use);
      }
    }
    var stopwatch = new Stopwatch(device, seed, emitted == null ? null : Path.of(emitted));
    List<Runnable> timings = new ArrayList<>();
    for (Shape shape : entry.taken(shapes)) {
      Candidate candidate = bySize.computeIfAbsent(shape.headSize(), prepare);
      double error = checker.checkShape(candidate, shape, causal);
      timings.add(
          () -> {
            progress.doing("timing " + shape);
            try {
              progress.found(stopwatch.time(candidate, shape, causal, error));
            } catch (DeviceException tooLarge) {
              progress.log(
                  entry.label() + " is not timed at " + shape + ": " + tooLarge.getMessage());
            }
          });
    }
    timings.forEach(Runnable::run);
  }
}
