package trellis.engine;

import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightMatrix;

/**
 * A named matrix of a model. One that trains is a slice of its {@link ParameterGroup}'s flat
 * buffers. One that is {@linkplain Parameters#freeze frozen} has no gradient, and may be packed.
 */
public final class Parameter implements Argument {
  /** What reads a parameter, which decides how it may be held once it is frozen. */
  enum Use {
    ANY,
    IN_F32,
    PRODUCTS,
    TABLE
  }

  private final ParameterGroup group;
  private final String name;
  private final long offset;
  private final int rows;
  private final int columns;
  private final Initializer initializer;
  private final Use use;
  private @Nullable Frozen frozen;

  Parameter(
      ParameterGroup group,
      String name,
      long offset,
      int rows,
      int columns,
      Initializer initializer,
      Use use) {
    this.use = use;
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

  public boolean isFrozen() {
    return frozen != null;
  }

  /**
   * The F32 values. Of frozen parameters, only a vector, or a matrix from {@link
   * ParameterScope#declareF32}, is sure to have them.
   */
  public Matrix master() {
    Matrix master = frozen == null ? handOut(group.weights()) : frozen.master();
    if (master == null) {
      throw new IllegalStateException(name + " is frozen, and has no F32 copy");
    }
    return master;
  }

  /** The values in the device's working type. Packed ones are unpacked, into a second copy. */
  public Matrix working() {
    return frozen == null ? handOut(group.working()) : frozen.working();
  }

  /** The values as products and embeddings take them, which is packed if they can be. */
  public WeightMatrix weights() {
    return frozen == null ? working() : frozen.weights();
  }

  private Matrix handOut(Matrix flat) {
    group.requireValues();
    return ParameterViews.handOut(in(flat), group);
  }

  /** The F32 gradient. Nothing reads a frozen parameter's. */
  public Matrix gradient() {
    return frozen == null ? in(group.gradients()) : frozen.discardedGradient();
  }

  /** Overwrites the values, for an optimiser of your own. Give it F32, or small steps are lost. */
  public void assign(Tensor values) {
    values.value().requireShape("the new values of " + name, rows, columns);
    values.tape().copy(values.value(), in(group.weights()), false);
    if (values.tape().device().precision() != DataType.F32) {
      values.tape().copy(values.value(), in(group.working()), false);
    }
  }

  void freeze(Device device, TensorSource values) {
    frozen = new Frozen(device, use, values);
  }

  void close() {
    if (frozen != null) {
      frozen.close();
    }
  }

  /** This parameter's slice of a vector that is laid out like its group. */
  Matrix in(Matrix flat) {
    return flat.columns(offset(), rows * columns).reshape(rows, columns);
  }

  int offset() {
    return Math.toIntExact(offset);
  }

  ParameterGroup group() {
    return group;
  }

  Initializer initializer() {
    return initializer;
  }
}
