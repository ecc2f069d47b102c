package trellis.kernels.cpu.runtime;

import trellis.kernels.Matrix;
import trellis.kernels.cpu.vector.Scratch;

/**
 * Weights [outputs, inputs] in fewer bits than a float's, with the product that reads them. They
 * are rounded as they arrive, a panel of rows at a time, so no F32 copy is ever held.
 */
public abstract class NarrowWeights implements WeightRows {
  /** Smaller matrices gain nothing. */
  private static final int SHORTEST_SIDE = 32;

  private static final float[] NOTHING = {};

  private final int rows;
  private final int columns;
  private final int panelRows;

  /** The rows of a panel that has only partly arrived. */
  private float[] pending = NOTHING;

  private long arrived;

  NarrowWeights(int rows, int columns, int panelRows) {
    this.rows = rows;
    this.columns = columns;
    this.panelRows = panelRows;
  }

  static boolean suit(int rows, int columns) {
    return Math.min(rows, columns) >= SHORTEST_SIDE;
  }

  abstract long bytes();

  public abstract void multiply(LiveRows product, Context cpu);

  /** Rounds and keeps one panel's rows. Several threads may do so at once. */
  abstract void store(int firstRow, int count, float[] values, int at, Scratch scratch);

  /** Follows the last panel. */
  void complete(Scratch scratch) {}

  @Override
  public final int rows() {
    return rows;
  }

  @Override
  public final int columns() {
    return columns;
  }

  /** Takes the values for a view, if they come in order. After the last, the first come again. */
  final boolean append(Matrix view, float[] values, Workers workers) {
    if (!view.isDense() || view.offset() != arrived) {
      return false;
    }
    for (int at = 0, end = (int) view.size(), taken; at < end; at += taken, arrived += taken) {
      int whole = panelRows * columns;
      int panel = (int) (arrived / whole);
      int held = (int) (arrived % whole);
      if (held == 0 && end - at >= whole) {
        taken = (end - at) / whole * whole;
        storePanels(panel, taken / whole, values, at, workers);
        continue;
      }
      taken = Math.min(end - at, whole - held);
      pending = pending.length == 0 ? new float[whole] : pending;
      System.arraycopy(values, at, pending, held, taken);
      if (held + taken == whole || arrived + taken == (long) rows * columns) {
        storePanels(panel, 1, pending, 0, workers);
      }
    }
    if (arrived == (long) rows * columns) {
      arrived = 0;
      pending = NOTHING;
      workers.split(1, 0, (_, _, scratch) -> complete(scratch));
    }
    return true;
  }

  private void storePanels(int firstPanel, int panels, float[] values, int at, Workers workers) {
    int whole = panelRows * columns;
    workers.split(
        panels,
        4L * whole,
        (first, end, scratch) -> {
          for (int i = first; i < end; i++) {
            int row = (firstPanel + i) * panelRows;
            store(row, Math.min(panelRows, rows - row), values, at + i * whole, scratch);
          }
        });
  }
}
