package trellis.kernels.cpu.matmul;

import java.lang.foreign.MemorySegment;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.vector.Scratch;

/** How rows of floats become operands of one of oneDNN's products, and its sums floats again. */
public interface DnnlEncoding {
  Method method();

  /** Writes n values as {@code depth} elements, and returns what 1 stands for. */
  float encode(
      float[] x,
      int at,
      int n,
      int depth,
      boolean weights,
      MemorySegment to,
      long offset,
      Scratch scratch);

  /** Where {@link #encode} puts a column. */
  int placeOf(int column, int depth);

  float decodeWeight(MemorySegment weights, long offset);

  /**
   * Writes a block of a row of the result.
   *
   * @param step what 1 stands for in that row of x
   */
  void finish(
      LiveRows product,
      int live,
      float step,
      BlockedWeights.Block block,
      MemorySegment sums,
      long offset,
      Scratch scratch);
}
