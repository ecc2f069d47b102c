package trellis.kernels.cpu.attention;

import static jdk.incubator.vector.VectorOperators.B2I;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.S2I;
import static trellis.kernels.cpu.vector.Simd.INTS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cpu.matmul.Bf16;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Simd;
import trellis.kernels.cpu.vector.Spans;

/** The keys or the values of a cache, which stores F32, BF16 or FP8. */
record CacheRows(Matrix matrix, Object array) {
  private static final VectorSpecies<Short> HALVES =
      VectorSpecies.of(short.class, VectorShape.forBitSize(LANES * Short.SIZE));
  private static final VectorSpecies<Byte> BYTES =
      VectorSpecies.of(byte.class, VectorShape.forBitSize(Math.max(8, LANES) * Byte.SIZE));

  private static final float FP8_LARGEST = 448, FP8_SMALLEST_NORMAL = 0x1p-6f, FP8_STEP = 0x1p-9f;

  /** The difference between the biases of a float's exponent and an FP8's. */
  private static final int REBIAS = 120;

  static CacheRows of(Context cpu, Matrix matrix) {
    return new CacheRows(
        matrix, matrix.type() == DataType.F32 ? cpu.output(matrix).data() : cpu.array(matrix));
  }

  /** Stores a row of x. */
  void write(int entry, Floats x, int row) {
    int at = (int) matrix.offset() + entry * matrix.stride();
    switch (array) {
      case short[] halves -> Bf16.round(x.data(), x.at(row), x.columns(), halves, at);
      case byte[] bytes -> {
        for (int c = 0; c < x.columns(); c++) {
          bytes[at + c] = roundToFp8(x.get(row, c));
        }
      }
      default -> Spans.copy(x.data(), x.at(row), (float[]) array, at, x.columns());
    }
  }

  /** Loads n columns of an entry as floats. */
  void read(int entry, int column, int n, float[] to, int toAt) {
    int at = (int) matrix.offset() + entry * matrix.stride() + column;
    switch (array) {
      case short[] halves -> widen(halves, at, n, to, toAt);
      case byte[] bytes -> widen(bytes, at, n, to, toAt);
      default -> Spans.copy((float[]) array, at, to, toAt, n);
    }
  }

  private static void widen(short[] from, int at, int n, float[] to, int toAt) {
    int i = 0;
    for (; i < Simd.whole(n); i += LANES) {
      var bits = (IntVector) ShortVector.fromArray(HALVES, from, at + i).convertShape(S2I, INTS, 0);
      bits.lanewise(LSHL, Short.SIZE).reinterpretAsFloats().intoArray(to, toAt + i);
    }
    for (; i < n; i++) {
      to[toAt + i] = Bf16.widen(from[at + i]);
    }
  }

  // Read as a normal number x, a subnormal one is 2 x less the smallest normal. That is the smaller
  // of the two for these alone, so no slow subnormal float ever appears.
  private static void widen(byte[] from, int at, int n, float[] to, int toAt) {
    int i = 0;
    for (; i <= n - BYTES.length(); i += LANES) {
      var bits = (IntVector) ByteVector.fromArray(BYTES, from, at + i).convertShape(B2I, INTS, 0);
      IntVector normal = bits.and(0x7f).lanewise(LSHL, 20).add(REBIAS << 23);
      FloatVector subnormal = normal.reinterpretAsFloats().fma(2, -FP8_SMALLEST_NORMAL);
      IntVector size = normal.min(subnormal.reinterpretAsInts());
      size.or(bits.and(Integer.MIN_VALUE)).reinterpretAsFloats().intoArray(to, toAt + i);
    }
    for (; i < n; i++) {
      float normal = Float.intBitsToFloat(((from[at + i] & 0x7f) << 20) + (REBIAS << 23));
      to[toAt + i] =
          Math.copySign(Math.min(normal, 2 * normal - FP8_SMALLEST_NORMAL), from[at + i]);
    }
  }

  /** With ties to even, and clipped, as attention_cache.cuh does it. */
  private static byte roundToFp8(float value) {
    float size = Math.abs(value) < FP8_LARGEST ? Math.abs(value) : FP8_LARGEST;
    int wide = Float.floatToRawIntBits(size);
    int bits =
        size < FP8_SMALLEST_NORMAL
            ? (int) Math.rint(size / FP8_STEP)
            : ((wide + 0x7ffff + (wide >> 20 & 1)) >> 20) - (REBIAS << 3);
    return (byte) (value < 0 ? bits | 0x80 : bits);
  }
}
