package trellis.bench.models;

import java.util.Arrays;
import trellis.kernels.Lanes;

/** Four lanes and one for exchanges. Each counts how much of the others' work it must follow. */
final class LaneClocks implements Lanes {
  private static final int COUNT = 4;

  /** The place of some work on its lane. */
  record Time(int lane, int step) {}

  private final int[][] seen = new int[COUNT + 1][COUNT + 1];
  private int selected;
  private int waits;
  private int forgottenWait = -1;

  /** Notes some work on the selected lane. */
  Time tick() {
    return new Time(selected, ++seen[selected][selected]);
  }

  /** Whether the selected lane's next work starts after that work has ended. */
  boolean follows(Time earlier) {
    return seen[selected][earlier.lane()] >= earlier.step();
  }

  /** Plants a fault: the wait with this number, from 0, will have no effect. */
  void forget(int wait) {
    forgottenWait = wait;
  }

  @Override
  public Mark mark() {
    int[] then = seen[selected].clone();
    return () -> {
      if (waits++ != forgottenWait) {
        Arrays.setAll(seen[selected], lane -> Math.max(seen[selected][lane], then[lane]));
      }
    };
  }

  @Override
  public int count() {
    return COUNT;
  }

  @Override
  public void select(int lane) {
    selected = lane;
  }

  @Override
  public int selected() {
    return selected;
  }

  @Override
  public int forExchanges() {
    return COUNT;
  }
}
