package trellis.kernels.cpu.matmul;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.XOR;
import static trellis.kernels.cpu.matmul.CpuWeights.ADDRESS_BITS;
import static trellis.kernels.cpu.matmul.CpuWeights.MEMORY;
import static trellis.kernels.cpu.vector.Simd.INTS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.nio.ByteOrder;
import java.util.Arrays;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;
import trellis.kernels.cpu.onednn.Packing;

/**
 * The layout of a block of 4-bit codes, and its two kernels. A word is an int of eight codes, and a
 * run is an output's four words that share a multiple. A weight is its code less 8, times that.
 *
 * <p>The outputs are cut into four quarters, which are read side by side, since one core draws more
 * from memory in several places. A tile is a vector's outputs from each. First come the multiples,
 * as [tiles, runs, LANES, quarters] bytes, and then [quarters, tiles, words, LANES] ints.
 */
record Nibbles(int outputs, int runs) {
  static final int WORDS = 4;

  private static final int VECTOR_BYTES = LANES * Integer.BYTES;
  private static final int EACH_BYTE = 0x01010101, EACH_HALF = 0x00010001, SIGN_BITS = 0x80808080;
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();

  long bytes() {
    return (long) outputs * runs * (1 + WORDS * Integer.BYTES);
  }

  long multipleAt(int output, int run) {
    int within = output % (outputs / 4);
    return ((long) (within / LANES) * runs + run) * VECTOR_BYTES
        + within % LANES * 4L
        + output / (outputs / 4);
  }

  long wordAt(int output, int word) {
    return (long) outputs * runs
        + ((long) (output / LANES) * runs * WORDS + word) * VECTOR_BYTES
        + output % LANES * 4L;
  }

  /** Where a word holds its i-th code: the first four in its bytes' low halves. */
  static int shiftOf(int i) {
    return (i & 3) * Byte.SIZE + (i & 4);
  }

  /** Writes the block at one address to another, as oneDNN's int8. */
  void widen(long block, Packing packing, long to) {
    for (int output = 0; output < outputs; output += LANES) {
      int quarter = output / (outputs / 4);
      widen(
          block + multipleAt(output, 0) - quarter,
          24 - 8 * quarter,
          block + wordAt(output, 0),
          packing.wordOffsets(),
          to + packing.offset(output, 0));
    }
  }

  private void widen(long multiples, int shift, long words, int[] offsets, long to) {
    for (int word = 0; word < runs * WORDS; word++) {
      IntVector multiple =
          IntVector.fromMemorySegment(
                  INTS,
                  MEMORY,
                  (multiples + (long) (word >> 2) * VECTOR_BYTES) & ADDRESS_BITS,
                  ORDER)
              .lanewise(LSHL, shift)
              .lanewise(ASHR, 24);
      IntVector codes =
          IntVector.fromMemorySegment(
              INTS, MEMORY, (words + (long) word * VECTOR_BYTES) & ADDRESS_BITS, ORDER);
      // With 128 added to each byte of the product, none borrows from its neighbour.
      codes
          .and(15 * EACH_BYTE)
          .sub(8 * EACH_BYTE)
          .mul(multiple)
          .add(SIGN_BITS)
          .lanewise(XOR, SIGN_BITS)
          .intoMemorySegment(MEMORY, (to + offsets[2 * word]) & ADDRESS_BITS, ORDER);
      codes
          .lanewise(LSHR, 4)
          .and(15 * EACH_BYTE)
          .sub(8 * EACH_BYTE)
          .mul(multiple)
          .add(SIGN_BITS)
          .lanewise(XOR, SIGN_BITS)
          .intoMemorySegment(MEMORY, (to + offsets[2 * word + 1]) & ADDRESS_BITS, ORDER);
    }
  }

  /** How many ints {@link #prepare} writes. */
  static int factorsOf(int runs) {
    return runs * (4 * WORDS + 1);
  }

  /**
   * Turns a row of {@link Int8Encoding}'s inputs into four pairs of factors for each word, and then
   * a correction for each run, so that a code of 8 counts as zero.
   *
   * <p>No code is masked out of its word. A word that is shifted down to one code still holds 16
   * times the word shifted to the next, so the next code's factor is its input less 16 times this
   * one's. One shift serves a code in each half of the int.
   *
   * @param planes how many runs share each group of inputs
   */
  static void prepare(int[] inputs, int groups, int planes, int[] factors, int at) {
    int runs = groups * planes;
    for (int run = 0; run < runs; run++) {
      int sum = 0;
      for (int word = 0; word < WORDS; word++) {
        int from = 2 * (run / planes * WORDS + word);
        int to = at + 4 * (run * WORDS + word);
        int x0 = signedPair(inputs[from]);
        int x1 = signedPair(inputs[from + 1]);
        int x2 = signedPair(inputs[from] >>> Byte.SIZE);
        int x3 = signedPair(inputs[from + 1] >>> Byte.SIZE);
        factors[to] = halves(x0 - (x3 << 20));
        factors[to + 1] = halves(x1 - 16 * x0);
        factors[to + 2] = halves(x2 - 16 * x1);
        factors[to + 3] = halves(x3 - 16 * x2);
        sum += x0 + x1 + x2 + x3;
      }
      factors[at + 4 * WORDS * runs + run] =
          (-8 * (sum + (halves(sum) >> Short.SIZE))) << Short.SIZE;
    }
  }

  /** Bytes 0 and 2 less 128 each, as the number {@code low + 65536 high}. */
  private static int signedPair(int bytes) {
    return (bytes & 255 * EACH_HALF) - 128 * EACH_HALF;
  }

  /** Such a number as two shorts: the high one gets back what a negative low one borrowed. */
  private static int halves(int pair) {
    return pair + ((pair & 0x8000) << 1);
  }

