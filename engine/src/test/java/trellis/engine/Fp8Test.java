package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.engine.layers.FeedForward;
import trellis.engine.layers.Linear;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;
import trellis.kernels.Quantize;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.testing.Backend;
import trellis.kernels.testing.Spills;

class Fp8Test {
  private static final int ROWS = 139, WIDTH = 48, HIDDEN = 144;

  private static boolean cardHasFp8() {
    try (CudaDevice device = (CudaDevice) Backend.CUDA_BF16.open()) {
      return device.card().capability() >= 89;
    }
  }

  private static Device open() {
    return CudaDevice.open(new CudaDevice.Options(0, DataType.FP8));
  }

  /** The output, then the gradients of the input and of each parameter, from captured work. */
  private static List<float[]> results(Device device, boolean relu, float[] x, float[] upstream) {
    try (device;
        Parameters parameters = new Parameters(device);
        Workspace workspace = new Workspace(device)) {
      ParameterGroup group = parameters.newGroup("all");
      FeedForward network = relu ? new FeedForward(group.scope(), WIDTH, HIDDEN) : null;
      Linear layer = relu ? null : new Linear(group.scope(), WIDTH, WIDTH);
      parameters.initialize(1);
      parameters.allocateGradients();
      Matrix all = device.allocate(device.precision(), 4 * ROWS, WIDTH);
      device.write(all.rows(0, ROWS), x);
      device.write(all.rows(ROWS, ROWS), upstream);
      Runnable work =
          () -> {
            try (Tape tape = Tape.training(workspace, null, false)) {
              Tensor input = tape.view(all.rows(0, ROWS));
              Tensor y = relu ? network.apply(input).values() : layer.apply(input);
              tape.backward(y, tape.view(all.rows(ROWS, ROWS)));
              device.run(new Elementwise.Copy(y.value(), all.rows(2 * ROWS, ROWS)));
              device.run(new Elementwise.Copy(input.gradient(), all.rows(3 * ROWS, ROWS)));
            }
          };
      device.capture(work).run();
      List<float[]> results = new ArrayList<>();
      results.add(device.readFloats(all.rows(2 * ROWS, ROWS)));
      results.add(device.readFloats(all.rows(3 * ROWS, ROWS)));
      group.parameters().forEach(p -> results.add(device.readFloats(p.gradient())));
      return results;
    }
  }

  private static float[] random(long seed, double size) {
    Random random = new Random(seed);
    float[] values = new float[ROWS * WIDTH];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) (size * random.nextGaussian());
    }
    return values;
  }

  // Three bits of fraction are off by 2.7% on average, and two by 5.4%. Through a ReLU, the units
  // that rounding turns on or off add to that.
  @ParameterizedTest
  @CsvSource({
    "false, 1, 1, 0.07",
    "false, 3000, 1e-9, 0.07",
    "false, 1e-6, 1e7, 0.07",
    "true, 1, 1e-3, 0.2"
  })
  void resultsAreAsNearToF32sAsEightBitsAllowAtAnySize(
      boolean relu, double inputs, double gradients, double tolerance) {
    assumeTrue(cardHasFp8(), "needs sm_89");
    float[] x = random(1, inputs);
    float[] upstream = random(2, gradients);
    List<float[]> exact = results(Backend.CPU.open(), relu, x, upstream);
    List<float[]> rounded = results(open(), relu, x, upstream);
    for (int m = 0; m < exact.size(); m++) {
      double error = 0;
      double size = Double.MIN_NORMAL;
      for (int i = 0; i < exact.get(m).length; i++) {
        error += Math.pow(rounded.get(m)[i] - exact.get(m)[i], 2);
        size += Math.pow(exact.get(m)[i], 2);
      }
      assertEquals(0, Math.sqrt(error / size), tolerance, "matrix " + m);
      assertTrue(m > 0 || Math.sqrt(error / size) > 0.02, "the product was not in FP8");
    }
  }

  @Test
  void anInfiniteGradientIsNotClippedAway() {
    assumeTrue(cardHasFp8(), "needs sm_89");
    float[] upstream = random(2, 1);
    upstream[upstream.length - 1] = Float.POSITIVE_INFINITY;
    float[] dWeights = results(open(), false, random(1, 1), upstream).get(2);
    assertTrue(Float.isNaN(dWeights[dWeights.length - 1]));
  }

  private static Quantize.Cast cast(Device device, Matrix x, Matrix mask) {
    int columns = x.columns();
    return new Quantize.Cast(
        x,
        mask,
        device.allocate(DataType.FP8, x.rows(), columns),
        device.allocate(DataType.FP8, columns, Quantize.padded(x.rows())),
        device.allocate(DataType.F32, 1, 1),
        device.allocate(DataType.F32, Quantize.partialRows(x.rows()), columns),
        device.allocate(DataType.FP8, Quantize.signRows(x.rows()), columns));
  }

  private static float[] bitsOf(Device device, Matrix bytes) {
    return device.readFloats(
        Matrix.of(bytes.buffer().as(DataType.BF16), 1, (int) bytes.size() / 2));
  }

  @Test
  void twoMatricesInOneLaunchAreRoundedAsAloneAndSignsMaskExactly() {
    assumeTrue(cardHasFp8(), "needs sm_89");
    try (Device device = open()) {
      Matrix x = device.allocate(DataType.BF16, ROWS, WIDTH);
      Matrix wide = device.allocate(DataType.BF16, WIDTH / 3, 3 * ROWS / 16 * 16);
      float[] values = random(1, 1);
      values[0] = 0;
      values[1] = 1e-20f; // It rounds to zero, but is positive.
      device.write(x, values);
      device.write(wide, random(2, 100));
      List<Quantize.Cast> together = List.of(cast(device, wide, null), cast(device, x, null));
      device.run(new Quantize(together));
      for (Quantize.Cast found : together) {
        Quantize.Cast alone = cast(device, found.x(), null);
        device.run(new Quantize(List.of(alone)));
        assertArrayEquals(bitsOf(device, alone.rounded()), bitsOf(device, found.rounded()));
        assertArrayEquals(bitsOf(device, alone.transposed()), bitsOf(device, found.transposed()));
        assertArrayEquals(device.readFloats(alone.scale()), device.readFloats(found.scale()));
      }

      float[] rowNumbers = new float[values.length];
      float[] sums = new float[2 * WIDTH];
      for (int i = 0; i < values.length; i++) {
        int row = i / WIDTH;
        rowNumbers[i] = row + 1;
        sums[row / Quantize.TILE * WIDTH + i % WIDTH] += values[i] > 0 ? row + 1 : 0;
      }
      device.write(x, rowNumbers);
      Quantize.Cast masked = cast(device, x, together.getLast().signs());
      device.run(new Quantize(List.of(masked)));
      assertArrayEquals(sums, device.readFloats(masked.partialSums()));
      Spills.assertNoneOnThisCard((CudaDevice) device);
    }
  }

  @Test
  void anOlderCardIsRefusedByName() {
    assumeTrue(!cardHasFp8());
    assertTrue(assertThrows(DeviceException.class, Fp8Test::open).getMessage().contains("sm_89"));
  }
}
