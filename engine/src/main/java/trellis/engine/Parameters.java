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
import trellis.kernels.TensorSource;

/**
 * A model's parameters. Declare them all, {@link #freeze} any groups that are not to change, and
 * then {@link #initialize} or {@link #load} the others. Only those are listed, trained and saved.
 */
public final class Parameters implements AutoCloseable {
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

  /** The groups that are not frozen. */
  public List<ParameterGroup> groups() {
    return groups.stream().filter(group -> !group.isFrozen()).toList();
  }

  /** The parameters that are not frozen. */
  public List<Parameter> all() {
    return of(groups());
  }

  private static List<Parameter> of(List<ParameterGroup> some) {
    return some.stream().flatMap(group -> group.parameters().stream()).toList();
  }

  /** The number of values, frozen or not. */
  public long count() {
    return of(groups).stream().mapToLong(p -> (long) p.rows() * p.columns()).sum();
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
    write(tensors, "", p -> p.in(p.group().weights()));
    groups().forEach(ParameterGroup::finishLoading);
  }

  /** {@linkplain #freeze Freezes} every group, for a model that only predicts. */
  public void loadForInference(Map<String, ? extends TensorSource> tensors) {
    freeze(groups, tensors);
  }

  /**
   * Gives some groups values that never change, from the tensors of their names. The device holds
   * each matrix once, in its {@link Device#weightType}. It must be those groups' first use.
   */
  public void freeze(List<ParameterGroup> some, Map<String, ? extends TensorSource> tensors) {
    requireEach(of(some), tensors, "");
    for (ParameterGroup group : some) {
      if (group.isInUse()) {
        throw new IllegalStateException(
            "freezing must come before any other use of the group " + group.name());
      }
    }
    of(some).forEach(p -> p.freeze(device, Objects.requireNonNull(tensors.get(p.name()))));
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
    trainable().forEach(ParameterGroup::requireValues);
    return read("", p -> p.in(p.group().weights()));
  }

  /** Copies the gradients to the host. */
  public Map<String, HostTensor> gradients() {
    return read("", Parameter::gradient);
  }

  /** Makes room for gradients, which a model that only predicts does without. */
  public void allocateGradients() {
    trainable().forEach(ParameterGroup::allocateGradients);
  }

  private List<ParameterGroup> trainable() {
    if (all().isEmpty() && count() > 0) {
      throw new IllegalStateException(
          "parameters that are all frozen cannot be trained, saved or loaded again");
    }
    return groups();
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
    requireEach(
        of(trainable()), tensors, prefix); // A refusal must leave every parameter as it was.
    for (Parameter p : all()) {
      device.load(place.apply(p), Objects.requireNonNull(tensors.get(prefix + p.name())));
    }
  }

  private static void requireEach(
      List<Parameter> wanted, Map<String, ? extends TensorSource> tensors, String prefix) {
    for (Parameter p : wanted) {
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
