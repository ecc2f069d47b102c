package trellis.engine;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;
import trellis.kernels.Optimizer;

/**
 * Adam with decoupled weight decay. Each group counts its own steps, so one that sits a step out is
 * untouched by it. A step whose gradients are not finite is skipped and counted.
 */
public final class AdamW implements AutoCloseable {
  private static final String FIRST = "first_moment.";
  private static final String SECOND = "second_moment.";
  private static final int HEALTH_COLUMNS = 2;

  /** What has happened so far. {@code gradientNorm} is the last step's, before clipping. */
  public record Health(int skipped, int skippedInARow, float gradientNorm) {}

  /**
   * All that resuming needs, beside the weights.
   *
   * @param counters the two counts of skipped steps, then each group's steps
   */
  public record State(Map<String, HostTensor> moments, List<Integer> counters) {}

  private final Parameters parameters;
  private final Device device;
  private final Optimizer.Settings settings;
  private final Map<ParameterGroup, Optimizer.Group> states = new LinkedHashMap<>();
  private final Matrix controls;
  private final Matrix counters;
  private final Matrix norm;
  private boolean prepared;

  /** Its moments live as long as the parameters do. */
  public AdamW(Parameters parameters, Optimizer.Settings settings) {
    this.parameters = parameters;
    this.device = parameters.device();
    this.settings = settings;
    parameters.allocateGradients();
    controls = device.allocate(DataType.F32, 1, 2);
    norm = device.allocate(DataType.F32, 1, 1);
    counters = device.allocate(DataType.I32, 1, HEALTH_COLUMNS + parameters.groups().size());
    List.of(controls, norm, counters).forEach(matrix -> device.run(new Elementwise.Zero(matrix)));
    for (ParameterGroup group : parameters.groups()) {
      states.put(
          group,
          new Optimizer.Group(
              group.weights(),
              device.precision() == DataType.F32 ? null : group.working(),
              group.gradients(),
              group.zeros(DataType.F32),
              group.zeros(DataType.F32),
              counters.columns(HEALTH_COLUMNS + states.size(), 1),
              group.rateScale(),
              group.decayScale()));
    }
  }

  /**
   * Sets what the next steps use. It does not wait for the device.
   *
   * @param gradientScale a factor for every gradient, such as one over the number of tokens
   */
  public void prepare(float learningRate, float gradientScale) {
    if (!(learningRate >= 0 && Float.isFinite(learningRate))) {
      throw new IllegalArgumentException("a learning rate cannot be " + learningRate);
    }
    device.write(controls, new float[] {learningRate, gradientScale});
    prepared = true;
  }

  private void requirePrepared() {
    if (!prepared) {
      throw new IllegalStateException(
          "call prepare(learningRate, gradientScale) before the first step");
    }
  }

  /** Updates these groups from their gradients. It can be captured. */
  public void step(List<ParameterGroup> groups) {
    List<Optimizer.Group> stepped = groups.stream().map(this::stateOf).toList();
    groups.forEach(ParameterGroup::requireValues);
    if (!prepared) {
      device.checkBeforeRunning(this::requirePrepared);
    }
    device.section("optimiser");
    device.run(
        new Optimizer.Step(stepped, settings, controls, counters.columns(0, HEALTH_COLUMNS), norm));
  }

  /** Waits for the device. */
  public Health health() {
    int[] counts = device.readInts(counters);
    return new Health(
        counts[Optimizer.SKIPPED], counts[Optimizer.SKIPPED_IN_A_ROW], device.readFloats(norm)[0]);
  }

  public State state() {
    Map<String, HostTensor> moments =
        parameters.read(FIRST, p -> p.in(stateOf(p.group()).firstMoments()));
    moments.putAll(parameters.read(SECOND, p -> p.in(stateOf(p.group()).secondMoments())));
    return new State(moments, Arrays.stream(device.readInts(counters)).boxed().toList());
  }

  public void restore(State state) {
    if (state.counters().size() != counters.columns()) {
      throw new IllegalArgumentException("this state was saved for another number of groups");
    }
    parameters.write(state.moments(), FIRST, p -> p.in(stateOf(p.group()).firstMoments()));
    parameters.write(state.moments(), SECOND, p -> p.in(stateOf(p.group()).secondMoments()));
    device.write(counters, state.counters().stream().mapToInt(Integer::intValue).toArray());
  }

  private Optimizer.Group stateOf(ParameterGroup group) {
    Optimizer.Group state = states.get(group);
    if (state == null) {
      throw new IllegalArgumentException(
          "this optimiser was not made for the group " + group.name());
    }
    return state;
  }

  @Override
  public void close() {
    List.of(controls, norm, counters).forEach(matrix -> matrix.buffer().close());
  }
}
