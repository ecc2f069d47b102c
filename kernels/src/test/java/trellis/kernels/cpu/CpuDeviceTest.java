package trellis.kernels.cpu;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Dropout;
import trellis.kernels.Embedding;
import trellis.kernels.Evaluate;
import trellis.kernels.Loss;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Optimizer;
import trellis.kernels.Sequences;
import trellis.kernels.cpu.runtime.Workers;

class CpuDeviceTest {
  @Test
  void bitsDependNeitherOnThreadsNorOnTheJit() {
    List<float[]> first = new Update(1).run();
    for (int threads : new int[] {2, 3, 7, 2, 16, 1}) {
      List<float[]> again = new Update(threads).run();
      for (int i = 0; i < first.size(); i++) {
        assertArrayEquals(
            first.get(i), again.get(i), "matrix " + i + " on " + threads + " threads");
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void inferenceIsReplayedUnlessItReadsToTheHost(boolean reads) {
    try (Device device = new CpuDevice(1)) {
      Matrix x = device.allocate(DataType.F32, 1, 1);
      Matrix weight = device.allocate(DataType.F32, 1, 1);
      Matrix y = device.allocate(DataType.F32, 1, 1);
      device.write(weight, new float[] {10});
      List<String> seen = new ArrayList<>();
      Device.Replay replay =
          device.captureInference(
              () -> {
                device.checkBeforeRunning(() -> seen.add("check"));
                device.run(new Matmul.Forward(x, weight, null, false, y, true));
                seen.add(reads ? "read " + device.readFloats(y)[0] : "work");
              });
      for (float value : new float[] {1, 2}) {
        device.write(x, new float[] {value});
        replay.run();
      }
      assertEquals(30, device.readFloats(y)[0]);
      assertEquals(
          reads
              ? List.of("check", "read 10.0", "check", "read 30.0")
              : List.of("check", "work", "check"),
          seen);
    }
  }

  @Test
  void aRowsProductDoesNotDependOnTheOtherRows() {
    Update update = new Update(2);
    try (Device device = update.device) {
      Matrix x = update.random(200, 600);
      Matrix weights = update.random(150, 600);
      Matrix all = update.random(200, 150);
      Matrix one = update.random(1, 150);
      device.run(new Matmul.Forward(x, weights, null, false, all, false));
      device.run(new Matmul.Forward(x.rows(77, 1), weights, null, false, one, false));
      assertArrayEquals(device.readFloats(all.rows(77, 1)), device.readFloats(one));
    }
  }

  @Test
  void productsOfNoRowsAreEmptySums() {
    Update update = new Update(2);
    try (Device device = update.device) {
      Matrix none = update.random(0, 70);
      Matrix weights = update.random(70, 70);
      Matrix dBias = update.random(1, 70);
      device.run(new Matmul.Forward(none, weights, null, true, none, false));
      device.run(new Matmul.WeightGradient(none, none, weights, dBias, false));
      assertArrayEquals(new float[70 * 70], device.readFloats(weights));
      assertArrayEquals(new float[70], device.readFloats(dBias));
    }
  }

  @Test
  void workersRunEachItemOnceAndSurviveAFailure() {
    try (Workers workers = new Workers(4)) {
      Workers.Range failing = (first, _, _) -> assertEquals(0, first);
      assertThrows(AssertionError.class, () -> workers.split(100, 1 << 20, failing));
      AtomicIntegerArray runs = new AtomicIntegerArray(37);
      for (int loop = 0; loop < 2000; loop++) {
        workers.split(
            37,
            1 << 20,
            (first, end, _) -> IntStream.range(first, end).forEach(runs::incrementAndGet));
        assertEquals(loop + 1, runs.get(loop % 37));
      }
    }
  }

  @Test
  void copiesSlicesOfColumnsToAndFromTheHost() {
    try (Device device = new CpuDevice(1)) {
      Matrix x = device.allocate(DataType.F32, 2, 3);
      device.write(x, new float[] {1, 2, 3, 4, 5, 6});
      device.write(x.columns(1, 1), new float[] {7, 8});
      assertArrayEquals(new float[] {7, 3, 8, 6}, device.readFloats(x.columns(1, 2)));
    }
  }

  @Test
  void refusesWhatItCannotDo() {
    assertThrows(IllegalArgumentException.class, () -> new CpuDevice(0));
    try (Device device = new CpuDevice(1)) {
      assertThrows(
          IllegalArgumentException.class,
          () -> device.readFloats(device.allocate(DataType.BF16, 1, 8)));
    }
  }

  /** Every operation of an update that takes a sum, at sizes which several threads share. */
  private static final class Update {
    private static final int ROWS = 420;
    private static final int WIDTH = 96;
    private static final int WORDS = 300;

    final Device device;
    private final SplittableRandom random = new SplittableRandom(5);
    private final List<Matrix> matrices = new ArrayList<>();

    Update(int threads) {
      device = new CpuDevice(threads);
    }

    Matrix random(int rows, int columns) {
      float[] values = new float[rows * columns];
      for (int i = 0; i < values.length; i++) {
        values[i] = random.nextFloat(-0.5f, 0.5f);
      }
      Matrix matrix = device.allocate(DataType.F32, rows, columns);
      device.write(matrix, values);
      matrices.add(matrix);
      return matrix;
    }

    private Matrix activation() {
      return random(ROWS, WIDTH);
    }

    private Matrix ints(IntStream stream) {
      int[] values = stream.toArray();
      Matrix matrix = device.allocate(DataType.I32, 1, values.length);
      device.write(matrix, values);
      return matrix;
    }

    List<float[]> run() {
      try (device) {
        outputLayer();
        attention();
        norm();
        return matrices.stream().map(device::readFloats).toList();
      }
    }

    private void outputLayer() {
      Matrix x = activation();
      Matrix table = random(WORDS, WIDTH);
      Matrix dTable = random(WORDS, WIDTH);
      Matrix logits = random(ROWS, WORDS);
      Matrix ids = ints(random.ints(ROWS, 0, 50));
      device.run(new Matmul.Forward(x, table, null, false, logits, false));
      device.run(new Loss.Smoothed(logits, ids, WORDS - 3, 0.1f, random(ROWS, 2), true));
      device.run(new Matmul.WeightGradient(logits, x, dTable, random(1, WORDS), true));
      device.run(new Matmul.InputGradient(logits, table, x, false));
      device.run(new Embedding.Backward(x, ids, 2, null, dTable));
      int n = WORDS * WIDTH;
      Matrix squares = device.allocate(DataType.F32, 1, n);
      Matrix controls = random(1, 2);
      device.run(Evaluate.copy(new Evaluate.Scalar(0.5f), squares, false));
      var group =
          new Optimizer.Group(
              table.reshape(1, n),
              null,
              dTable.reshape(1, n),
              random(1, n),
              squares,
              ints(IntStream.of(0)));
      var settings = new Optimizer.Settings(0.9f, 0.98f, 1e-8f, 0.01f, 1);
      device.run(
          new Optimizer.Step(
              List.of(group), settings, controls, ints(IntStream.of(0, 0)), random(1, 1)));
    }

    private void attention() {
      Sequences sentences =
          Sequences.packed(ints(IntStream.rangeClosed(0, 20).map(s -> s * s)), 39);
      var layout = new Attention.Layout(sentences, sentences, 3, true);
      var in = new Attention.Operands(activation(), activation(), activation());
      var gradients = new Attention.Operands(activation(), activation(), activation());
      Matrix out = activation();
      Matrix statistics = random(ROWS, 3);
      device.run(new Attention.Forward(layout, in, out, statistics));
      device.run(
          new Attention.Backward(
              layout, in, out, statistics, activation(), gradients, random(ROWS, 3)));
    }

    private void norm() {
      Dropout dropout = new Dropout(0.3f, ints(IntStream.of(1, 2)), 0);
      Matrix gain = random(1, WIDTH);
      Matrix sum = activation();
      Matrix statistics = random(ROWS, 2);
      Matrix partials = random(device.normPartialRows(ROWS), 3 * WIDTH);
      var branch = new Normalization.Branch(activation(), gain, dropout);
      device.run(
          new Normalization.Forward(
              activation(), branch, gain, gain, sum, activation(), statistics));
      device.run(
          new Normalization.Backward(
              activation(),
              null,
              sum,
              statistics,
              gain,
              null,
              dropout,
              activation(),
              activation(),
              partials));
      device.run(
          new Normalization.ParameterGradients(
              partials, random(1, WIDTH), random(1, WIDTH), random(1, WIDTH), true));
    }
  }
}
