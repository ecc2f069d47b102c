package trellis.kernels.cpu.matmul;

import java.util.Optional;
import org.jspecify.annotations.Nullable;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Spans;

/**
 * Multiplies the rows of an input that are nearly all zeros, as those after a trained ReLU are. It
 * reads only the weights that the other values meet, from a transposed copy that is made when the
 * first such row comes. A row's own values decide, so its neighbours change nothing.
 */
final class SparseInputs {
  /** A row is sparse if at most one value in so many is not zero. */
  private static final int SPARSENESS = 8;

  private static final int FEWEST_COLUMNS = 1024;

  private final CpuWeights dense;
  private final Optional<String> contentId;
  private @Nullable ByteRows ofInputs;

  /** The id names the rounded weights, for the cache. */
  SparseInputs(CpuWeights dense, Optional<String> contentId) {
    this.dense = dense;
    this.contentId = contentId;
  }

  /** Whether weights have the shape of a feed-forward layer's second product. */
  static boolean suit(int rows, int columns) {
    return columns >= Math.max(FEWEST_COLUMNS, 2 * rows) && rows <= LiveRows.WIDEST;
  }

  /** Finishes the sparse rows of a product, and returns the others. */
  LiveRows multiply(LiveRows product, Context cpu) {
    int columns = product.x().columns();
    int most = columns / SPARSENESS;
    int[] listed = cpu.shared().ints(1, product.count() * most);
    int[] counts = new int[product.count()];
    float[] x = product.x().data();
    cpu.split(
        counts.length,
        columns,
        (first, end, _) -> {
          for (int i = first; i < end; i++) {
            counts[i] = Spans.listNonZero(x, product.xAt(i), columns, listed, i * most, most);
          }
        });
    LiveRows rest = product.only(i -> counts[i] > most);
    if (rest.count() == product.count()) {
      return product;
    }
    ByteRows weights =
        ofInputs != null ? ofInputs : new ByteRows(new Transposed(dense, contentId), cpu);
    ofInputs = weights;
    cpu.split(
        counts.length,
        (long) most * weights.depth / 16,
        (first, end, scratch) -> {
          float[] sums = scratch.floats(0, weights.depth);
          for (int i = first; i < end; i++) {
            if (counts[i] <= most) {
              weights.combine(listed, i * most, i * most + counts[i], x, product.xAt(i), sums);
              product.finish(i, 0, product.y().columns(), sums, 0);
            }
          }
        });
    return rest;
  }
}
