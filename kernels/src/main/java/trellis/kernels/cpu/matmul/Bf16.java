package trellis.kernels.cpu.matmul;

import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static jdk.incubator.vector.VectorOperators.I2S;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Simd;

/** Rounds floats to their upper halves, with ties to even. */
public final class Bf16 {
  private static final VectorSpecies<Short> HALVES =
      VectorSpecies.of(short.class, VectorShape.forBitSize(LANES * Short.SIZE));

  private static final int NAN = 0x7fc0;

  private Bf16() {}

  /** The bits, in the low half. */
  static int round(float value) {
    int bits = Float.floatToRawIntBits(value);
    return Float.isNaN(value) ? NAN : (bits + 0x7fff + (bits >>> Short.SIZE & 1)) >>> Short.SIZE;
  }

  public static float widen(int bits) {
    return Float.intBitsToFloat(bits << Short.SIZE);
  }

  /** Writes n values, and then zeros up to {@code length}, from a byte of a segment on. */
  public static void write(
      float[] x, int at, int n, int length, MemorySegment to, long offset, Scratch scratch) {
    short[] halves = scratch.shorts(length);
    round(x, at, n, halves, 0);
    Arrays.fill(halves, n, length, (short) 0);
    MemorySegment.copy(halves, 0, to, JAVA_SHORT, offset, length);
  }

  /** Rounds n values into an array. */
  public static void round(float[] x, int at, int n, short[] to, int toAt) {
    int i = 0;
    for (; i < Simd.whole(n); i += LANES) {
      FloatVector values = FloatVector.fromArray(FLOATS, x, at + i);
      IntVector bits = values.blend(Float.NaN, values.eq(values).not()).reinterpretAsInts();
      IntVector rounded =
          bits.add(0x7fff).add(bits.lanewise(LSHR, Short.SIZE).and(1)).lanewise(LSHR, Short.SIZE);
      ((ShortVector) rounded.convertShape(I2S, HALVES, 0)).intoArray(to, toAt + i);
    }
    for (; i < n; i++) {
      to[toAt + i] = (short) round(x[at + i]);
    }
  }
}
