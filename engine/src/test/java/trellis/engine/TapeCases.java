package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.Parameter;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.testing.Backend;

/** A device, a workspace and a training tape with a dropout key, for each test. */
@SuppressWarnings("NullAway.Init")
abstract class TapeCases {
  static final int[] KEY = {11, 12};

  @Parameter Backend backend;
  Device device;
  Workspace workspace;
  Parameters parameters;
  ParameterScope scope;
  Matrix key;
  Tape tape;
  private final SplittableRandom random = new SplittableRandom(7);

  @BeforeEach
  void open() {
    device = backend.open();
    workspace = new Workspace(device);
    parameters = new Parameters(device);
    scope = parameters.newGroup("all").scope();
    key = ints(KEY);
    tape = Tape.training(workspace, key, false);
  }

  @AfterEach
  void close() {
    if (device != null) {
      tape.close();
      device.close();
    }
  }

  void newTape() {
    tape.close();
    tape = Tape.training(workspace, key, false);
  }

  void initialize() {
    parameters.initialize(5);
    parameters.allocateGradients();
  }

  Matrix ints(int... values) {
    Matrix matrix = device.allocate(DataType.I32, 1, values.length);
    device.write(matrix, values);
    return matrix;
  }

  /** Values from -2 to 2, which bf16 holds exactly. */
  float[] values(int count) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = random.nextInt(-128, 129) / 64f;
    }
    return values;
  }

  Tensor random(int rows, int columns) {
    return tape.variable(rows, columns, values(rows * columns));
  }

  void assertClose(String what, float[] expected, float[] actual) {
    assertEquals(expected.length, actual.length, what);
    assertClose(what, i -> expected[i], actual);
  }

  void assertClose(String what, IntToDoubleFunction expected, float[] actual) {
    double tolerance = backend == Backend.CUDA_BF16 ? 3e-2 : 2e-5;
    for (int i = 0; i < actual.length; i++) {
      double value = expected.applyAsDouble(i);
      double allowed = Double.isFinite(value) ? tolerance * (1 + Math.abs(value)) : 0;
      assertEquals(value + 0.0, actual[i] + 0.0, allowed, what + " at " + i);
    }
  }
}
