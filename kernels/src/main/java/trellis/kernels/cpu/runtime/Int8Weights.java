package trellis.kernels.cpu.runtime;

import static trellis.kernels.cpu.runtime.Int8Tile.COLUMNS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import trellis.kernels.cpu.vector.Scratch;

/** Bytes with a step for each output, in {@link Int8Tile}'s panels. */
final class Int8Weights extends NarrowWeights {
  private static final int LOW_BYTES = 0x00ff00ff;
  private static final int PLUS_128 = 0x00800080;

  private final int groups;
  private final int[] panels;
  private final float[] steps;

  Int8Weights(int rows, int columns) {
    super(rows, columns, COLUMNS);
    groups = Runs.groups(columns);
    panels = new int[Math.multiplyExact(Math.ceilDiv(rows, COLUMNS), panelLength())];
    steps = new float[rows];
  }

  @Override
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
  public void multiply(LiveRows product, Context cpu) {
    new Int8Product(product, this, cpu.shared()).run(cpu.workers());
  }

  @Override
  void store(int firstRow, int count, float[] values, int at, Scratch scratch) {
    int length = groups * Runs.LENGTH;
    int[] pairs = scratch.ints(0, COLUMNS * length);
    for (int i = 0; i < count; i++) {
      float[] x = Runs.padded(values, at + i * columns(), columns(), scratch);
      float step = Runs.weightStep(x, 0, groups);
      steps[firstRow + i] = step;
      for (int group = 0; group < groups; group++) {
        var _ =
            Runs.round(x, group * Runs.GROUP, step, step, pairs, i * length + group * Runs.LENGTH);
      }
    }
    int panel = firstRow / COLUMNS * panelLength();
    for (int lane = 0; lane < LANES; lane++) {
      interleave(pairs, lane * length, (LANES + lane) * length, panel + lane);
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
    for (int column = 0; column < columns(); column++) {
      int k = column / Runs.GROUP * Runs.LENGTH + column % Runs.LENGTH;
      int half = column / Runs.LENGTH % 2 * Short.SIZE;
      to[at + column] =
          (byte) ((panels[first + k * LANES] ^ PLUS_128) >> (half + side)) * steps[row];
    }
  }
}
