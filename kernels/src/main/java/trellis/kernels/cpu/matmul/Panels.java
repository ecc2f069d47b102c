package trellis.kernels.cpu.matmul;

import java.util.Arrays;
import trellis.kernels.cpu.runtime.Workers;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;
import trellis.kernels.cpu.vector.Transposition;

/**
 * Lays out the right-hand operand of a product as {@link Tile} reads it: in panels of [depth,
 * Tile.COLUMNS], one after another, the last one filled up with zeros.
 */
final class Panels {
  private Panels() {}

  static int count(int columns) {
    return Math.ceilDiv(columns, Tile.COLUMNS);
  }

  /** Packs some rows of b, which is [depth, columns], into their places. */
  static void pack(Floats b, int firstRow, int endRow, float[] to) {
    for (int k = firstRow; k < endRow; k++) {
      for (int column = 0; column < b.columns(); column += Tile.COLUMNS) {
        int n = Math.min(Tile.COLUMNS, b.columns() - column);
        int at = column * b.rows() + k * Tile.COLUMNS;
        Spans.copy(b.data(), b.at(k) + column, to, at, n);
        if (n < Tile.COLUMNS) {
          Arrays.fill(to, at + n, at + Tile.COLUMNS, 0);
        }
      }
    }
  }

  /** Packs the transpose of b, which is [columns, depth]. */
  static void packTransposed(Floats b, float[] to, Workers workers) {
    workers.split(
        count(b.rows()),
        4L * Tile.COLUMNS * b.columns(),
        (first, end, scratch) -> packTransposed(b, first, end, to, scratch));
  }

  /** Packs some panels of the transpose of b, which is [columns, depth], into their places. */
  static void packTransposed(Floats b, int firstPanel, int endPanel, float[] to, Scratch scratch) {
    int depth = b.columns();
    for (int row = firstPanel * Tile.COLUMNS; row < endPanel * Tile.COLUMNS; row += Tile.COLUMNS) {
      int rows = Math.min(Tile.COLUMNS, b.rows() - row);
      float[] panel = Transposition.of(b, row, rows, 0, depth, Tile.COLUMNS, scratch);
      System.arraycopy(panel, 0, to, row * depth, Tile.COLUMNS * depth);
    }
  }
}
