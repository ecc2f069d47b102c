package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.engine.layers.FeedForward;
import trellis.engine.layers.Linear;
import trellis.kernels.Device;
import trellis.kernels.Optimizer;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.CpuDevice;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.testing.Backend;

/** LoRA on frozen weights of each type, against finite differences of f64 loops. */
class AdapterTest {
  private static final int ROWS = 6, WIDTH = 32, HIDDEN = 64, RANK = 8;
  private static final float ALPHA = 12;

  @ParameterizedTest
  @CsvSource({
    "cpu, F32, 1e-4",
    "cpu, BF16, 1e-4",
    "cpu, INT8, 0.04",
    "cuda, F32, 1e-4",
    "cuda, BF16, 0.03"
  })
  void gradientsMatchFiniteDifferences(String name, WeightType type, double stated) {
    if (name.equals("cuda")) {
      Backend.CUDA_F32.open().close(); // Skips the test without a GPU.
    }
    try (Device device =
        new DeviceChoice(name, type, 1, CudaDevice.GemmLibrary.CUBLASLT, 4).open()) {
      // A processor with bf16 instructions rounds the inputs too, as a GPU does.
      boolean roundsInputs =
          type == WeightType.BF16 && device instanceof CpuDevice cpu && cpu.usesOneDnn();
      double tolerance = roundsInputs ? 0.03 : stated;
      Parameters parameters = new Parameters(device);
      ParameterGroup base = parameters.newGroup("base");
      ParameterScope scope =
          base.scope().withAdapters(new Adapters(parameters.newGroup("adapters"), RANK, ALPHA));
      FeedForward network = new FeedForward(scope, WIDTH, HIDDEN);
      var random = new SplittableRandom(1);
      Map<String, HostTensor> values = new HashMap<>();
      Stream.concat(base.parameters().stream(), parameters.all().stream())
          .forEach(p -> values.put(p.name(), draw(p.rows(), p.columns(), random)));
      // Far from its kink, so that no rounding flips a ReLU.
      float[] bias = values.get("expand.bias").values();
      for (int i = 0; i < bias.length; i++) {
        bias[i] = i % 2 == 0 ? 2 : -2;
      }
      parameters.freeze(List.of(base), values);
      parameters.load(values);
      AdamW optimizer = new AdamW(parameters, new Optimizer.Settings(0.9f, 0.99f, 1e-8f, 0, 0));
      assertEquals(
          Set.of("expand.lora_a", "expand.lora_b", "contract.lora_a", "contract.lora_b"),
          parameters.snapshot().keySet());
      assertEquals(8, optimizer.state().moments().size());

      // The oracle has the weights as they were rounded.
      Map<String, double[]> exact = new HashMap<>();
      Stream.concat(base.parameters().stream(), parameters.all().stream())
          .forEach(p -> exact.put(p.name(), widen(device.readFloats(p.working()))));
      float[] inputs = draw(ROWS, WIDTH, random).values();
      float[] upstream = draw(ROWS, WIDTH, random).values();
      double[] x = widen(inputs);
      DoubleSupplier loss =
          () -> {
            double[] y = network(exact, x);
            return IntStream.range(0, y.length).mapToDouble(i -> y[i] * upstream[i]).sum();
          };
      try (Tape tape = Tape.training(new Workspace(device), null, false)) {
        Tensor input = tape.variable(ROWS, WIDTH, inputs);
        Tensor y = network.apply(input).values();
        assertNear("y", network(exact, x), y.toArray(), tolerance);
        tape.backward(y, tape.variable(ROWS, WIDTH, upstream));
        assertNear("dx", differences(x, loss), input.gradientToArray(), tolerance);
      }
      parameters
          .gradients()
          .forEach(
              (key, found) ->
                  assertNear(key, differences(exact.get(key), loss), found.values(), tolerance));
    }
  }

  @Test
  void aNewAdapterChangesNothingAndAMergedOneIsTheSame() {
    var random = new SplittableRandom(2);
    HostTensor weights = draw(HIDDEN, WIDTH, random);
    float[] x = draw(1, WIDTH, random).values();
    try (Device device = Backend.CPU.open()) {
      Parameters parameters = new Parameters(device);
      ParameterGroup base = parameters.newGroup("base");
      Linear plain = new Linear(base.scope(), WIDTH, HIDDEN, Initializer.constant(0), null);
      Linear adapted = plain.withAdapter(parameters.newGroup("adapters").scope(), RANK, ALPHA);
      parameters.freeze(List.of(base), Map.of("weight", weights));
      parameters.initialize(1);
      assertArrayEquals(apply(plain, device, x), apply(adapted, device, x));

      HostTensor a = draw(RANK, WIDTH, random);
      HostTensor b = draw(HIDDEN, RANK, random);
      parameters.load(Map.of(Adapters.A, a, Adapters.B, b));
      Parameters others = new Parameters(device);
      Linear merged =
          new Linear(others.newGroup("all").scope(), WIDTH, HIDDEN, Initializer.constant(0), null);
      others.loadForInference(Map.of("weight", Adapters.merged(weights, a, b, ALPHA)));
      assertArrayEquals(apply(adapted, device, x), apply(merged, device, x), 1e-5f);
    }
  }

  private static float[] apply(Linear layer, Device device, float[] x) {
    try (Tape tape = Tape.inference(new Workspace(device))) {
      return layer.apply(tape.variable(1, x.length, x)).toArray();
    }
  }

  /** Without the last bias, which a feed-forward network leaves to its norm. */
  private static double[] network(Map<String, double[]> p, double[] x) {
    double[] hidden = layer(p, "expand.", x);
    double[] bias = p.get("expand.bias");
    Arrays.setAll(hidden, i -> Math.max(0, hidden[i] + bias[i % HIDDEN]));
    return layer(p, "contract.", hidden);
  }

  private static double[] layer(Map<String, double[]> p, String name, double[] x) {
    double[] y = times(x, p.get(name + "weight"));
    double[] added = times(times(x, p.get(name + "lora_a")), p.get(name + "lora_b"));
    Arrays.setAll(y, i -> y[i] + ALPHA / RANK * added[i]);
    return y;
  }

  private static double[] times(double[] x, double[] weights) {
    int inputs = x.length / ROWS;
    int outputs = weights.length / inputs;
    double[] y = new double[ROWS * outputs];
    for (int i = 0; i < y.length; i++) {
      for (int k = 0; k < inputs; k++) {
        y[i] += x[i / outputs * inputs + k] * weights[i % outputs * inputs + k];
      }
    }
    return y;
  }

  private static double[] differences(double[] values, DoubleSupplier loss) {
    double before = loss.getAsDouble();
    double[] slopes = new double[values.length];
    for (int i = 0; i < values.length; i++) {
      double kept = values[i];
      values[i] += 1e-6;
      slopes[i] = (loss.getAsDouble() - before) / 1e-6;
      values[i] = kept;
    }
    return slopes;
  }

  private static void assertNear(String name, double[] expected, float[] found, double tolerance) {
    double largest = Arrays.stream(expected).map(Math::abs).max().orElseThrow();
    assertTrue(largest > 0.01, name + " is all but zero");
    assertArrayEquals(expected, widen(found), tolerance * largest, name);
  }

  private static HostTensor draw(int rows, int columns, SplittableRandom random) {
    float[] values = new float[rows * columns];
    Initializer.normal(0.2).fill(values, random);
    return new HostTensor(rows, columns, values);
  }

  private static double[] widen(float[] values) {
    return IntStream.range(0, values.length).mapToDouble(i -> values[i]).toArray();
  }
}
