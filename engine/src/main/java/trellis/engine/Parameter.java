package trellis.engine;

import trellis.kernels.Matrix;

/** A named matrix that training changes: a slice of its {@link ParameterGroup}'s flat buffers. */
public final class Parameter implements Argument {
  private final ParameterGroup group;
  private final String name;
  private final int offset;
  private final int rows;
  private final int columns;
  private final Initializer initializer;

  Parameter(
      ParameterGroup group,
      String name,
      int offset,
      int rows,
      int columns,
      Initializer initializer) {
    this.group = group;
    this.name = name;
    this.offset = offset;
    this.rows = rows;
    this.columns = columns;
    this.initializer = initializer;
  }

  public String name() {
    return name;
  }

  public int rows() {
    return rows;
  }

  public int columns() {
    return columns;
  }

  /**
   * The F32 values. After {@link Parameters#loadForInference}, only a vector, or a matrix from
   * {@link ParameterScope#declareF32}, is sure to have them.
   */
  public Matrix master() {
    group.requireValues();
    return ParameterViews.handOut(group.masterOf(this), group);
  }

  /** The values in the device's working type. */
  public Matrix working() {
    group.requireValues();
    return ParameterViews.handOut(group.workingOf(this), group);
  }

  /** The F32 gradient. */
  public Matrix gradient() {
    return in(group.gradients());
  }

  /** This parameter's slice of a vector that is laid out like its group. */
  Matrix in(Matrix flat) {
    return flat.columns(offset, rows * columns).reshape(rows, columns);
  }

  int offset() {
    return offset;
  }

  ParameterGroup group() {
    return group;
  }

  Initializer initializer() {
    return initializer;
  }
}
