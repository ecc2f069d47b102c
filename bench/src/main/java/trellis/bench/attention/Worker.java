package trellis.bench.attention;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.Writer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.math3.stat.StatUtils;
import org.jspecify.annotations.Nullable;
import trellis.bench.kernels.Rotation;
import trellis.engine.DeviceChoice;
import trellis.kernels.Attention;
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

  private static final int SAMPLES = 9;
  private static final long NANOS_A_SERIES = 200_000_000;

  /** What to do. Unless {@code timed}, entries are only checked. */
  record Plan(
      DeviceChoice device,
      List<Entry> entries,
      List<Shape> shapes,
      boolean causal,
      boolean timed) {}

  /** Exactly one field is set. */
  record Event(@Nullable String doing, @Nullable Result result, @Nullable Verdict verdict) {}

  /** Ends an entry. {@code failure} is empty if it passed. */
  record Verdict(String failure) {}

  private final JsonMapper json;
  private final PrintStream out = new PrintStream(System.out, true, UTF_8);
  private final Plan plan;
  private final CudaDevice device;
  private final Checker checker;

  private Worker(JsonMapper json, Plan plan, CudaDevice device) {
    this.json = json;
    this.plan = plan;
    this.device = device;
    checker = new Checker(device);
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
    Map<Integer, Attention> bySize = new HashMap<>();
    List<Runnable> timings = new ArrayList<>();
    for (Shape shape : plan.shapes()) {
      Attention attention =
          bySize.computeIfAbsent(
              shape.headSize(),
              size -> {
                doing("checking awkward lengths with heads of " + size);
                Attention prepared = entry.variant().on(device, size, entry.settings());
                int heads = entry.settings().getOrDefault("TEAMS", 2);
                checker.checkAwkward(entry, prepared, Math.max(2, heads), size);
                return prepared;
              });
      doing("checking " + shape);
      double error = checker.checkShape(entry, attention, shape, plan.causal());
      timings.add(() -> time(entry, attention, shape, error));
    }
    if (plan.timed()) {
      timings.forEach(Runnable::run);
    }
  }

  private void time(Entry entry, Attention attention, Shape shape, double error) {
    doing("timing " + shape);
    try (Rotation rotation =
        new Rotation(device, supply -> shape.batch(plan.causal()).calls(attention, supply))) {
      Double forward = median(rotation, false);
      Double both = entry.hasBackward() ? Double.valueOf(median(rotation, true)) : null;
      send(
          new Event(
              null,
              Result.measured(entry.label(), shape, plan.causal(), device, forward, both, error),
              null));
    } catch (DeviceException tooLarge) {
      out.println(entry.label() + " is not timed at " + shape + ": " + tooLarge.getMessage());
    }
  }

  private double median(Rotation rotation, boolean both) {
    Rotation.Series series = rotation.series(Rotation.Cache.COLD_INPUTS, both);
    series.run();
    double[] times = new double[SAMPLES];
    int count = 0;
    for (long start = System.nanoTime();
        count < SAMPLES && (count == 0 || System.nanoTime() - start < NANOS_A_SERIES);
        count++) {
      times[count] = series.microseconds(false);
    }
    return StatUtils.percentile(times, 0, count, 50);
  }

  private void doing(String what) {
    send(new Event(what, null, null));
  }

  private void send(Event event) {
    out.println(MARK + json.valueToTree(event));
  }
}
