package trellis.kernels.cpu.runtime;

import trellis.kernels.Matrix;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Scratch;

/**
 * What a device's operations share. Only the thread that calls an operation may use it.
 *
 * @param shared arrays that an operation hands to all its threads
 */
public record Context(Heap heap, Workers workers, Profiler profiler, Scratch shared) {
  /** See {@link Workers#split}. */
  public void split(int items, long costPerItem, Workers.Range range) {
    workers.split(items, costPerItem, range);
  }

  public Floats input(Matrix m) {
    if (!(array(m) instanceof float[] data)) {
      throw new IllegalArgumentException("the CPU computes in F32, and cannot take " + m);
    }
    return new Floats(data, (int) m.offset(), m.rows(), m.columns(), m.stride());
  }

  /** Resolves a matrix that will be written, which outdates repacked copies of its buffer. */
  public Floats output(Matrix m) {
    Floats resolved = input(m);
    buffer(m).markWritten();
    return resolved;
  }

  public Ints ints(Matrix m) {
    int[] data = (int[]) array(m);
    return new Ints(data, (int) m.offset(), m.rows(), m.columns(), m.stride());
  }

  @SuppressWarnings("ReferenceEquality")
  public CpuBuffer buffer(Matrix m) {
    if (m.buffer() instanceof CpuBuffer buffer && buffer.heap() == heap) {
      return buffer;
    }
    throw new IllegalArgumentException(m + " lies on another device");
  }

  /** For an operand that only other back ends use. */
  public void requireUsable(Matrix m) {
    var _ = buffer(m).array();
  }

  /** The array behind a matrix of any type. */
  public Object array(Matrix m) {
    return buffer(m).array();
  }
}
