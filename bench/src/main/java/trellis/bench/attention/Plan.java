package trellis.bench.attention;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.CheckJob;
import trellis.bench.checks.Rejection;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.CudaDevice;

/**
 * Checks each task's entry at every shape, and only then times it.
 *
 * @param use what to check the entries for, in place of whatever their shapes need
 * @param emitted the folder for PTX, if that is wanted
 */
record Plan(List<Task> tasks, @Nullable Coverage use, @Nullable String emitted)
    implements CheckJob {
  @Override
  public List<String> labels() {
    return tasks.stream().map(task -> task.entry().label()).toList();
  }

  @Override
  public void run(int index, CudaDevice device, long seed, Progress progress) {
    Task task = tasks.get(index);
    Entry entry = task.entry();
    if (use == null && task.taken().isEmpty()) {
      throw new Rejection(entry.whyNot(task.shapes().getFirst()).orElseThrow());
    }
    Checker checker = new Checker(device, seed, progress::doing);
    Map<Integer, Contender> bySize = new HashMap<>();
    Function<Integer, Contender> prepare =
        size -> new Contender(device, entry, size, use == null ? 0 : use.scale());
    for (Coverage each : use == null ? Coverage.ofShapes(task.taken()) : List.of(use)) {
      progress.doing("compiling for heads of " + each.heads().size());
      Contender contender = bySize.computeIfAbsent(each.heads().size(), prepare);
      if (use != null && contender.readsData()) {
        throw new Rejection("its hooks read tokens' data, which this model does not have");
      }
      checker.cover(contender, each);
    }
    var stopwatch = new Stopwatch(device, seed, emitted == null ? null : Path.of(emitted));
    List<Runnable> timings = new ArrayList<>();
    for (Shape shape : task.taken()) {
      Contender contender = bySize.computeIfAbsent(shape.heads().size(), prepare);
      double error = checker.checkShape(contender, shape);
      timings.add(
          () -> {
            progress.doing("timing " + shape);
            try {
              progress.found(stopwatch.time(contender, shape, error));
            } catch (DeviceException tooLarge) {
              progress.log(
                  entry.label() + " is not timed at " + shape + ": " + tooLarge.getMessage());
            }
          });
    }
    timings.forEach(Runnable::run);
  }
}
