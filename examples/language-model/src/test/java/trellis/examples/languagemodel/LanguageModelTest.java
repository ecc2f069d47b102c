package trellis.examples.languagemodel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URL;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.HostTensor;
import trellis.engine.Parameter;
import trellis.engine.Parameters;
import trellis.engine.Safetensors;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.examples.languagemodel.LanguageModel.Shape;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.testing.Backend;

class LanguageModelTest {
  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_BF16"})
  void itLearnsAText(Backend backend) {
    // With no context the least loss on it is 2.35, and with one byte of context 0.95.
    byte[] text = "the cat sat on the mat and the dog ran to the barn. ".repeat(4).getBytes(UTF_8);
    try (Device device = backend.open()) {
      float loss = LanguageModel.train(device, new Shape(1, 32, 2, 1, 16, 48, 2, 32), text, 100);
      assertTrue(loss < 0.5, "the loss is " + loss);
    }
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void itGivesPyTorchsLossAndGradients(Backend backend) throws Exception {
    // Written by bench/peers/torch_language_model.py.
    URL file = Objects.requireNonNull(getClass().getResource("/pytorch.safetensors"));
    Map<String, HostTensor> fixture = Safetensors.read(Path.of(file.toURI()));
    // In bf16, PyTorch itself is 0.03 off.
    double tolerance = backend == Backend.CUDA_BF16 ? 5e-2 : 1e-5;
    try (Device device = backend.open();
        Parameters parameters = new Parameters(device);
        Workspace workspace = new Workspace(device);
        Tape tape = Tape.training(workspace, null, false)) {
      Shape shape = new Shape(2, 24, 4, 2, 16, 20, 3, 11);
      var model = new LanguageModel(device, parameters.newGroup("all").scope(), shape);
      parameters.load(fixture);
      parameters.allocateGradients();
      Tensor loss =
          model.loss(tape, ids(device, fixture, "bytes"), ids(device, fixture, "targets"));
      loss.backward();
      assertClose(fixture, "loss", loss.toArray(), tolerance / 10);
      for (Parameter p : parameters.all()) {
        assertClose(fixture, "gradient." + p.name(), device.readFloats(p.gradient()), tolerance);
      }
    }
  }

  private static Matrix ids(Device device, Map<String, HostTensor> fixture, String name) {
    float[] values = Objects.requireNonNull(fixture.get(name)).values();
    return LanguageModel.ints(device, IntStream.range(0, values.length).map(i -> (int) values[i]));
  }

  /** By the length of the difference, over that of PyTorch's tensor. */
  private static void assertClose(
      Map<String, HostTensor> fixture, String name, float[] actual, double tolerance) {
    float[] expected = Objects.requireNonNull(fixture.get(name), name).values();
    assertEquals(expected.length, actual.length, name);
    double error = 0;
    double size = 0;
    for (int i = 0; i < expected.length; i++) {
      error += Math.pow(actual[i] - expected[i], 2);
      size += Math.pow(expected[i], 2);
    }
    assertEquals(0, Math.sqrt(error / size), tolerance, name);
  }
}
