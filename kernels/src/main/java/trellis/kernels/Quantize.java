package trellis.kernels;

import static trellis.kernels.DataType.F32;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Rounds one or two matrices to FP8, as they lie and transposed, since a {@link Matmul.Scaled}
 * reads both its operands along their rows.
 *
 * <p>The scale is a power of two, chosen from a fixed sample of the matrix. So it takes no pass of
 * its own, and no state that a resumed run would need. A value is clipped at 28 to 56 times the
 * sample's largest, or in {@link DataType#FP8_WIDE} at 1,792 to 3,584 times. One that is not finite
 * becomes NaN.
 */
public record Quantize(List<Cast> casts) implements Op {
  /** Of the depth of a product in FP8. */
  public static final int MULTIPLE = 16;

  /** The side of the squares that are transposed at a time. */
  public static final int TILE = 128;

  /**
   * One matrix and its results.
   *
   * @param x BF16, with a multiple of {@link #MULTIPLE} columns
   * @param mask the signs of a matrix like x, which counts as zero wherever that was not positive
   * @param transposed [columns, {@link #padded} rows]. The padding is cleared
   * @param scale F32 [1, 1]: receives what the rounded values must be multiplied by
   * @param partialSums F32 [{@link #partialRows}, columns]: its rows add up to those of x
   * @param signs FP8 [{@link #signRows}, columns], as plain bytes: receives a bit for each element
   *     of x, which says whether it is positive
   */
  public record Cast(
      Matrix x,
      @Nullable Matrix mask,
      Matrix rounded,
      Matrix transposed,
      Matrix scale,
      @Nullable Matrix partialSums,
      @Nullable Matrix signs) {
    public Cast {
      if (x.type() != DataType.BF16 || !rounded.type().isFp8() || x.columns() % MULTIPLE != 0) {
        throw new IllegalArgumentException("cannot round " + x + " to " + rounded);
      }
      Require.matrix("the mask", mask, DataType.FP8, signRows(x.rows()), x.columns());
      Require.matrix("the rounded matrix", rounded, rounded.type(), x.rows(), x.columns());
      Require.matrix("its transpose", transposed, rounded.type(), x.columns(), padded(x.rows()));
      Require.matrix("the scale", scale, F32, 1, 1);
      Require.matrix("the partial sums", partialSums, F32, partialRows(x.rows()), x.columns());
      Require.matrix("the signs", signs, DataType.FP8, signRows(x.rows()), x.columns());
    }
  }

  public Quantize {
    casts = List.copyOf(casts);
    if (casts.isEmpty()
        || casts.size() > 2
        || casts.getFirst().rounded().type() != casts.getLast().rounded().type()) {
      throw new IllegalArgumentException("round one matrix, or two to the same type");
    }
  }

  public static int padded(int rows) {
    return Math.ceilDiv(rows, MULTIPLE) * MULTIPLE;
  }

  public static int signRows(int rows) {
    return Math.ceilDiv(rows, Byte.SIZE);
  }

  public static int partialRows(int rows) {
    return Math.ceilDiv(rows, TILE);
  }

  @Override
  public List<Matrix> workingOperands() {
    return List.of(casts.getFirst().x());
  }
}
