package trellis.kernels.cuda.tuning;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.DiskCache;
import trellis.kernels.cuda.runtime.Launcher;
import trellis.kernels.cuda.runtime.Programs;

/**
 * Chooses among the candidates for an operation, once for each card and library. Before work is
 * captured, each candidate runs on random operands, any whose result differs from the reference's
 * is dropped, and the fastest of the rest is stored by name.
 *
 * <p>Candidates round differently, so a run that must resume exactly stores {@link #choices} and
 * later {@link #adopt}s them.
 */
public final class Tuning {
  /** A later candidate must win by more than the noise, so that repeated tunings tend to agree. */
  private static final double MARGIN = 0.98;

  /** After this long, a device takes each problem's first candidate that is right. */
  private static final long BUDGET_NANOSECONDS = TimeUnit.SECONDS.toNanos(8);

  /**
   * How one candidate did.
   *
   * @param microseconds NaN unless it was timed
   * @param fault why it was dropped, or empty
   */
  public record Outcome(
      String problem, String candidate, double microseconds, String fault, boolean chosen) {}

  private record Untuned<O>(Tunable<O> kind, O operands, List<Candidate<O>> candidates) {
    void rehearse() {
      for (Candidate<O> candidate : candidates) {
        try {
          candidate.launch().accept(operands);
        } catch (IllegalStateException refused) {
          // Its trial will say so.
        }
      }
    }
  }

  private final CudaContext device;
  private final Programs programs;
  private final String platform;
  private final DiskCache cache;
  private final Launcher launcher;
  private final Map<String, String> choices = new HashMap<>();
  private final Set<String> lookedUp = new HashSet<>();
  private final Map<String, List<? extends Candidate<?>>> candidates = new HashMap<>();
  private final Map<String, Untuned<?>> pending = new LinkedHashMap<>();
  private final List<Outcome> outcomes = new ArrayList<>();
  private boolean exhaustive;
  private long spentNanoseconds;

  private Tuning(CudaContext device) {
    this.device = device;
    programs = device.internals().programs();
    platform = device.card().name() + ", " + device.gemmName();
    cache = new DiskCache(DiskCache.defaultFolder());
    launcher = device.internals().launcher();
  }

  /** A device's tuner. */
  public static Tuning of(CudaContext device) {
    return device.shared(Tuning.class, Tuning::new);
  }

  /** The choices that this device has used or adopted. */
  public Map<String, String> choices() {
    return new TreeMap<>(choices);
  }

  /** Takes over earlier choices. Those made for another card or library have no effect. */
  public void adopt(Map<String, String> earlier) {
    choices.putAll(earlier);
  }

  /** From now on, tries every candidate of each new problem, whatever is cached or it takes. */
  public void sweep() {
    exhaustive = true;
  }

  /** Every candidate that this device has tried. */
  public List<Outcome> outcomes() {
    return outcomes.stream()
        .map(
            o ->
                new Outcome(
                    o.problem(),
                    o.candidate(),
                    o.microseconds(),
                    o.fault(),
                    o.candidate().equals(choices.get(key(o.problem())))))
        .toList();
  }

  /** Runs the chosen candidate or, until there is one, the first. */
  public <O> void run(Tunable<O> kind, O operands) {
    String problem = kind.problem(operands);
    @SuppressWarnings("unchecked") // A problem's name belongs to one kind.
    List<Candidate<O>> offered = (List<Candidate<O>>) candidates.get(problem);
    if (offered == null) {
      offered = kind.candidates(operands);
      candidates.put(problem, offered);
    }
    List<Candidate<O>> all = offered;
    Optional<Candidate<O>> chosen =
        choice(problem).flatMap(name -> all.stream().filter(c -> c.name().equals(name)).findAny());
    chosen.orElse(all.getFirst()).launch().accept(operands);
    // Noted last, so that the problems that a candidate is made of are tuned before it.
    if (chosen.isEmpty() && launcher.isRehearsing()) {
      pending.putIfAbsent(problem, new Untuned<>(kind, operands, all));
    }
  }

  private Optional<String> choice(String problem) {
    String key = key(problem);
    if (!choices.containsKey(key) && !exhaustive && lookedUp.add(key)) {
      cache.read(cacheKey(problem)).ifPresent(name -> choices.put(key, new String(name, UTF_8)));
    }
    return Optional.ofNullable(choices.get(key));
  }

  /** Tunes the problems that a rehearsal meets for the first time. */
  public void tuneFor(Runnable rehearsal) {
    try {
      rehearsal.run();
      List<Untuned<?>> met = List.copyOf(pending.values());
      if (!met.isEmpty()) {
        long start = System.nanoTime();
        programs.compileFor(() -> met.forEach(Untuned::rehearse));
        // However slow the compiler is, what it has made gets its trial.
        spentNanoseconds += Math.min(System.nanoTime() - start, BUDGET_NANOSECONDS / 2);
        met.forEach(this::tune);
      }
    } finally {
      pending.clear();
    }
  }

  private <O> void tune(Untuned<O> untuned) {
    Tunable<O> kind = untuned.kind();
    O operands = untuned.operands();
    List<Candidate<O>> all = untuned.candidates();
    String problem = kind.problem(operands);
    long start = System.nanoTime();
    try (Trial trial = new Trial(device, launcher)) {
      O standIns = kind.standIns(operands, trial);
      trial.expect(() -> kind.reference(standIns, all));
      String best = "";
      double bestTime = Double.POSITIVE_INFINITY;
      for (Candidate<O> candidate : all) {
        boolean hurried =
            !exhaustive && spentNanoseconds + System.nanoTime() - start > BUDGET_NANOSECONDS;
        if (hurried && !best.isEmpty()) {
          break;
        }
        Runnable work = () -> candidate.launch().accept(standIns);
        String fault = trial.faultOf(work, kind.tolerance(standIns));
        double time = fault.isEmpty() && all.size() > 1 ? trial.microseconds(work) : Double.NaN;
        if (!Double.isNaN(time) && (best.isEmpty() || time < MARGIN * bestTime)) {
          fault = trial.faultOfRepeats(kind.tolerance(standIns));
          fault = fault.isEmpty() ? trial.faultOfHaste(work, kind.tolerance(standIns)) : fault;
        }
        outcomes.add(new Outcome(problem, candidate.name(), time, fault, false));
        if (fault.isEmpty() && (best.isEmpty() || time < MARGIN * bestTime)) {
          best = candidate.name();
          bestTime = time;
        }
      }
      if (best.isEmpty() && kind.trustsFirst(operands)) {
        best = all.getFirst().name();
      } else if (best.isEmpty()) {
        throw new DeviceException(
            "%s gives no right result for %s: %s"
                .formatted(platform, problem, outcomes.getLast().fault()));
      }
      choices.put(key(problem), best);
      cache.write(cacheKey(problem), best.getBytes(UTF_8));
    } catch (DeviceException.OutOfMemory noRoomToTry) {
      // Not cached, so that a later run with more room tries again.
      choices.put(key(problem), all.getFirst().name());
    } finally {
      spentNanoseconds += System.nanoTime() - start;
    }
  }

  /** Another compiler makes other kernels, which have yet to be checked. */
  private String cacheKey(String problem) {
    return key(problem) + ", NVRTC " + device.compiler().version();
  }

  private String key(String problem) {
    return platform + ": " + problem;
  }
}
