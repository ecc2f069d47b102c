package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.opentest4j.AssertionFailedError;
import trellis.kernels.cpu.CpuDevice;

class DeviceTest extends KernelCases {
  @Test
  void theComparisonFailsOnNaNAndOnSmallErrors() {
    double[][] ones = Grid.filled(2, 8, 1);
    assertThrows(AssertionFailedError.class, () -> assertClose("x", ones, poisoned(2, 8)));
    assertThrows(
        AssertionFailedError.class, () -> assertClose("x", Grid.filled(2, 8, 1.01), put(ones)));
    assertThrows(AssertionFailedError.class, () -> assertZeros("x", poisoned(2, 8), 0, 2));
  }

  @Test
  void writesTheStartOfAnArrayIntoAView() {
    Matrix x = ints(1, 2, 3, 4, 5, 6).reshape(3, 2);
    int[] values = {7, 8, 9};
    device.write(x.rows(1, 1), values);
    values[0] = 0;
    assertArrayEquals(new int[] {1, 2, 7, 8, 5, 6}, device.readInts(x));
    assertArrayEquals(new int[] {5, 6}, device.readInts(x.rows(2, 1)));
  }

  @Test
  void countsMemory() {
    long before = device.memory().used();
    try (var _ = device.allocate(DataType.F32, 1 << 18)) {
      assertTrue(device.memory().used() >= before + (1 << 20));
    }
    assertEquals(before, device.memory().used());
    assertTrue(device.memory().peak() >= before + (1 << 20));
    assertTrue(device.memory().available() > 0);
  }

  @Test
  void countsTheCopiesThatItKeepsOfWeights() {
    Matrix x = put(normal(4, 64));
    Matrix y = poisoned(4, 64);
    device.run(new Matmul.Forward(x, put(normal(64, 64)), null, false, y, false));
    long before = device.memory().used();
    Matrix weights = put(normal(64, 64));
    device.run(new Matmul.Forward(x, weights, null, false, y, false));
    int copies = device instanceof CpuDevice ? 2 : 1;
    assertTrue(device.memory().used() >= before + copies * weights.bytes());
    weights.buffer().close();
    assertEquals(before, device.memory().used());
  }

  @Test
  void staysUsableAfterRefusingAnAllocation() {
    assertThrows(DeviceException.OutOfMemory.class, () -> device.allocate(DataType.F32, 1L << 40));
    assertArrayEquals(new int[] {3}, device.readInts(ints(3)));
  }

  @Test
  void replaysCapturedWorkOnWhatMemoryHoldsThen() {
    Matrix sum = put(Grid.filled(2, 8, 0));
    Matrix term = put(Grid.filled(2, 8, 1));
    try (Device.Replay replay = device.capture(() -> device.run(Evaluate.add(term, sum)))) {
      assertZeros("the sum before any run", sum, 0, 2);
      replay.run();
      set(term, Grid.filled(2, 8, 10));
      replay.run();
    }
    assertExactly("the sum", Grid.filled(2, 8, 11), sum);
  }

  @Test
  void profilesEachOperation() {
    Matrix x = put(normal(4, 16));
    Matrix weights = put(normal(8, 16));
    Matrix y = poisoned(4, 8);
    List<Device.Timing> timings =
        device.profile(
            () -> {
              device.section("layer");
              device.run(new Matmul.Forward(x, weights, null, false, y, false));
              device.section("output");
              device.run(new Softmax.Forward(y, y));
            });
    assertEquals(List.of("layer", "output"), timings.stream().map(Device.Timing::section).toList());
    assertEquals(List.of(2L * 4 * 16 * 8, 0L), timings.stream().map(Device.Timing::flops).toList());
    assertEquals(x.bytes() + weights.bytes() + y.bytes(), timings.getFirst().bytes());
  }

  @Test
  void otherThreadsMayUseItAtTheSameTime() {
    List<Matrix> sums = Stream.generate(() -> put(Grid.filled(8, 512, 0))).limit(3).toList();
    Matrix ones = put(Grid.filled(8, 512, 1));
    List<CompletableFuture<Void>> threads = new ArrayList<>();
    for (Matrix sum : sums) {
      Runnable add = () -> device.run(Evaluate.add(ones, sum));
      Runnable work =
          () -> {
            try (Device.Replay replay = device.capture(add)) {
              for (int i = 0; i < 100; i++) {
                add.run();
                replay.run();
              }
            }
          };
      threads.add(CompletableFuture.runAsync(work, task -> new Thread(task).start()));
    }
    threads.forEach(CompletableFuture::join);
    sums.forEach(sum -> assertExactly("each thread's sum", Grid.filled(8, 512, 200), sum));
  }

  @Test
  void viewsOverlapOnlyWhereTheyShareAnElement() {
    Matrix whole = poisoned(4, 6);
    for (int trial = 0; trial < 2000; trial++) {
      Matrix a = anyView(whole);
      Matrix b = anyView(whole);
      assertEquals(!Collections.disjoint(elements(a), elements(b)), a.overlaps(b));
    }
  }

  private Matrix anyView(Matrix whole) {
    int row = random.nextInt(whole.rows());
    int column = random.nextInt(whole.columns());
    return whole
        .rows(row, random.nextInt(whole.rows() - row + 1))
        .columns(column, random.nextInt(whole.columns() - column + 1));
  }

  private static List<Long> elements(Matrix view) {
    return LongStream.range(0, view.size())
        .mapToObj(i -> view.offset() + i / view.columns() * view.stride() + i % view.columns())
        .toList();
  }
}
