package trellis.engine;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;

/** Parameters that an optimiser steps together, and that therefore share flat buffers. */
public final class ParameterGroup {
  /** Every parameter starts at a multiple of this, which suits any kernel. */
  private static final int ALIGNMENT = 128;

  private final Device device;
  private final String name;
  private final Set<String> takenNames;
  private final List<Parameter> parameters = new ArrayList<>();
  private final List<Matrix> allocated = new ArrayList<>();
  private final Runnable valuesCheck = this::refuseWithoutValues;

  /** The F32 values that inference keeps, each in memory of its own. */
  private final Map<Parameter, Matrix> inferenceMasters = new HashMap<>();

  private final Set<Parameter> alwaysF32 = new HashSet<>();
  private boolean forInference;
  private boolean hasValues;
  private boolean dryRun;
  private int length;
  private @Nullable Matrix weights;
  private @Nullable Matrix working;
  private @Nullable Matrix gradients;

  /** All of a model's groups share their {@code takenNames}. */
  ParameterGroup(Device device, String name, Set<String> takenNames) {
    this.takenNames = takenNames;
    this.device = device;
    this.name = name;
  }

  public String name() {
    return name;
  }

  public List<Parameter> parameters() {
    return Collections.unmodifiableList(parameters);
  }

  /** Where layers declare this group's parameters. */
  public ParameterScope scope() {
    return new ParameterScope(this, "");
  }

  Parameter declare(String parameterName, int rows, int columns, Initializer initializer) {
    if (hasValues || !allocated.isEmpty()) {
      throw new IllegalStateException("declare " + parameterName + " before any parameter is used");
    }
    long end = length + Math.ceilDiv((long) rows * columns, ALIGNMENT) * ALIGNMENT;
    if (rows < 1 || columns < 1 || end > Integer.MAX_VALUE - ALIGNMENT) {
      throw new IllegalArgumentException(
          parameterName + " is empty, or takes its group past 2^31 values");
    }
    if (!takenNames.add(parameterName)) {
      throw new IllegalArgumentException(
          "two parameters are named "
              + parameterName
              + ": give each layer its own scope.child(name)");
    }
    Parameter parameter = new Parameter(this, parameterName, length, rows, columns, initializer);
    parameters.add(parameter);
    length = (int) end;
    return parameter;
  }

  Parameter keepF32(Parameter parameter) {
    alwaysF32.add(parameter);
    return parameter;
  }

  /** Work may be captured before the parameters have values, but it cannot run. */
  void requireValues() {
    if (!hasValues) {
      device.checkBeforeRunning(valuesCheck);
    }
  }

  void setDryRun(boolean dryRun) {
    this.dryRun = dryRun;
  }

  private void refuseWithoutValues() {
    if (!hasValues && !dryRun) {
      throw new IllegalStateException(
          "the parameters of the group " + name + " have no values: initialize or load them first");
    }
  }

  /** Lays the group out with no F32 copy of a matrix beside its working one. */
  void keepForInference() {
    if (!forInference && !allocated.isEmpty()) {
      throw new IllegalStateException(
          "loadForInference must come before any other use of the group " + name);
    }
    forInference = true;
    for (Parameter p : parameters) {
      if (hasMaster(p) && !inferenceMasters.containsKey(p)) {
        Matrix master =
            device.precision() == DataType.F32
                ? device.allocateWeights(p.rows(), p.columns())
                : device.allocate(DataType.F32, p.rows(), p.columns());
        allocated.add(master);
        inferenceMasters.put(p, master);
      }
    }
  }

  /** Norms read their vectors in F32 on any device. */
  private boolean hasMaster(Parameter p) {
    return !forInference
        || p.rows() == 1
        || alwaysF32.contains(p)
        || device.precision() == DataType.F32;
  }

  Matrix masterOf(Parameter p) {
    Matrix master = forInference ? inferenceMasters.get(p) : p.in(weights());
    if (master == null) {
      throw new IllegalStateException(p.name() + " was loaded for inference, and has no F32 copy");
    }
    return master;
  }

  Matrix workingOf(Parameter p) {
    return device.precision() == DataType.F32 ? masterOf(p) : p.in(working());
  }

  /** The most precise copy of a parameter. */
  Matrix bestOf(Parameter p) {
    return hasMaster(p) ? masterOf(p) : workingOf(p);
  }

  Matrix weights() {
    if (weights == null) {
      weights = zeros(DataType.F32);
    }
    return weights;
  }

  Matrix working() {
    if (working == null) {
      working = device.precision() == DataType.F32 ? weights() : zeros(device.precision());
    }
    return working;
  }

  /** All the gradients, as one F32 vector. */
  public Matrix gradients() {
    if (gradients == null) {
      throw new IllegalStateException(
          "call Parameters.allocateGradients(), or make an optimiser, first");
    }
    return gradients;
  }

  void allocateGradients() {
    if (forInference) {
      throw new IllegalStateException(
          "parameters that were loaded for inference cannot be trained");
    }
    if (gradients == null) {
      gradients = zeros(DataType.F32);
    }
  }

  /** A vector that is laid out like the parameters, and lives as long. */
  Matrix zeros(DataType type) {
    Matrix vector = device.allocate(type, 1, length);
    allocated.add(vector);
    device.run(new Elementwise.Zero(vector));
    return vector;
  }

  /** Ends a load, which has written the {@link #bestOf best copy} of each parameter. */
  void finishLoading() {
    hasValues = true;
    if (device.precision() == DataType.F32) {
      return;
    }
    if (forInference) {
      inferenceMasters.forEach(
          (p, master) -> device.run(new Elementwise.Copy(master, workingOf(p))));
    } else {
      device.run(new Elementwise.Copy(weights(), working()));
    }
  }

  void close() {
    allocated.forEach(vector -> vector.buffer().close());
  }
}
