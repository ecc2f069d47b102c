package trellis.bench.attention;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Rig;
import trellis.bench.kernels.AttentionWorkloads;
import trellis.bench.kernels.Ceilings;
import trellis.kernels.DataType;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.nmt.shape.ModelShape;
import trellis.text.Disk;
import trellis.text.InputException;

/** Checks variants of attention and times those that pass, in a process of their own. */
public record Lab(Rig rig) {
  /** Writes one of the examples to a new file. */
  public static void writeExample(String example, Path file) {
    String code =
        AttentionVariant.named(example)
            .map(AttentionVariant::code)
            .orElseThrow(
                () ->
                    new InputException(
                        "there is no example '"
                            + example
                            + "': use "
                            + String.join(", ", AttentionVariant.EXAMPLES)
                            + ", "
                            + String.join(", ", AttentionVariant.DATA_EXAMPLES)));
    try {
      Files.writeString(file, code, StandardOpenOption.CREATE_NEW);
    } catch (FileAlreadyExistsException e) {
      throw new InputException(file + " exists already, and is left as it is");
    } catch (IOException e) {
      throw Disk.failure(file, e);
    }
  }

  /** The built-in kernels that can run on the device, at any of some shapes. */
  public List<Task> ladder(List<Shape> shapes) {
    Stream<Task> rungs =
        AttentionVariant.ladderOn((CudaDevice) rig.device()).stream()
            .map(name -> new Task(new Entry(new AttentionVariant(name, null), Map.of()), shapes));
    // The rungs share one step.
    var step =
        new Task(
            new Entry(AttentionVariant.STANDARD, Map.of()),
            shapes.stream().filter(shape -> shape.features().decodes()).toList());
    return Stream.concat(rungs, Stream.of(step)).filter(task -> !task.taken().isEmpty()).toList();
  }

  /** Those of the peer; on the simulator, a few small ones with the same head sizes. */
  public List<Shape> defaultShapes() {
    return rig.isSimulated()
        ? List.of(new Shape(20, 16, 2, 32), new Shape(2, 24, 1, 128), new Shape(2, 64, 1, 64))
        : AttentionWorkloads.SHAPES.stream().map(Shape::of).toList();
  }

  /** Times the peers at whatever the tasks compute, as far as they can compute it. */
  public List<Result> time(Peers peers, List<Task> tasks, boolean tuned) {
    if (rig.isSimulated() || rig.device().precision() != DataType.BF16) {
      throw new InputException("--peers needs a real GPU, and bf16");
    }
    String name = rig.choice().name();
    int ordinal = name.startsWith("cuda:") ? Integer.parseInt(name.substring(5)) : 0;
    return peers.commands(tasks, tuned, ordinal).stream()
        .flatMap(command -> peers.run(command, rig.log()).stream())
        .toList();
  }

  /**
   * Checks and times the tasks, and ranks them together with results from elsewhere.
   *
   * @param emitted a folder for the PTX of each kernel that is timed
   */
  public Findings run(List<Task> tasks, List<Result> merged, @Nullable Path emitted) {
    Ceilings ceilings = Ceilings.measure(rig.device());
    Map<Entry, Task> byEntry = new LinkedHashMap<>();
    tasks.forEach(task -> byEntry.putIfAbsent(task.entry(), task));
    var plan =
        new Plan(List.copyOf(byEntry.values()), null, emitted == null ? null : emitted.toString());
    Rig.Outcome<Result> outcome = rig.run(plan, Result.class);
    return new Findings(
        rig.device().name(),
        rig.isSimulated(),
        ceilings,
        Stream.concat(outcome.results().stream(), merged.stream()).toList(),
        outcome.failures());
  }

  /**
   * Checks some entries at the lengths and with the masks that a command will use.
   *
   * @throws InputException if any fails
   */
  public void require(List<Entry> entries, Coverage use) {
    // Validation and search may reach far past the longest sentence of training.
    int longest = use.training() && !rig.isSimulated() ? ModelShape.OWN_POSITIONS : 0;
    List<Task> tasks = entries.stream().map(entry -> new Task(entry, List.of())).toList();
    var plan = new Plan(tasks, use.upTo(Math.max(longest, use.longest())), null);
    Set<String> rejected = rig.run(plan, Result.class).failures().keySet();
    if (!rejected.isEmpty()) {
      throw new InputException("rejected, so nothing was run: " + String.join(", ", rejected));
    }
  }
}
