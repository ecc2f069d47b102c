package trellis.bench.attention;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.Writer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;
import trellis.engine.DeviceChoice;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.KernelCompiler;

/**
 * The process in which variants run. A fault on a GPU ruins its whole context, and only the end of
 * a process stops an endless kernel. It reads a {@link Plan}, and prints {@link Event}s.
 */
final class Worker {
  /** Tells events from whatever a kernel prints. */
  static final String MARK = "\u001Etrellis:";

  /** What to do. Unless {@code timed}, entries are only checked. PTX goes to {@code emitted}. */
  record Plan(
      DeviceChoice device,
      List<Entry> entries,
      List<Shape> shapes,
      boolean causal,
      boolean timed,
      @Nullable String emitted) {
    Plan with(List<Entry> others) {
      return new Plan(device, others, shapes, causal, timed, emitted);
    }
  }

  /** Exactly one field is set. */
  record Event(@Nullable String doing, @Nullable Result result, @Nullable Verdict verdict) {}

  /** Ends an entry. {@code failure} is empty if it passed. */
  record Verdict(String failure) {}

  private final JsonMapper json;
  private final PrintStream out = new PrintStream(System.out, true, UTF_8);
  private final Plan plan;
  private final CudaDevice device;
  private final Checker checker;
  private final Stopwatch stopwatch;

  private Worker(JsonMapper json, Plan plan, CudaDevice device) {
    this.json = json;
    this.plan = plan;
    this.device = device;
    // Inputs are fresh in every process, so that no kernel can be fitted to them.
    SplittableRandom random = new SplittableRandom();
    checker = new Checker(device, random);
    Path emitted = plan.emitted() == null ? null : Path.of(plan.emitted());
    stopwatch = new Stopwatch(device, checker, random, emitted);
  }

  public static void main(String[] args) throws IOException {
    JsonMapper json = new JsonMapper();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    Plan plan = json.readValue(in.readLine(), Plan.class);
    Thread.ofPlatform().daemon().start(() -> endWithParent(in));
    try (CudaDevice device = (CudaDevice) plan.device().open()) {
      Worker worker = new Worker(json, plan, device);
      for (Entry entry : plan.entries()) {
        if (!worker.passes(entry)) {
          break; // Whatever it has damaged must not count against the next one.
        }
      }
    }
  }

  private static void endWithParent(BufferedReader in) {
    try {
      in.transferTo(Writer.nullWriter());
    } catch (IOException closed) {
      // That too means that the parent has gone.
    }
    Runtime.getRuntime().halt(1);
  }

  private boolean passes(Entry entry) {
    String failure = "";
    try {
      run(entry);
    } catch (KernelCompiler.Failure e) {
      failure = "it does not compile:\n" + e.getMessage();
    } catch (Rejection | DeviceException | IllegalArgumentException e) {
      failure = String.valueOf(e.getMessage());
    } catch (RuntimeException e) {
      failure = "it crashed: " + e.getMessage();
    }
    send(new Event(null, null, new Verdict(failure)));
    return failure.isEmpty();
  }

  private void run(Entry entry) {
    Map<Integer, Candidate> bySize = new HashMap<>();
    Set<List<Integer>> headsSeen = new HashSet<>();
    List<Runnable> timings = new ArrayList<>();
    // If it takes none of the shapes, its own message says why.
    List<Shape> taken = entry.taken(plan.shapes());
    for (Shape shape : taken.isEmpty() ? plan.shapes() : taken) {
      doing("checking awkward lengths with heads of " + shape.headSize());
      Candidate candidate =
          bySize.computeIfAbsent(shape.headSize(), size -> new Candidate(device, entry, size));
      int headsPerKey = shape.heads() / shape.keyHeads();
      if (headsSeen.add(List.of(shape.headSize(), headsPerKey))) {
        int keyHeads = Math.max(2, entry.settings().getOrDefault("TEAMS", 2));
        checker.checkAwkward(candidate, keyHeads * headsPerKey, keyHeads);
      }
      doing("checking " + shape);
      Checker.Errors errors = checker.checkShape(candidate, shape, plan.causal());
      timings.add(() -> time(candidate, shape, errors));
    }
    if (plan.timed()) {
      timings.forEach(Runnable::run);
    }
  }

  private void time(Candidate candidate, Shape shape, Checker.Errors errors) {
    doing("timing " + shape);
    try {
      send(new Event(null, stopwatch.time(candidate, shape, plan.causal(), errors), null));
    } catch (DeviceException tooLarge) {
      out.println(
          candidate.entry.label() + " is not timed at " + shape + ": " + tooLarge.getMessage());
    }
  }

  private void doing(String what) {
    send(new Event(what, null, null));
  }

  private void send(Event event) {
    out.println(MARK + json.valueToTree(event));
  }
}
