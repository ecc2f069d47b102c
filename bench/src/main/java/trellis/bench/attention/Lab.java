package trellis.bench.attention;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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
    return AttentionVariant.ladderOn((CudaDevice) rig.device()).stream()
        .map(name -> new Entry(new AttentionVariant(name, null), Map.of()))
        .filter(entry -> !entry.taken(shapes).isEmpty())
        .toList();
  }

  /** Those of the peer; on the simulator, a few small ones with the same head sizes. */
  public List<Shape> defaultShapes() {
    return rig.isSimulated()
        ? List.of(new Shape(20, 16, 2, 32), new Shape(2, 24, 1, 128), new Shape(2, 64, 1, 64))
        : AttentionWorkloads.SHAPES.stream().map(Shape::of).toList();
  }

  /** Times the peers at whatever the entries compute, as far as they can compute it. */
  public List<Result> time(Peers peers, List<Entry> entries, List<Shape> shapes, boolean causal) {
    if (rig.isSimulated() || rig.device().precision() != DataType.BF16) {
      throw new InputException("--peers needs a real GPU, and bf16");
    }
    String name = rig.choice().name();
    int ordinal = name.startsWith("cuda:") ? Integer.parseInt(name.substring(5)) : 0;
    return peers.run(peers.command(entries, shapes, causal, ordinal), rig.log());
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
    Ceilings ceilings = Ceilings.measure(rig.device());
    var plan =
        new Plan(
            entries.stream().distinct().toList(),
            usesOf(shapes),
            shapes.stream().distinct().toList(),
            causal,
            emitted == null ? null : emitted.toString());
    Rig.Outcome<Result> outcome = rig.run(plan, Result.class);
    return new Findings(
        rig.device().name(),
        rig.isSimulated(),
        ceilings,
        Stream.concat(outcome.results().stream(), merged.stream()).toList(),
        outcome.failures());
  }

  /** Every mode, for each kind of head among some shapes, up to that kind's longest length. */
  private static List<Coverage> usesOf(List<Shape> shapes) {
    Map<List<Integer>, Coverage> byKind = new LinkedHashMap<>();
    for (Shape shape : shapes) {
      var use = Coverage.all(shape.heads(), shape.keyHeads(), shape.headSize(), shape.length());
      byKind.merge(
          List.of(use.headSize(), use.headsPerKey()),
          use,
          (one, other) -> one.longest() >= other.longest() ? one : other);
    }
    return List.copyOf(byKind.values());
  }

  /**
   * Checks a variant at the lengths and with the masks that a command will use.
   *
   * @throws InputException if it fails
   */
  public void require(AttentionVariant variant, Coverage use) {
    // Validation and search may reach far past the longest sentence of training.
    int longest = use.training() && !rig.isSimulated() ? ModelShape.OWN_POSITIONS : 0;
    List<Coverage> uses = List.of(use.upTo(Math.max(longest, use.longest())));
    var plan = new Plan(List.of(new Entry(variant, Map.of())), uses, List.of(), false, null);
    if (!rig.run(plan, Result.class).failures().isEmpty()) {
      throw new InputException(variant.name() + " failed its check, so it was not used");
    }
  }
}
