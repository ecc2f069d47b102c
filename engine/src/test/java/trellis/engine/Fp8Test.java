package trellis.engine;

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
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.testing.Backend;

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

  @Test
  void anOlderCardIsRefusedByName() {
    assumeTrue(!cardHasFp8());
    assertTrue(assertThrows(DeviceException.class, Fp8Test::open).getMessage().contains("sm_89"));
  }
}
