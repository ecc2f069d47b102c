package trellis.kernels.cpu.rowwise;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.XOR;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Dropout;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Simd;

/** {@link Dropout#keeps} for a vector of elements at a time, under the key's present value. */
public final class DropoutMask {
  private static final IntVector LANE_NUMBERS =
      IntVector.zero(FLOATS.withLanes(int.class)).addIndex(1);

  private final Dropout dropout;
  private final int key0;
  private final int key1;
  private final int first;
  private final int second;
  private final int threshold;
  private final float scale;

  private DropoutMask(Dropout dropout, Ints key) {
    this.dropout = dropout;
    key0 = key.get(0);
    key1 = key.get(1);
    first = Dropout.hash(dropout.site(), key0, key1);
    second = Dropout.hash(dropout.site(), key1, ~key0);
    threshold = dropout.threshold();
    scale = dropout.scale();
  }

  /** The mask, or null if nothing is dropped. */
  public static @Nullable DropoutMask of(Context cpu, @Nullable Dropout dropout) {
    return dropout == null || dropout.rate() == 0
        ? null
        : new DropoutMask(dropout, cpu.ints(dropout.key()));
  }

  /** Applies the mask of one row of a matrix with n columns. */
  public void apply(int row, float[] x, int xAt, float[] out, int outAt, int n) {
    int i = 0;
    for (; i < Simd.whole(n); i += LANES) {
      IntVector index = LANE_NUMBERS.add(row * n + i);
      IntVector hash = index.lanewise(LSHR, 1).add(first);
      hash = hash.lanewise(XOR, hash.lanewise(LSHR, 16)).mul(0x7FEB352D);
      hash = hash.lanewise(XOR, hash.lanewise(LSHR, 15)).lanewise(XOR, second).mul(0x846CA68B);
      hash = hash.lanewise(XOR, hash.lanewise(LSHR, 16));
      IntVector bits = hash.lanewise(LSHR, index.and(1).lanewise(LSHL, 4)).and(0xFFFF);
      IntVector kept = bits.sub(threshold).lanewise(ASHR, 31).not();
      FloatVector scaled = FloatVector.fromArray(FLOATS, x, xAt + i).mul(scale);
      scaled.reinterpretAsInts().and(kept).reinterpretAsFloats().intoArray(out, outAt + i);
    }
    for (; i < n; i++) {
      out[outAt + i] = dropout.keeps(key0, key1, row * n + i) ? x[xAt + i] * scale : 0;
    }
  }
}
