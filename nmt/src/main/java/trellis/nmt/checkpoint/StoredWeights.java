package trellis.nmt.checkpoint;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.kernels.TensorSource;
import trellis.runs.RunException;
import trellis.runs.RunFolder;

/**
 * The weights of one of a folder's models: the finished ones or, while it is in training, the
 * checkpoint with the least validation loss so far. A finished model that is trained further stays
 * until a later checkpoint is the best.
 *
 * @param phase {@code model}, {@code predictor}, and so on
 */
public record StoredWeights(RunFolder folder, String phase) implements Weights {
  /** The name of the file that holds them now, if any does. */
  public Optional<String> name() {
    List<String> stored = folder.names();
    boolean finished = stored.contains(Stored.weights(phase));
    if (finished && !stored.contains(Stored.finishedAt(phase))) {
      return Optional.of(Stored.weights(phase));
    }
    long since = finished ? folder.readJson(Stored.finishedAt(phase), Long.class) : 0;
    return folder.metrics().stream()
        .filter(
            line -> line.phase().equals(phase) && line.number("skipped").orElse(0) < line.update())
        .filter(line -> stored.contains(Stored.checkpoint(phase, line.update())))
        .min(Comparator.comparingDouble(line -> line.number("valid_loss").orElse(Double.NaN)))
        .filter(best -> best.update() > since)
        .map(best -> Stored.checkpoint(phase, best.update()))
        .or(() -> finished ? Optional.of(Stored.weights(phase)) : Optional.empty());
  }

  @Override
  public boolean areFinished() {
    return name().equals(Optional.of(Stored.weights(phase)));
  }

  @Override
  public void use(Consumer<Map<String, ? extends TensorSource>> work) {
    try (Safetensors.Mapped mapped = read(Safetensors::open)) {
      work.accept(mapped.tensors());
    }
  }

  @Override
  public String checksum() {
    return folder.checksum(requireName());
  }

  public Map<String, HostTensor> tensors() {
    return read(Safetensors::read);
  }

  /** Reads their file. If a live run discards it meanwhile, reads the one that took its place. */
  public <T> T read(RunFolder.FileReader<T> reader) {
    while (true) {
      String name = requireName();
      try {
        return folder.read(name, reader);
      } catch (RunException e) {
        if (folder.has(name)) {
          throw e;
        }
      }
    }
  }

  /** As {@link #name}, but refuses a run that has none. */
  public String requireName() {
    return name()
        .orElseThrow(
            () ->
                new RunException(
                    folder.path()
                        + " has no finished model yet, and no checkpoint; the command that started"
                        + " it resumes it"));
  }

  @Override
  public String toString() {
    return folder.path().resolve(name().orElse(phase)).toString();
  }
}
