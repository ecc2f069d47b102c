package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.layers.Linear;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.Optimizer;
import trellis.kernels.testing.Backend;

/** Programs that use no formula, as the first release's manual taught them, must keep working. */
class OwnOperationTest {
  @ParameterizedTest
  @EnumSource(Backend.class)
  void aStepFromAnUpstreamGradientShrinksTheOutput(Backend backend) {
    try (Device device = backend.open();
        Parameters parameters = new Parameters(device);
        Workspace workspace = new Workspace(device)) {
      Linear layer = new Linear(parameters.newGroup("all").scope(), 8, 8);
      parameters.initialize(1);
      AdamW optimizer = new AdamW(parameters, new Optimizer.Settings(0.9f, 0.98f, 1e-8f, 0, 0));
      optimizer.prepare(1e-3f, 1);
      double[] squares = new double[2];
      for (int step = 0; step < 2; step++) {
        try (Tape tape = Tape.training(workspace, null, false)) {
          Tensor y = layer.apply(tape.variable(1, 8, 1, 2, 3, 4, 5, 6, 7, 8));
          for (float value : y.toArray()) {
            squares[step] += value * value;
          }
          tape.backward(y, y);
        }
        optimizer.step(parameters.groups());
      }
      assertTrue(squares[1] < squares[0]);
    }
  }

  @Test
  void aRecordedOperationOnTheCpuWritesItsParametersGradient() {
    try (Device device = Backend.CPU.open();
        Parameters parameters = new Parameters(device);
        Workspace workspace = new Workspace(device);
        Tape tape = Tape.training(workspace, null, false)) {
      Parameter gain =
          parameters.newGroup("all").scope().declare("gain", 1, 2, Initializer.constant(3));
      parameters.initialize(1);
      parameters.allocateGradients();
      Tensor x = tape.variable(1, 2, 1, 2);
      Matrix input = x.value();
      Tensor y = tape.newTensor(1, 2);
      multiply(device, input, gain.working(), y.value());
      tape.record(
          List.of(y),
          List.of(input),
          () -> {
            Matrix dy = y.gradient();
            x.addGradientBy(dx -> multiply(device, dy, gain.working(), dx));
            tape.addGradients(
                List.of(gain),
                List.of(dy, input),
                _ -> multiply(device, dy, input, gain.gradient()));
          });
      Tensor z = Operations.combine(2, Operations.multiply(y, y), 1, Operations.add(y, x));
      tape.backward(z, tape.variable(1, 2, 1, 1));
      assertArrayEquals(new float[] {40, 76}, x.gradientToArray());
      assertArrayEquals(new float[] {13, 50}, device.readFloats(gain.gradient()));
    }
  }

  private static void multiply(Device device, Matrix a, Matrix b, Matrix out) {
    float[] x = device.readFloats(a);
    float[] y = device.readFloats(b);
    device.write(out, new float[] {x[0] * y[0], x[1] * y[1]});
  }
}
