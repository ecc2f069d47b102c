package trellis.kernels.cpu.vector;

import static jdk.incubator.vector.VectorOperators.LSHL;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorShuffle;
import jdk.incubator.vector.VectorSpecies;

/**
 * The vector width, and repeatable stand-ins for {@code reduceLanes(ADD)} and {@code EXP}, whose
 * bits change when the JIT compiles them.
 *
 * <p>A vector that crosses a call which the JIT has not inlined is allocated on the heap, and the
 * JIT stops inlining in large methods. So call these from short methods only.
 */
public final class Simd {
  public static final VectorSpecies<Float> FLOATS =
      FloatVector.SPECIES_PREFERRED.length() > 16
          ? FloatVector.SPECIES_512
          : FloatVector.SPECIES_PREFERRED;

  public static final VectorSpecies<Integer> INTS = FLOATS.withLanes(int.class);

  /** A divisor of 16, and so of every head size. */
  public static final int LANES = FLOATS.length();

  /** Whether there are 32 vector registers, as with AVX-512 and NEON, and not 16. */
  public static final boolean WIDE = LANES != 8 || System.getProperty("os.arch").equals("aarch64");

  /** Exponentials below this power are zero, which keeps slow subnormals out of later products. */
  private static final float SMALLEST_POWER = -64;

  /**
   * Adding this rounds to an integer, and leaves that integer's biased exponent in the low bits.
   */
  private static final float ROUNDER = 0x1.8p23f + 127;

  // Each exchanges lanes that lie so far apart.
  public static final VectorShuffle<Float> SWAP_8 = swap(8);
  public static final VectorShuffle<Float> SWAP_4 = swap(4);
  public static final VectorShuffle<Float> SWAP_2 = swap(2);
  public static final VectorShuffle<Float> SWAP_1 = swap(1);

  private Simd() {}

  private static VectorShuffle<Float> swap(int distance) {
    return VectorShuffle.fromOp(FLOATS, lane -> (lane ^ distance) % LANES);
  }

  /** How many of n elements fill whole vectors. */
  public static int whole(int n) {
    return n & -LANES;
  }

  public static float sum(FloatVector v) {
    if (LANES > 8) {
      v = v.add(v.rearrange(SWAP_8));
    }
    if (LANES > 4) {
      v = v.add(v.rearrange(SWAP_4));
    }
    if (LANES > 2) {
      v = v.add(v.rearrange(SWAP_2));
    }
    return v.add(v.rearrange(SWAP_1)).lane(0);
  }

  /** e^x for x up to 88, as 2^n e^r with |r| at most ln(2) / 2. NaN stays NaN. */
  public static FloatVector exp(FloatVector x) {
    FloatVector rounded = x.fma(1.442695f, ROUNDER);
    FloatVector n = rounded.sub(ROUNDER);
    FloatVector r = n.fma(FloatVector.broadcast(FLOATS, -0.6933594f), x);
    r = n.fma(FloatVector.broadcast(FLOATS, 2.1219444e-4f), r);
    FloatVector series = r.fma(1f / 720, 1f / 120);
    series = series.fma(r, FloatVector.broadcast(FLOATS, 1f / 24));
    series = series.fma(r, FloatVector.broadcast(FLOATS, 1f / 6));
    series = series.fma(r, FloatVector.broadcast(FLOATS, 1f / 2));
    series = series.fma(r, FloatVector.broadcast(FLOATS, 1f));
    series = series.fma(r, FloatVector.broadcast(FLOATS, 1f));
    FloatVector power = rounded.reinterpretAsInts().lanewise(LSHL, 23).reinterpretAsFloats();
    return series.mul(power).blend(0, x.lt(SMALLEST_POWER));
  }
}
