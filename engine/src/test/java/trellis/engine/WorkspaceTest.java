package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.testing.Backend;

class WorkspaceTest {
  /** Takes and releases matrices at random. Each holds its own number for as long as it lives. */
  private static void runProgram(Workspace workspace, long seed) {
    Device device = workspace.device();
    Random random = new Random(seed);
    List<Matrix> live = new ArrayList<>();
    List<Float> numbers = new ArrayList<>();
    workspace.begin();
    for (int step = 0; step < 200; step++) {
      if (random.nextInt(20) < live.size()) {
        int which = random.nextInt(live.size());
        float number = numbers.remove(which);
        for (float value : device.readFloats(live.get(which))) {
          assertEquals(number, value);
        }
        workspace.release(live.remove(which), random.nextInt(2));
      } else {
        DataType type = random.nextBoolean() ? DataType.F32 : device.precision();
        Matrix matrix = workspace.take(type, random.nextInt(1, 40), 24, random.nextInt(2));
        live.forEach(other -> assertFalse(other.overlaps(matrix)));
        float[] values = new float[(int) matrix.size()];
        Arrays.fill(values, step);
        device.write(matrix, values);
        live.add(matrix);
        numbers.add((float) step);
      }
    }
    workspace.end();
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_BF16"})
  void liveMatricesAreApartAndAProgramAllocatesOnlyOnce(Backend backend) {
    try (Device device = backend.open()) {
      for (int seed = 0; seed < 10; seed++) {
        try (Workspace workspace = new Workspace(device, true)) {
          runProgram(workspace, seed);
          long used = device.memory().used();
          runProgram(workspace, seed);
          assertEquals(used, device.memory().used());
        }
      }
    }
  }

  @Test
  void aGpuJoinsFreeNeighboursAndLendsThemAsAnyFloats() {
    try (Device device = Backend.CUDA_BF16.open();
        Workspace workspace = new Workspace(device, true)) {
      workspace.release(workspace.take(DataType.BF16, 4, 1024, 0), 0);
      long used = device.memory().used();
      Matrix first = workspace.take(DataType.F32, 1, 1024, 0);
      Matrix second = workspace.take(DataType.FP8, 4, 1024, 0);
      assertFalse(first.overlaps(second));
      workspace.release(second, 0);
      workspace.release(first, 0);
      Matrix whole = workspace.take(DataType.BF16, 4, 1024, 0);
      assertEquals(used, device.memory().used());
      assertTrue(whole.overlaps(first) && second.overlaps(whole.rows(2, 1)));
      assertFalse(whole.rows(1, 1).overlaps(second));
    }
  }
}
