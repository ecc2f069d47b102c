package trellis.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Embedding;
import trellis.kernels.Matrix;
import trellis.kernels.PackedMatrix;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightMatrix;
import trellis.kernels.WeightType;

/** The values of a parameter that never changes. They are held once, in memory of their own. */
final class Frozen {
  private final Device device;
  private final List<Buffer> buffers = new ArrayList<>();
  private final @Nullable Matrix exact;
  private final WeightMatrix weights;
  private @Nullable Matrix unpacked;
  private @Nullable Matrix discarded;

  Frozen(Device device, Parameter.Use use, TensorSource from) {
    this.device = device;
    // Norms read their vectors in F32 on any device.
    boolean inF32 = use == Parameter.Use.IN_F32 || from.rows() == 1;
    exact = inF32 ? load(DataType.F32, from) : null;
    if (exact != null && device.precision() == DataType.F32) {
      weights = exact;
    } else if (inF32 || use == Parameter.Use.ANY) {
      weights = load(device.precision(), from);
    } else {
      WeightType type = device.weightType();
      weights = device.pack(from, use == Parameter.Use.TABLE ? type.ofTables() : type);
      if (weights instanceof Matrix plain) {
        buffers.add(plain.buffer());
      }
    }
  }

  private Matrix load(DataType type, TensorSource from) {
    Matrix matrix = allocate(type, from.rows(), from.columns());
    device.load(matrix, from);
    return matrix;
  }

  private Matrix allocate(DataType type, int rows, int columns) {
    Matrix matrix = device.allocate(type, rows, columns);
    buffers.add(matrix.buffer());
    return matrix;
  }

  WeightMatrix weights() {
    return weights;
  }

  @Nullable Matrix master() {
    return device.precision() == DataType.F32 ? working() : exact;
  }

  /** Packed weights are unpacked on first use, into a second copy. */
  Matrix working() {
    if (weights instanceof Matrix plain) {
      return plain;
    }
    if (unpacked == null) {
      Matrix ids = allocate(DataType.I32, 1, weights.rows());
      device.write(ids, IntStream.range(0, weights.rows()).toArray());
      unpacked = allocate(device.precision(), weights.rows(), weights.columns());
      device.run(new Embedding.Forward(weights, ids, 1, null, ids, null, unpacked));
    }
    return unpacked;
  }

  /** Where a kernel that also serves trainable parameters may write this one's gradient. */
  Matrix discardedGradient() {
    if (discarded == null) {
      discarded = allocate(DataType.F32, weights.rows(), weights.columns());
    }
    return discarded;
  }

  void close() {
    buffers.forEach(Buffer::close);
    if (weights instanceof PackedMatrix packed) {
      packed.storage().close();
    }
  }
}
