package trellis.nmt.checkpoint;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.runs.Metric;
import trellis.runs.RunException;
import trellis.runs.RunFolder;

/**
 * The weights of one of a folder's models: the finished ones, or until there are any, the
 * checkpoint with the least validation loss so far.
 *
 * @param phase {@code model}, {@code predictor}, and so on
 */
public record StoredWeights(RunFolder folder, String phase) {
  /** The name of the file that holds them now, if any does. */
  public Optional<String> name() {
    List<String> stored = folder.names();
    if (stored.contains(Stored.weights(phase))) {
      return Optional.of(Stored.weights(phase));
    }
    return folder.metrics().stream()
        .filter(
            line -> line.phase().equals(phase) && line.number("skipped").orElse(0) < line.update())
        .sorted(
            Comparator.comparingDouble(
                (Metric line) -> line.number("valid_loss").orElse(Double.NaN)))
        .map(line -> Stored.checkpoint(phase, line.update()))
        .filter(stored::contains)
        .findFirst();
  }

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
