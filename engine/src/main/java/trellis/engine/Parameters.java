package trellis.engine;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.Collectors;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/** A model's parameters. Declare them all, then {@link #initialize} or {@link #load} them. */
public final class Parameters implements AutoCloseable {
  /** Values reach the device this many at a time, so a stored model is never in the heap. */
  private static final int CHUNK = 1 << 18;

  private final Device device;
  private final List<ParameterGroup> groups = new ArrayList<>();
  private final Set<String> names = new HashSet<>();

  public Parameters(Device device) {
    this.device = device;
  }

  public Device device() {
    return device;
  }

  /** Adds a group. */
  public ParameterGroup newGroup(String name) {
    groups.add(new ParameterGroup(device, name, names));
    return groups.getLast();
  }

  public List<ParameterGroup> groups() {
    return List.copyOf(groups);
  }

  public List<Parameter> all() {
    return groups.stream().flatMap(group -> group.parameters().stream()).toList();
  }

  /** The number of values. */
  public long count() {
    return all().stream().mapToLong(p -> (long) p.rows() * p.columns()).sum();
  }

  /** Draws first values. Each parameter's depend only on the seed and on its name. */
  public void initialize(long seed) {
    load(all().parallelStream().collect(Collectors.toMap(Parameter::name, p -> draw(p, seed))));
  }

  private static HostTensor draw(Parameter parameter, long seed) {
    float[] values = new float[parameter.rows() * parameter.columns()];
    long stream = new SplittableRandom(seed).nextLong() ^ parameter.name().hashCode();
    parameter.initializer().fill(values, new SplittableRandom(stream).split());
    return new HostTensor(parameter.rows(), parameter.columns(), values);
  }

  /** Sets every parameter from the tensor of its name. Other tensors are passed over. */
  public void load(Map<String, ? extends TensorSource> tensors) {
    write(tensors, "", p -> p.group().bestOf(p));
    groups.forEach(ParameterGroup::finishLoading);
  }

  /**
   * Like {@link #load}, for a model that only predicts: the device holds each matrix once, in its
   * working type. It must be the parameters' first use.
   */
  public void loadForInference(Map<String, ? extends TensorSource> tensors) {
    requireEach(tensors, "");
    groups.forEach(ParameterGroup::keepForInference);
    load(tensors);
  }

  /**
   * Runs work whose results are not wanted, such as to see whether it fits in memory. Parameters
   * that have no values yet are zeros to it.
   */
  public void dryRun(Runnable work) {
    groups.forEach(group -> group.setDryRun(true));
    try {
      work.run();
    } finally {
      groups.forEach(group -> group.setDryRun(false));
    }
  }

  /** Copies the values to the host. */
  public Map<String, HostTensor> snapshot() {
    groups.forEach(ParameterGroup::requireValues);
    return read("", p -> p.group().bestOf(p));
  }

  /** Copies the gradients to the host. */
  public Map<String, HostTensor> gradients() {
    return read("", Parameter::gradient);
  }

  /** Makes room for gradients, which a model that only predicts does without. */
  public void allocateGradients() {
    groups.forEach(ParameterGroup::allocateGradients);
  }

  Map<String, HostTensor> read(String prefix, Function<Parameter, Matrix> place) {
    Map<String, HostTensor> tensors = new LinkedHashMap<>();
    for (Parameter p : all()) {
      tensors.put(
          prefix + p.name(),
          new HostTensor(p.rows(), p.columns(), device.readFloats(place.apply(p))));
    }
    return tensors;
  }

  void write(
      Map<String, ? extends TensorSource> tensors,
      String prefix,
      Function<Parameter, Matrix> place) {
    requireEach(tensors, prefix); // A refusal must leave every parameter as it was.
    float[] chunk = new float[Math.clamp(count(), 1, CHUNK)];
    for (Parameter p : all()) {
      TensorSource tensor = Objects.requireNonNull(tensors.get(prefix + p.name()));
      Matrix flat = place.apply(p).reshape(1, p.rows() * p.columns());
      for (int first = 0, count; first < flat.columns(); first += count) {
        count = Math.min(chunk.length, flat.columns() - first);
        tensor.read(first, count, chunk);
        device.write(flat.columns(first, count), chunk);
      }
    }
  }

  private void requireEach(Map<String, ? extends TensorSource> tensors, String prefix) {
    for (Parameter p : all()) {
      TensorSource tensor = tensors.get(prefix + p.name());
      if (tensor == null || tensor.rows() != p.rows() || tensor.columns() != p.columns()) {
        throw new IllegalArgumentException(
            "there is no tensor %s%s of [%d, %d]"
                .formatted(prefix, p.name(), p.rows(), p.columns()));
      }
    }
  }

  @Override
  public void close() {
    groups.forEach(ParameterGroup::close);
  }
}
