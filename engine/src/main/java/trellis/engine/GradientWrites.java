package trellis.engine;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.GradientBatch;

/**
 * Knows which parameters' gradients a tape has written: the first write replaces, and others add.
 */
final class GradientWrites {
  private final Device device;
  private final boolean accumulating;
  private final Set<Parameter> written = new HashSet<>();
  private final Set<ParameterGroup> reached = new LinkedHashSet<>();
  private Consumer<List<Parameter>> observer = _ -> {};

  /** If {@code accumulating}, even the first write adds. */
  GradientWrites(Device device, boolean accumulating) {
    this.device = device;
    this.accumulating = accumulating;
  }

  void observe(Consumer<List<Parameter>> newObserver) {
    observer = newObserver;
  }

  void write(List<Parameter> parameters, Tape.ParameterWriter writer) {
    writer.write(prepare(parameters));
    observer.accept(parameters);
  }

  void write(List<GradientQueue.Entry> entries) {
    List<GradientBatch.Member> ops = new ArrayList<>();
    entries.forEach(entry -> ops.add(entry.op().of(prepare(entry.parameters()))));
    device.run(ops.size() == 1 ? ops.getFirst() : new GradientBatch(ops));
    entries.forEach(entry -> observer.accept(entry.parameters()));
  }

  /** Returns whether the write must add to the gradients. */
  private boolean prepare(List<Parameter> parameters) {
    boolean accumulate = accumulating || parameters.stream().anyMatch(written::contains);
    for (Parameter parameter : parameters) {
      reached.add(parameter.group());
      if (written.add(parameter) && accumulate && !accumulating) {
        device.run(new Elementwise.Zero(parameter.gradient()));
      }
    }
    return accumulate;
  }

  /** Clears the gradients that nothing wrote, in the groups that something reached. */
  void finish() {
    for (ParameterGroup group : accumulating ? Set.<ParameterGroup>of() : reached) {
      group.parameters().stream()
          .filter(written::add)
          .forEach(unused -> device.run(new Elementwise.Zero(unused.gradient())));
    }
  }
}
