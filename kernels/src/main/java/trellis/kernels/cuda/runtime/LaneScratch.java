package trellis.kernels.cuda.runtime;

import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;

/** A vector for each lane, made on first use, since lanes that run together cannot share one. */
public final class LaneScratch {
  private final CudaMemory memory;
  private final Streams streams;
  private final DataType type;
  private final int length;
  private final @Nullable Matrix[] vectors;

  public LaneScratch(CudaMemory memory, Streams streams, DataType type, int length) {
    this.memory = memory;
    this.streams = streams;
    this.type = type;
    this.length = length;
    this.vectors = new Matrix[streams.count()];
  }

  public Matrix current() {
    Matrix vector = vectors[streams.selected()];
    if (vector == null) {
      vector = Matrix.of(memory.allocate(type, length), 1, length);
      vectors[streams.selected()] = vector;
    }
    return vector;
  }
}