  /** Writes each output's sum for a prepared row. */
  void multiply(long block, int[] factors, int at, int[] sums) {
    Arrays.fill(sums, 0, outputs, 0);
    long apart = wordAt(outputs / 4, 0) - wordAt(0, 0);
    for (int output = 0; output < outputs / 4; output += LANES) {
      tile(
          block + multipleAt(output, 0),
          block + wordAt(output, 0),
          apart,
          factors,
          at,
          sums,
          output);
    }
  }

  /**
   * A run's sum is at most 32 x 127 x 8, so it is exact in 16-bit lanes however often it wraps
   * around. The loop is flat, since the JIT is slow to enter a short one, and spills the registers
   * of a long body.
   */
  private void tile(
      long multiples, long words, long apart, int[] factors, int at, int[] sums, int output) {
    int quarter = outputs / 4;
    int corrections = at + 4 * WORDS * runs;
    ShortVector sum0 = IntVector.zero(INTS).reinterpretAsShorts();
    ShortVector sum1 = sum0;
    ShortVector sum2 = sum0;
    ShortVector sum3 = sum0;
    for (int word = 0; word < runs * WORDS; word++) {
      long from = words + (long) word * VECTOR_BYTES;
      ShortVector x0 = IntVector.broadcast(INTS, factors[at + 4 * word]).reinterpretAsShorts();
      ShortVector x1 = IntVector.broadcast(INTS, factors[at + 4 * word + 1]).reinterpretAsShorts();
      ShortVector x2 = IntVector.broadcast(INTS, factors[at + 4 * word + 2]).reinterpretAsShorts();
      ShortVector x3 = IntVector.broadcast(INTS, factors[at + 4 * word + 3]).reinterpretAsShorts();
      IntVector w = IntVector.fromMemorySegment(INTS, MEMORY, from & ADDRESS_BITS, ORDER);
      sum0 =
          sum0.add(x0.mul(w.reinterpretAsShorts()))
              .add(x1.mul(w.lanewise(LSHR, 4).reinterpretAsShorts()))
              .add(x2.mul(w.lanewise(LSHR, 8).reinterpretAsShorts()))
              .add(x3.mul(w.lanewise(LSHR, 12).reinterpretAsShorts()));
      w = IntVector.fromMemorySegment(INTS, MEMORY, (from + apart) & ADDRESS_BITS, ORDER);
      sum1 =
          sum1.add(x0.mul(w.reinterpretAsShorts()))
              .add(x1.mul(w.lanewise(LSHR, 4).reinterpretAsShorts()))
              .add(x2.mul(w.lanewise(LSHR, 8).reinterpretAsShorts()))
              .add(x3.mul(w.lanewise(LSHR, 12).reinterpretAsShorts()));
      w = IntVector.fromMemorySegment(INTS, MEMORY, (from + 2 * apart) & ADDRESS_BITS, ORDER);
      sum2 =
          sum2.add(x0.mul(w.reinterpretAsShorts()))
              .add(x1.mul(w.lanewise(LSHR, 4).reinterpretAsShorts()))
              .add(x2.mul(w.lanewise(LSHR, 8).reinterpretAsShorts()))
              .add(x3.mul(w.lanewise(LSHR, 12).reinterpretAsShorts()));
      w = IntVector.fromMemorySegment(INTS, MEMORY, (from + 3 * apart) & ADDRESS_BITS, ORDER);
      sum3 =
          sum3.add(x0.mul(w.reinterpretAsShorts()))
              .add(x1.mul(w.lanewise(LSHR, 4).reinterpretAsShorts()))
              .add(x2.mul(w.lanewise(LSHR, 8).reinterpretAsShorts()))
              .add(x3.mul(w.lanewise(LSHR, 12).reinterpretAsShorts()));
      if ((word & (WORDS - 1)) == WORDS - 1) {
        IntVector zero = IntVector.broadcast(INTS, factors[corrections + (word >> 2)]);
        IntVector all =
            IntVector.fromMemorySegment(
                INTS,
                MEMORY,
                (multiples + (long) (word >> 2) * VECTOR_BYTES) & ADDRESS_BITS,
                ORDER);
        w = sum0.reinterpretAsInts();
        w.add(w.lanewise(LSHL, 16))
            .add(zero)
            .lanewise(ASHR, 16)
            .mul(all.lanewise(LSHL, 24).lanewise(ASHR, 24))
            .add(IntVector.fromArray(INTS, sums, output))
            .intoArray(sums, output);
        w = sum1.reinterpretAsInts();
        w.add(w.lanewise(LSHL, 16))
            .add(zero)
            .lanewise(ASHR, 16)
            .mul(all.lanewise(LSHL, 16).lanewise(ASHR, 24))
            .add(IntVector.fromArray(INTS, sums, output + quarter))
            .intoArray(sums, output + quarter);
        w = sum2.reinterpretAsInts();
        w.add(w.lanewise(LSHL, 16))
            .add(zero)
            .lanewise(ASHR, 16)
            .mul(all.lanewise(LSHL, 8).lanewise(ASHR, 24))
            .add(IntVector.fromArray(INTS, sums, output + 2 * quarter))
            .intoArray(sums, output + 2 * quarter);
        w = sum3.reinterpretAsInts();
        w.add(w.lanewise(LSHL, 16))
            .add(zero)
            .lanewise(ASHR, 16)
            .mul(all.lanewise(ASHR, 24))
            .add(IntVector.fromArray(INTS, sums, output + 3 * quarter))
            .intoArray(sums, output + 3 * quarter);
        sum0 = IntVector.zero(INTS).reinterpretAsShorts();
        sum1 = sum0;
        sum2 = sum0;
        sum3 = sum0;
      }
    }
  }
}
