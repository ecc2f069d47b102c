package trellis.kernels.cpu.matmul;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.MemorySegment;
import trellis.kernels.cpu.onednn.Method;
import trellis.kernels.cpu.vector.Scratch;

/** BF16 needs no steps, and its sums are floats already. */
record Bf16Encoding() implements DnnlEncoding {
  @Override
  public Method method() {
    return Method.BF16_MATMUL;
  }

  @Override
  public float encode(
      float[] x,
      int at,
      int n,
      int depth,
      boolean weights,
      MemorySegment to,
      long offset,
      Scratch scratch) {
    Bf16.write(x, at, n, depth, to, offset, scratch);
    return 1;
  }

  @Override
  public int placeOf(int column, int depth) {
    return column;
  }

  @Override
  public float decodeWeight(MemorySegment weights, long offset) {
    return Bf16.widen(weights.get(JAVA_SHORT, offset));
  }

  @Override
  public void finish(
      LiveRows product,
      int live,
      float step,
      BlockedWeights.Block block,
      MemorySegment sums,
      long offset,
      Scratch scratch) {
    int n = block.columnsIn(product);
    float[] row = scratch.floats(0, n);
    MemorySegment.copy(sums, JAVA_FLOAT, offset, row, 0, n);
    product.finish(live, block.first(), n, row, 0);
  }
}
