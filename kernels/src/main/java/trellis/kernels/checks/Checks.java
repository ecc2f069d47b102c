package trellis.kernels.checks;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention;
import trellis.kernels.Beams;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Embedding;
import trellis.kernels.Gate;
import trellis.kernels.Lanes;
import trellis.kernels.Loss;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Optimizer;
import trellis.kernels.Products;
import trellis.kernels.Softmax;

/**
 * Puts a back end's operations behind checks of their operands, and makes threads take turns at
 * them, by the device's monitor.
 */
public record Checks(Device device, Indices indices) {
  public Products around(Products inner) {
    return new CheckedProducts(this, inner);
  }

  public Elementwise around(Elementwise inner) {
    return new CheckedElementwise(this, inner);
  }

  public Attention around(Attention inner) {
    return new CheckedAttention(this, inner);
  }

  public Normalization around(Normalization inner) {
    return new CheckedNormalization(this, inner);
  }

  public Softmax around(Softmax inner) {
    return new CheckedSoftmax(this, inner);
  }

  public Gate around(Gate inner) {
    return new CheckedGate(this, inner);
  }

  public Embedding around(Embedding inner) {
    return new CheckedEmbedding(this, inner);
  }

  public Loss around(Loss inner) {
    return new CheckedLoss(this, inner);
  }

  public Optimizer around(Optimizer inner) {
    return new CheckedOptimizer(this, inner);
  }

  public Beams around(Beams inner) {
    return new CheckedBeams(this, inner);
  }

  public Lanes around(Lanes inner) {
    return new CheckedLanes(this, inner);
  }

  /** Refuses a length that no buffer can have. */
  public static void requireLength(long length) {
    if (length < 0 || length > Long.MAX_VALUE / Long.BYTES) {
      throw new IllegalArgumentException("a buffer cannot have " + length + " elements");
    }
  }

  /** Refuses a copy between a matrix and an array that does not suit it. */
  public static void requireTransfer(Matrix matrix, boolean integers, int arrayLength) {
    if ((matrix.type() == DataType.I32) != integers) {
      throw new IllegalArgumentException(
          matrix + " does not hold " + (integers ? "ints" : "floats"));
    }
    if (matrix.size() > arrayLength) {
      throw new IllegalArgumentException(
          "an array of " + arrayLength + " is too short for " + matrix);
    }
  }

  void run(Runnable operation) {
    synchronized (device) {
      operation.run();
    }
  }

  void run(Indices.Rule rule, Runnable operation) {
    synchronized (device) {
      indices.require(rule);
      operation.run();
    }
  }

  /** Runs an operation that changes these matrices, which may hold indices. */
  void runChanging(List<Matrix> changed, Runnable operation) {
    synchronized (device) {
      operation.run();
      changed.forEach(indices::changedByKernel);
    }
  }

  void working(String role, @Nullable Matrix matrix, int rows, int columns) {
    require(role, matrix, device.precision(), rows, columns);
  }

  /** The type that an operand must have, where either will do. */
  DataType workingOrF32(Matrix operand) {
    return operand.type() == DataType.F32 ? DataType.F32 : device.precision();
  }

  /** All must have the working type, and the shape of the first. */
  void alike(String role, Matrix first, @Nullable Matrix... others) {
    working(role, first, first.rows(), first.columns());
    for (Matrix other : others) {
      working(role, other, first.rows(), first.columns());
    }
  }

  /** An absent operand passes. */
  static void require(String role, @Nullable Matrix matrix, DataType type, int rows, int columns) {
    if (matrix != null
        && (matrix.type() != type || matrix.rows() != rows || matrix.columns() != columns)) {
      throw new IllegalArgumentException(
          role + " must be " + type + "[" + rows + ", " + columns + "], but is " + matrix);
    }
  }

  /** For an output that is written while its inputs are still being read. */
  static void requireApart(String role, Matrix output, Matrix... inputs) {
    for (Matrix input : inputs) {
      if (output.overlaps(input)) {
        throw new IllegalArgumentException(role + " must not share memory with another operand");
      }
    }
  }
}
