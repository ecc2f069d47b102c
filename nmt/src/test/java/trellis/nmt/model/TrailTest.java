package trellis.nmt.model;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.Tape;
import trellis.engine.Workspace;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.kernels.testing.Backend;
import trellis.nmt.shape.ModelShape;

class TrailTest {
  private static final int ROWS = 70;
  private static final int WIDTH = 32;

  /** These positions are past what bf16 can tell apart, and the heads are the narrowest. */
  @ParameterizedTest
  @EnumSource(Backend.class)
  void isADecayingSumUpToTheLastPosition(Backend backend) {
    var random = new SplittableRandom(1);
    float[] values = new float[ROWS * WIDTH];
    IntStream.range(0, values.length).forEach(i -> values[i] = random.nextInt(-8, 9) / 4f);
    float[] trails;
    try (Device device = backend.open();
        Workspace workspace = new Workspace(device);
        Tape tape = Tape.inference(workspace)) {
      Matrix positions = tape.newMatrix(DataType.I32, 1, ROWS);
      Matrix offsets = tape.newMatrix(DataType.I32, 1, 2);
      Matrix vectors = tape.newMatrix(device.precision(), ROWS, WIDTH);
      int end = ModelShape.OWN_POSITIONS;
      device.write(positions, IntStream.range(end - ROWS, end).toArray());
      device.write(offsets, new int[] {0, ROWS});
      device.write(vectors, values);
      var tokens = new Tokens(positions, positions, Sequences.packed(offsets, ROWS));
      trails = new Trail(device.attention(), 2).of(tape.view(vectors), tokens, null).toArray();
    }
    double[] sum = new double[WIDTH];
    for (int row = 0; row < ROWS; row++) {
      double squares = 0;
      for (int i = 0; i < WIDTH; i++) {
        sum[i] = 0.7 * sum[i] + values[row * WIDTH + i];
        squares += sum[i] * sum[i];
      }
      for (int i = 0; i < WIDTH; i++) {
        assertEquals(sum[i] / Math.sqrt(squares / WIDTH), trails[row * WIDTH + i], 0.04);
      }
    }
  }
}
