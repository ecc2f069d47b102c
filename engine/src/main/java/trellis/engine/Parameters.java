package trellis.engine;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.Collectors;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/** A model's parameters. Declare them all, then {@link #initialize} or {@link #load} them. */
public final class Parameters implements AutoCloseable {
  private final Device device;
  private final List<ParameterGroup> groups = new ArrayList<>();
  private final Set<String> names = new HashSet<>();
  private boolean loaded;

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
  public void load(Map<String, HostTensor> tensors) {
    write(tensors, "", Parameter::master);
    groups.forEach(ParameterGroup::refreshWorkingCopy);
    loaded = true;
  }

  boolean isLoaded() {
    return loaded;
  }

  /** Copies the F32 values to the host. */
  public Map<String, HostTensor> snapshot() {
    return read("", Parameter::master);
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

  void write(Map<String, HostTensor> tensors, String prefix, Function<Parameter, Matrix> place) {
    List<Runnable> writes = new ArrayList<>(); // A refusal must leave every parameter as it was.
    for (Parameter p : all()) {
      HostTensor tensor = tensors.get(prefix + p.name());
      if (tensor == null || tensor.rows() != p.rows() || tensor.columns() != p.columns()) {
        throw new IllegalArgumentException(
            "there is no tensor "
                + prefix
                + p.name()
                + " of ["
                + p.rows()
                + ", "
                + p.columns()
                + "]");
      }
      writes.add(() -> device.write(place.apply(p), tensor.values()));
    }
    writes.forEach(Runnable::run);
  }

  @Override
  public void close() {
    groups.forEach(ParameterGroup::close);
  }
}
