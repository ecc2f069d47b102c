package trellis.bench.attention;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Supervisor;
import trellis.bench.kernels.AttentionWorkloads;
import trellis.bench.kernels.Ceilings;
import trellis.bench.kernels.Scale;
import trellis.engine.DeviceChoice;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.ModelShape;
import trellis.text.Disk;
import trellis.text.InputException;

/**
 * Checks variants of attention and times those that pass, in a process of their own.
 *
 * @param device the chosen one, open
 * @param patience how long one step of a variant, such as checking a shape, may take
 */
public record Lab(DeviceChoice choice, Device device, Duration patience, PrintWriter log) {
  public static final Duration DEFAULT_PATIENCE = Duration.ofSeconds(30);

  public Lab {
    if (Scale.of(device) == Scale.CPU) {
      throw new DeviceException("variants of attention are CUDA code, which the CPU cannot run");
    }
  }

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
                            + String.join(", ", AttentionVariant.EXAMPLES)));
    try {
      Files.writeString(file, code, StandardOpenOption.CREATE_NEW);
    } catch (FileAlreadyExistsException e) {
      throw new InputException(file + " exists already, and is left as it is");
    } catch (IOException e) {
      throw Disk.failure(file, e);
    }
  }

  /** The built-in kernels that can run on the device, at any of some shapes. */
  public List<Entry> ladder(List<Shape> shapes) {
    return AttentionVariant.ladderOn((CudaDevice) device).stream()
        .map(name -> new Entry(new AttentionVariant(name, null), Map.of()))
        .filter(entry -> !entry.taken(shapes).isEmpty())
        .toList();
  }

  /** Those of the peer; on the simulator, a few small ones with the same head sizes. */
  public List<Shape> defaultShapes() {
    return isSimulated()
        ? List.of(new Shape(20, 16, 2, 32), new Shape(2, 24, 1, 128), new Shape(2, 64, 1, 64))
        : AttentionWorkloads.SHAPES.stream().map(Shape::of).toList();
  }

  private boolean isSimulated() {
    return Scale.of(device) == Scale.SIMULATOR;
  }

  /** Times the peers at whatever the entries compute, as far as they can compute it. */
  public List<Result> time(Peers peers, List<Entry> entries, List<Shape> shapes, boolean causal) {
    if (isSimulated() || device.precision() != DataType.BF16) {
      throw new InputException("--peers needs a real GPU, and bf16");
    }
    int ordinal =
        choice.name().startsWith("cuda:") ? Integer.parseInt(choice.name().substring(5)) : 0;
    return peers.run(peers.command(entries, shapes, causal, ordinal), log);
  }

  /**
   * Checks and times the entries, and ranks them together with results from elsewhere.
   *
   * @param emitted a folder for the PTX of each kernel that is timed
   */
  public Findings run(
      List<Entry> entries,
      List<Shape> shapes,
      boolean causal,
      List<Result> merged,
      @Nullable Path emitted) {
    List<Entry> distinct = entries.stream().distinct().toList();
    if (distinct.stream().map(Entry::label).distinct().count() < distinct.size()) {
      throw new InputException("two kernels' files have the same name, so their results would too");
    }
    if (isSimulated()) {
      log.println("This is the simulator: the checks count, but the times are meaningless.");
      log.flush();
    }
    Ceilings ceilings = Ceilings.measure(device);
    var plan =
        new Plan(
            choice,
            distinct,
            shapes.stream().distinct().toList(),
            causal,
            emitted == null ? null : emitted.toString());
    var run = new Supervisor<>(plan, Result.class, patience, log);
    return new Findings(
        device.name(),
        isSimulated(),
        ceilings,
        Stream.concat(run.results().stream(), merged.stream()).toList(),
        run.failures());
  }

  /**
   * Checks a variant for a model's heads, on a large batch and at the longest length that it will
   * meet.
   *
   * @throws InputException if it fails
   */
  public void require(AttentionVariant variant, ModelShape model, int maxLength) {
    AttentionShape attention = model.decoder().attention();
    int size = attention.headSize();
    int keyHeads = attention.kvHeads();
    int longest = isSimulated() ? Math.min(maxLength, 130) : maxLength + 1;
    List<Shape> shapes =
        List.of(
            new Shape(isSimulated() ? 16 : 512, 24, attention.heads(), size, keyHeads, 12),
            new Shape(1, longest, attention.heads() / keyHeads, size, 1, longest));
    var plan = new Plan(choice, List.of(new Entry(variant, Map.of())), shapes, false, null);
    if (!new Supervisor<>(plan, Result.class, patience, log).failures().isEmpty()) {
      throw new InputException(variant.name() + " failed its check, so nothing was trained");
    }
  }
}
