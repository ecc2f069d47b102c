package trellis.kernels.cpu.matmul;

import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/**
 * The operands of {@code y = start + x weights^T}, with the rows that something will use.
 *
 * @param places where each of those stands in x and y
 */
@SuppressWarnings("ArrayRecordComponent")
record LiveRows(Floats x, int[] places, int count, @Nullable Floats start, boolean relu, Floats y) {
  /** The most columns that can be finished at once. */
  static final int WIDEST = 1024;

  static final float[] ZEROS = new float[WIDEST];

  /** Rows with a negative id, if any are given, are left out, and give zeros. */
  static LiveRows of(
      Floats x,
      @Nullable Ints rowIds,
      @Nullable Floats start,
      boolean relu,
      Floats y,
      Scratch shared) {
    if (rowIds != null && rowIds.columns() != x.rows()) {
      throw new IllegalArgumentException("a product must have a row for each id");
    }
    int[] places = shared.ints(0, x.rows());
    int count = 0;
    for (int row = 0; row < x.rows(); row++) {
      if (rowIds == null || rowIds.get(row) >= 0) {
        places[count++] = row;
      } else {
        y.clearRows(row, row + 1);
      }
    }
    return new LiveRows(x, places, count, start, relu, y);
  }

  /** The same product for some of its live rows. */
  LiveRows only(IntPredicate isWanted) {
    int[] wanted = new int[count];
    int kept = 0;
    for (int live = 0; live < count; live++) {
      if (isWanted.test(live)) {
        wanted[kept++] = places[live];
      }
    }
    return new LiveRows(x, wanted, kept, start, relu, y);
  }

  int xAt(int live) {
    return x.at(places[live]);
  }

  int yAt(int live, int column) {
    return y.at(places[live]) + column;
  }

  float[] startData() {
    return start == null ? ZEROS : start.data();
  }

  int startAt(int live, int column) {
    return start == null ? 0 : start.at(places[live]) + column;
  }

  /** Writes n columns of a row from their sums. */
  void finish(int live, int column, int n, float[] sums, int at) {
    Spans.add(sums, at, startData(), startAt(live, column), y.data(), yAt(live, column), n);
    rectify(live, column, n);
  }

  /** Applies ReLU to n columns of a row, if that is asked for. */
  void rectify(int live, int column, int n) {
    if (relu) {
      int at = yAt(live, column);
      Spans.rectify(y.data(), at, y.data(), at, n);
    }
  }
}
