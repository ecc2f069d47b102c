package trellis.nmt.training;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.nmt.checkpoint.Stored;
import trellis.runs.Metric;
import trellis.runs.RunFolder;

/**
 * What one model's training keeps in a run folder: weights at validations, and the state to resume
 * from. A thread of its own does the writing, so that the device never waits for the disk.
 */
public final class Checkpoints implements AutoCloseable {
  /** Training waits once the unwritten tensors are this large. */
  private static final long MAX_QUEUED_BYTES = Runtime.getRuntime().maxMemory() / 8;

  private record Write(CompletableFuture<Void> done, long bytes) {}

  private final RunFolder run;
  private final String phase;
  private final ExecutorService writer = Executors.newSingleThreadExecutor();
  private final Deque<Write> queued = new ArrayDeque<>();
  private CompletableFuture<Void> last = CompletableFuture.completedFuture(null);
  private TrainingState saved;

  Checkpoints(RunFolder run, String phase, int examples) {
    this.run = run;
    this.phase = phase;
    saved = stateOf(run, phase, examples);
  }

  /** How many updates each of a run's models has to resume from, if any. */
  public static Map<String, Integer> updatesOf(RunFolder run) {
    Map<String, Integer> updates = new TreeMap<>();
    run.names().stream()
        .filter(Stored::isTrained)
        .map(name -> name.replaceFirst("(\\.safetensors|/state\\.json)$", ""))
        .forEach(phase -> updates.put(phase, stateOf(run, phase, 0).update()));
    return updates;
  }

  /** A model that came without its training state goes on from its weights and its last metric. */
  private static TrainingState stateOf(RunFolder run, String phase, int examples) {
    if (run.has(stateName(phase))) {
      return run.readJson(stateName(phase), TrainingState.class);
    }
    long end =
        run.has(Stored.finishedAt(phase))
            ? run.readJson(Stored.finishedAt(phase), Long.class)
            : Long.MAX_VALUE;
    List<Metric> history =
        run.metrics().stream()
            .filter(line -> line.phase().equals(phase) && line.update() <= end)
            .toList();
    if (history.isEmpty() || !run.has(Stored.weights(phase))) {
      return TrainingState.START;
    }
    Metric last = history.getLast();
    return TrainingState.START
        .after(
            Math.toIntExact(last.update()), Math.round(last.number("epoch").orElse(0) * examples))
        .validated(
            history.stream()
                .flatMapToDouble(line -> line.number("valid_loss").stream())
                .min()
                .orElse(0));
  }

  boolean hasOptimizerState() {
    return run.has(stateName(phase));
  }

  /** The state to resume from. */
  TrainingState saved() {
    return saved;
  }

  /** The weights and moments that go with the saved state. */
  Map<String, HostTensor> savedTensors() {
    return run.read(tensorsName(), Safetensors::read);
  }

  void save(TrainingState state, Map<String, HostTensor> tensors) {
    saved = state;
    later(
        tensors,
        () ->
            run.writeAll(
                files -> {
                  Safetensors.write(files.file(tensorsName()), tensors);
                  files.json(stateName(phase), state);
                }));
    discardUnwanted(state);
  }

  /** Keeps the weights of the state's update. */
  void keep(TrainingState state, Map<String, HostTensor> weights) {
    later(
        weights, () -> run.write(nameOf(state.update()), file -> Safetensors.write(file, weights)));
    discardUnwanted(state);
  }

  void record(int update, Object metrics) {
    later(Map.of(), () -> run.appendMetric(phase, update, metrics));
  }

  /** The mean of some kept weights. */
  Map<String, HostTensor> mean(List<Integer> updates) {
    await(0);
    Map<String, HostTensor> sum =
        new LinkedHashMap<>(run.read(nameOf(updates.getFirst()), Safetensors::read));
    for (int update : updates.subList(1, updates.size())) {
      run.read(nameOf(update), Safetensors::read)
          .forEach(
              (name, tensor) -> {
                float[] total = Objects.requireNonNull(sum.get(name)).values();
                for (int i = 0; i < total.length; i++) {
                  total[i] += tensor.values()[i];
                }
              });
    }
    for (HostTensor tensor : sum.values()) {
      for (int i = 0; i < tensor.values().length; i++) {
        tensor.values()[i] /= updates.size();
      }
    }
    return sum;
  }

  // A resumed run goes back to the saved state, so its checkpoints stay too.
  private void discardUnwanted(TrainingState present) {
    Set<Integer> updates = new HashSet<>(present.checkpoints());
    updates.addAll(saved.checkpoints());
    Set<String> wanted = updates.stream().map(this::nameOf).collect(Collectors.toSet());
    later(
        Map.of(),
        () ->
            run.names().stream()
                .filter(name -> name.startsWith(phase + "/checkpoint-") && !wanted.contains(name))
                .forEach(run::delete));
  }

  // Chained, so that nothing is saved or deleted after a write has failed.
  private void later(Map<String, HostTensor> held, Runnable write) {
    await(MAX_QUEUED_BYTES);
    last = last.thenRunAsync(write, writer);
    queued.add(
        new Write(last, held.values().stream().mapToLong(t -> 4L * t.values().length).sum()));
  }

  private void await(long allowedBytes) {
    while (!queued.isEmpty()
        && (queued.element().done().isDone()
            || queued.stream().mapToLong(Write::bytes).sum() >= allowedBytes)) {
      try {
        queued.remove().done().join();
      } catch (CompletionException e) {
        queued.clear();
        throw e.getCause() instanceof RuntimeException cause ? cause : e;
      }
    }
  }

  private String nameOf(int update) {
    return Stored.checkpoint(phase, update);
  }

  private static String stateName(String phase) {
    return phase + "/state.json";
  }

  private String tensorsName() {
    return phase + "/state.safetensors";
  }

  @Override
  public void close() {
    try (writer) {
      await(0);
    }
  }
}
