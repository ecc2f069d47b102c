package trellis.engine;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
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

  private boolean hasValues;
  private boolean dryRun;
  private long length;
  private float rateScale = 1;
  private float decayScale = 1;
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

  /**
   * Multiplies the rate and the weight decay of optimisers that are made afterwards. Returns this.
   */
  public ParameterGroup scaled(float rate, float decay) {
    if (!(rate >= 0 && decay >= 0 && Float.isFinite(rate + decay))) {
      throw new IllegalArgumentException("a group's scales must be finite, and not negative");
    }
    rateScale = rate;
    decayScale = decay;
    return this;
  }

  float rateScale() {
    return rateScale;
  }

  float decayScale() {
    return decayScale;
  }

  /** Where layers declare this group's parameters. */
  public ParameterScope scope() {
    return new ParameterScope(this, "", null, null);
  }

  Parameter declare(
      String parameterName, int rows, int columns, Initializer initializer, Parameter.Use use) {
    if (isInUse()) {
      throw new IllegalStateException("declare " + parameterName + " before any parameter is used");
    }
    long size = Math.ceilDiv((long) rows * columns, ALIGNMENT) * ALIGNMENT;
    if (rows < 1 || columns < 1 || size > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(parameterName + " is empty, or has 2^31 values or more");
    }
    if (!takenNames.add(parameterName)) {
      throw new IllegalArgumentException(
          "two parameters are named "
              + parameterName
              + ": give each layer its own scope.child(name)");
    }
    Parameter parameter =
        new Parameter(this, parameterName, length, rows, columns, initializer, use);
    parameters.add(parameter);
    length += size;
    return parameter;
  }

  boolean isFrozen() {
    return !parameters.isEmpty() && parameters.getFirst().isFrozen();
  }

  boolean isInUse() {
    return hasValues || !allocated.isEmpty() || isFrozen();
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
    if (gradients == null) {
      gradients = zeros(DataType.F32);
    }
  }

  /** A vector that is laid out like the parameters, and lives as long. */
  Matrix zeros(DataType type) {
    if (isFrozen()) {
      throw new IllegalStateException("the group " + name + " is frozen, and cannot be trained");
    }
    if (length > Integer.MAX_VALUE - ALIGNMENT) {
      throw new IllegalArgumentException(
          "the group "
              + name
              + " has over 2^31 values: freeze it, or split it, to train the model");
    }
    Matrix vector = device.allocate(type, 1, (int) length);
    allocated.add(vector);
    device.run(new Elementwise.Zero(vector));
    return vector;
  }

  /** Ends a load, which has written the F32 values. */
  void finishLoading() {
    hasValues = true;
    if (device.precision() != DataType.F32) {
      device.run(new Elementwise.Copy(weights(), working()));
    }
  }

  void close() {
    parameters.forEach(Parameter::close);
    allocated.forEach(vector -> vector.buffer().close());
  }
}
