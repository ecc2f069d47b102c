package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import org.junit.jupiter.api.Test;
import trellis.kernels.Device;
import trellis.kernels.Lanes;
import trellis.kernels.cpu.CpuDevice;

/** A simulator runs lanes in turn and so hides races. These tests look at the waits themselves. */
class LaneOrderTest {
  /** Counts for each lane how much of each other's work it is known to follow. */
  private static final class Clocks implements Lanes {
    private final int[][] seen = new int[3][3];
    private int selected;

    /** Does some work on the selected lane, and returns whether a lane now follows it. */
    IntPredicate work() {
      int lane = selected;
      int time = ++seen[lane][lane];
      return other -> seen[other][lane] >= time;
    }

    @Override
    public Mark mark() {
      int[] then = seen[selected].clone();
      return () -> Arrays.setAll(seen[selected], i -> Math.max(seen[selected][i], then[i]));
    }

    @Override
    public int count() {
      return seen.length;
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
      return count();
    }
  }

  private final Clocks lanes = new Clocks();
  private final List<IntPredicate> done = new ArrayList<>();
  private final Device cpu = new CpuDevice(1);
  private final Device device =
      (Device)
          Proxy.newProxyInstance(
              Device.class.getClassLoader(),
              new Class<?>[] {Device.class},
              (_, method, arguments) ->
                  method.getName().equals("lanes") ? lanes : method.invoke(cpu, arguments));

  @Test
  void anUnreadConcurrentResultIsAwaitedBeforeItsMemoryIsReused() {
    try (Tape tape = Tape.inference(new Workspace(device))) {
      tape.scoped(
          () -> {
            tape.concurrently(
                () -> {
                  done.add(lanes.work());
                  return tape.newTensor(1, 8);
                });
            assertFalse(done.getFirst().test(0));
          });
      assertTrue(done.getFirst().test(0));
    }
  }

  @Test
  void writesOfOneGradientFollowEachOtherOnAnyLanes() {
    List<Parameter> shared =
        List.of(
            new Parameters(device)
                .newGroup("all")
                .scope()
                .declare("w", 1, 8, Initializer.constant(0)));
    Tape.ParameterWriter writer =
        _ -> {
          assertTrue(
              done.stream().allMatch(earlier -> earlier.test(lanes.selected())),
              "write " + done.size());
          done.add(lanes.work());
        };
    try (Tape tape = Tape.training(new Workspace(device), null, false)) {
      tape.addGradients(shared, List.of(), writer);
      tape.addGradientsNow(shared, writer);
      tape.concurrently(
          () -> {
            tape.addGradientsNow(shared, writer);
            return tape.newTensor(1, 8);
          });
      tape.addGradients(shared, List.of(), writer);
    }
    assertEquals(4, done.size());
  }
}
