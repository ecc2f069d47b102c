package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.kernels.Device;
import trellis.kernels.Optimizer;
import trellis.kernels.testing.Backend;

/** Muon's steps against f64 loops. */
class MuonTest {
  private static final float RATE = 0.02f;
  private static final float DECAY = 0.5f;

  @ParameterizedTest
  @CsvSource({"CPU, 8, 24, 1e-5", "CPU, 24, 8, 1e-5", "CUDA_BF16, 24, 8, 1e-3"})
  void aMatrixMovesAlongItsOrthogonalizedMomentum(
      Backend backend, int rows, int columns, double tolerance) {
    try (Device device = backend.open();
        Parameters parameters = new Parameters(device)) {
      Parameter matrix =
          parameters
              .newGroup("all")
              .withMuon()
              .scope()
              .declareWeights("w", rows, columns, Initializer.normal(1));
      parameters.initialize(1);
      var random = new Random(3);
      double[] momentum = new double[rows * columns];
      try (var optimizer =
              new AdamW(parameters, new Optimizer.Settings(0.9f, 0.98f, 1e-8f, DECAY, 0));
          Device.Replay step = device.capture(() -> optimizer.step(parameters.groups()))) {
        optimizer.prepare(RATE, 1);
        float[] gradient = new float[momentum.length];
        for (int update = 0; update < 2; update++) {
          for (int i = 0; i < gradient.length; i++) {
            gradient[i] = (float) random.nextGaussian();
            momentum[i] = 0.9 * momentum[i] + 0.1 * gradient[i];
          }
          float[] before = device.readFloats(matrix.master());
          device.write(matrix.gradient(), gradient);
          step.run();
          float[] after = device.readFloats(matrix.master());
          double[] direction = orthogonalized(momentum, columns);
          for (int i = 0; i < after.length; i++) {
            assertEquals(
                before[i] * (1 - RATE * DECAY) - RATE * 0.2 * Math.sqrt(24) * direction[i],
                after[i],
                tolerance);
          }
        }

        float[] before = device.readFloats(matrix.master());
        gradient[5] = Float.NaN;
        device.write(matrix.gradient(), gradient);
        step.run();
        assertArrayEquals(
            before, device.readFloats(matrix.master()), "a skipped step moves nothing");
      }
    }
  }

  private static double[] orthogonalized(double[] matrix, int columns) {
    double length = Math.sqrt(Arrays.stream(matrix).map(v -> v * v).sum());
    double[] x = Arrays.stream(matrix).map(v -> v / length).toArray();
    for (int round = 0; round < 5; round++) {
      double[] once = timesGram(x, x, columns);
      double[] twice = timesGram(x, once, columns);
      Arrays.setAll(x, i -> 3.4445 * x[i] - 4.7750 * once[i] + 2.0315 * twice[i]);
    }
    return x;
  }

  /** x x' y. */
  private static double[] timesGram(double[] x, double[] y, int columns) {
    double[] product = new double[x.length];
    for (int i = 0; i < product.length; i++) {
      for (int j = 0; j < x.length; j++) {
        product[i] +=
            x[i / columns * columns + j % columns] * x[j] * y[j / columns * columns + i % columns];
      }
    }
    return product;
  }
}
