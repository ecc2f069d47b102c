package trellis.kernels.cuda.runtime;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.PackedMatrix;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightMatrix;
import trellis.kernels.WeightType;
import trellis.kernels.packing.GroupRounding;
import trellis.kernels.packing.GroupedCodes;

/**
 * Weights as weights.cuh takes them: codes with scales, or a plain matrix alone.
 *
 * @param scales BF16 [outputs, groups]
 * @param columnScales BF16 [1, inputs]
 */
public record CudaWeights(Matrix codes, @Nullable Matrix scales, @Nullable Matrix columnScales) {
  private static final int WORDS_AT_ONCE = 1 << 18;

  private record Storage(WeightType type, Buffer buffer, CudaWeights weights)
      implements PackedMatrix.Storage {
    @Override
    public long bytes() {
      return buffer.length() * Integer.BYTES;
    }

    @Override
    public void close() {
      buffer.close();
    }
  }

  /** Whether a matrix can be kept as codes of a type. */
  public static boolean suits(TensorSource from, WeightType type) {
    return type.isInteger()
        && from.rows() > 0
        && from.columns() > 0
        && from.columns() % GroupRounding.GROUP == 0;
  }

  /** Rounds a matrix on the host, or finds it in the cache, and copies it to the device. */
  public static PackedMatrix pack(
      TensorSource from, WeightType type, CudaMemory memory, Transfers transfers) {
    var layout = new GroupedCodes(from.rows(), from.columns(), type.bits());
    long words = layout.bytes() / Integer.BYTES;
    // Words travel as floats, bit for bit, since indices cannot share a buffer with scales.
    Buffer buffer = memory.allocate(DataType.F32, words);
    try (Arena arena = Arena.ofShared()) {
      MemorySegment all = layout.obtain(from, arena);
      for (long first = 0; first < words; first += WORDS_AT_ONCE) {
        int count = (int) Math.min(WORDS_AT_ONCE, words - first);
        transfers.write(
            new Matrix(buffer, first, 1, count, count),
            all.asSlice(first * Integer.BYTES, (long) count * Integer.BYTES).toArray(JAVA_FLOAT));
      }
    } catch (RuntimeException e) {
      buffer.close();
      throw e;
    }
    Buffer halves = buffer.as(DataType.BF16);
    var weights =
        new CudaWeights(
            new Matrix(
                buffer,
                layout.codesAt() / Integer.BYTES,
                from.rows(),
                layout.words(),
                layout.words()),
            new Matrix(
                halves,
                layout.scalesAt() / Short.BYTES,
                from.rows(),
                layout.groups(),
                layout.groups()),
            Matrix.of(halves, 1, from.columns()));
    return new PackedMatrix(new Storage(type, buffer, weights), from.rows(), from.columns());
  }

  public static CudaWeights of(WeightMatrix any) {
    return switch (any) {
      case Matrix plain -> new CudaWeights(plain, null, null);
      case PackedMatrix(Storage storage, int rows, int _) -> storage.weights().rows(0, rows);
      case PackedMatrix other ->
          throw new IllegalArgumentException(other + " lies on another device");
    };
  }

  /** What each weight of a matrix takes, without its scales. */
  public static int bits(WeightMatrix any) {
    return switch (any) {
      case Matrix plain -> plain.type().bytes() * Byte.SIZE;
      case PackedMatrix packed -> packed.storage().type().bits();
    };
  }

  public CudaWeights rows(int first, int count) {
    return new CudaWeights(
        codes.rows(first, count), scales == null ? null : scales.rows(first, count), columnScales);
  }
}
