package trellis.kernels.cpu;

import static trellis.kernels.cpu.Int8Tile.COLUMNS;
import static trellis.kernels.cpu.Simd.LANES;

import trellis.kernels.Matrix;

/**
 * Weights [outputs, inputs] as bytes with a step for each output, in {@link Int8Tile}'s panels.
 * They are rounded as they arrive, so no F32 copy is ever held.
 */
final class Int8Weights implements WeightRows {
  /** Smaller matrices gain nothing. */
  private static final int SHORTEST_SIDE = 32;

  private static final int LOW_BYTES = 0x00ff00ff;
  private static final int PLUS_128 = 0x00800080;
  private static final float[] NOTHING = {};

  private final int rows;
  private final int columns;
  private final int groups;
  private final int[] panels;
  private final float[] steps;

  /** The rows of a panel that has only partly arrived. */
  private float[] pending = NOTHING;

  private long arrived;

  Int8Weights(int rows, int columns) {
    this.rows = rows;
    this.columns = columns;
    groups = Runs.groups(columns);
    panels = new int[Math.multiplyExact(Math.ceilDiv(rows, COLUMNS), panelLength())];
    steps = new float[rows];
  }

  static boolean suits(int rows, int columns) {
    return Math.min(rows, columns) >= SHORTEST_SIDE;
  }

  long bytes() {
    return ((long) panels.length + steps.length) * Integer.BYTES;
  }

  int[] panels() {
    return panels;
  }

  int panelLength() {
    return groups * Int8Tile.PANEL_GROUP;
  }

  /** What 1 stands for in each row. */
  float[] steps() {
    return steps;
  }

  @Override
  public int rows() {
    return rows;
  }

  @Override
  public int columns() {
    return columns;
  }

  /** Takes the values for a view, if they come in order. After the last, the first come again. */
  boolean append(Matrix view, float[] values, Workers workers) {
    if (!view.isDense() || view.offset() != arrived) {
      return false;
    }
    int whole = COLUMNS * columns;
    for (int at = 0, end = (int) view.size(), taken; at < end; at += taken, arrived += taken) {
      int panel = (int) (arrived / whole);
      int held = (int) (arrived % whole);
      int from = at;
      if (held == 0 && end - at >= whole) {
        taken = (end - at) / whole * whole;
        workers.split(
            taken / whole,
            4L * whole,
            (first, last, scratch) -> {
              for (int i = first; i < last; i++) {
                round(panel + i, values, from + i * whole, scratch);
              }
            });
      } else {
        taken = Math.min(end - at, whole - held);
        pending = pending.length == 0 ? new float[whole] : pending;
        System.arraycopy(values, at, pending, held, taken);
        workers.split(1, 0, (_, _, scratch) -> round(panel, pending, 0, scratch));
      }
    }
    if (arrived == (long) rows * columns) {
      arrived = 0;
      pending = NOTHING;
    }
    return true;
  }

  private void round(int panel, float[] values, int at, Scratch scratch) {
    int length = groups * Runs.LENGTH;
    int[] pairs = scratch.ints(0, COLUMNS * length);
    for (int i = 0; i < Math.min(COLUMNS, rows - panel * COLUMNS); i++) {
      float[] x = Runs.padded(values, at + i * columns, columns, scratch);
      float step = Runs.weightStep(x, 0, groups);
      steps[panel * COLUMNS + i] = step;
      for (int group = 0; group < groups; group++) {
        var _ =
            Runs.round(x, group * Runs.GROUP, step, step, pairs, i * length + group * Runs.LENGTH);
      }
    }
    for (int lane = 0; lane < LANES; lane++) {
      interleave(pairs, lane * length, (LANES + lane) * length, panel * panelLength() + lane);
    }
  }

  private void interleave(int[] pairs, int left, int right, int at) {
    for (int k = 0; k < groups * Runs.LENGTH; k++) {
      panels[at + k * LANES] =
          ((pairs[left + k] & LOW_BYTES) ^ PLUS_128) | (pairs[right + k] & LOW_BYTES) << Byte.SIZE;
    }
  }

  @Override
  public void copyRow(int row, float[] to, int at) {
    int first = row / COLUMNS * panelLength() + row % LANES;
    int side = row % COLUMNS / LANES * Byte.SIZE;
    for (int column = 0; column < columns; column++) {
      int k = column / Runs.GROUP * Runs.LENGTH + column % Runs.LENGTH;
      int half = column / Runs.LENGTH % 2 * Short.SIZE;
      to[at + column] =
          (byte) ((panels[first + k * LANES] ^ PLUS_128) >> (half + side)) * steps[row];
    }
  }
}
