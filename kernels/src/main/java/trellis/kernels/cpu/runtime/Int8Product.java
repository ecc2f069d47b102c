package trellis.kernels.cpu.runtime;

import static trellis.kernels.cpu.runtime.Int8Tile.COLUMNS;
import static trellis.kernels.cpu.runtime.Int8Tile.ROWS;

import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/**
 * {@code y = start + x weights^T} in small integers. Each of the {@link Runs} of x is rounded on
 * its own, and their sums are added in order, so neither other rows nor threads change a bit.
 */
final class Int8Product {
  /** A block of columns is as wide as keeps its sums in the nearest cache, within these limits. */
  private static final int WIDEST_BLOCK = 256;

  private static final int NARROWEST_BLOCK = 64;

  /** So many rows stay in the second-level cache, beside a block's weights. */
  private static final int BAND_ROWS = 48 * ROWS;

  private final LiveRows product;
  private final Floats x;
  private final Int8Weights weights;
  private final Floats y;
  private final int groups;
  private final int live;

  // Of the live rows, by strip, then group, then row.
  private final int[] pairs;
  private final int[] starts;
  private final float[] lowSteps;
  private final float[] highSteps;

  Int8Product(LiveRows product, Int8Weights weights, Scratch shared) {
    this.product = product;
    this.weights = weights;
    x = product.x();
    y = product.y();
    groups = Runs.groups(x.columns());
    live = product.count();
    int length = Math.ceilDiv(live, ROWS) * ROWS * groups;
    pairs = shared.ints(1, Math.multiplyExact(length, Runs.LENGTH));
    starts = shared.ints(2, length);
    lowSteps = shared.floats(0, length);
    highSteps = shared.floats(1, length);
  }

  void run(Workers workers) {
    workers.split(live, 2L * x.columns(), this::round);
    int panels = Math.ceilDiv(y.columns(), COLUMNS);
    int most = Math.clamp(2 * WIDEST_BLOCK / groups, NARROWEST_BLOCK, WIDEST_BLOCK) / COLUMNS;
    workers.split(
        Math.ceilDiv(live, BAND_ROWS) * panels,
        (Math.min(live, BAND_ROWS) + 1L) * COLUMNS * x.columns() / 16,
        (first, end, scratch) -> {
          for (int item = first, count; item < end; item += count) {
            count = Math.min(most, Math.min(end - item, panels - item % panels));
            block(item / panels * BAND_ROWS, item % panels, count, scratch);
          }
        });
  }

  private int index(int row, int group) {
    return (row - row % ROWS) * groups + group * ROWS + row % ROWS;
  }

  private void round(int firstRow, int endRow, Scratch scratch) {
    boolean whole = x.columns() % Runs.GROUP == 0;
    for (int row = firstRow; row < endRow; row++) {
      int from = product.xAt(row);
      float[] values = whole ? x.data() : Runs.padded(x.data(), from, x.columns(), scratch);
      for (int group = 0, at = whole ? from : 0; group < groups; group++, at += Runs.GROUP) {
        int i = index(row, group);
        lowSteps[i] = Runs.inputStep(values, at);
        highSteps[i] = Runs.inputStep(values, at + Runs.LENGTH);
        starts[i] =
            Int8Tile.start(
                Runs.round(values, at, lowSteps[i], highSteps[i], pairs, i * Runs.LENGTH));
      }
    }
  }

  private void block(int firstRow, int firstPanel, int panels, Scratch scratch) {
    int width = panels * COLUMNS;
    int[] sums = scratch.ints(0, groups * ROWS * width);
    float[] totals = scratch.floats(0, width);
    int endRow = Math.min(live, firstRow + BAND_ROWS);
    for (int row = firstRow; row < endRow; row += ROWS) {
      int rows = Math.min(ROWS, endRow - row);
      for (int panel = 0; panel < panels; panel++) {
        tile(index(row, 0), rows, firstPanel + panel, sums, panel * COLUMNS, width);
      }
      for (int i = 0; i < rows; i++) {
        total(row + i, sums, width, totals);
        finish(row + i, totals, firstPanel * COLUMNS, width);
      }
    }
  }

  private void tile(int strip, int rows, int panel, int[] sums, int at, int width) {
    int[] panels = weights.panels();
    int from = panel * weights.panelLength();
    if (rows > ROWS / 2) { // A missing row holds old numbers, and its sums are not used.
      Int8Tile.multiply(groups, starts, pairs, strip, panels, from, sums, at, width);
      return;
    }
    for (int i = 0; i < rows; i++) {
      Int8Tile.multiplyRow(
          groups, starts, pairs, strip + i, panels, from, sums, at + i * width, width);
    }
  }

  private void total(int row, int[] sums, int width, float[] totals) {
    for (int group = 0; group < groups; group++) {
      int i = index(row, group);
      int at = (group * ROWS + row % ROWS) * width;
      Int8Tile.addSums(
          sums, at, lowSteps[i], highSteps[i], group == 0 ? LiveRows.ZEROS : totals, totals, width);
    }
  }

  private void finish(int row, float[] totals, int column, int width) {
    int n = Math.min(width, y.columns() - column);
    int from = product.startAt(row, column);
    int at = product.yAt(row, column);
    Spans.multiplyAdd(
        totals, 0, weights.steps(), column, product.startData(), from, y.data(), at, n);
    product.rectify(row, column, n);
  }
}
