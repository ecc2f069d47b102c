package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.layers.FeedForward;
import trellis.engine.layers.LayerNorm;
import trellis.engine.layers.Linear;
import trellis.engine.layers.Norm;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.kernels.testing.Backend;

/** The tape's gradients against finite differences of its own forward pass. */
class AutogradTest {
  private static final int ROWS = 7;
  private static final int WIDTH = 16;
  private static final float STEP = 5e-4f;

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_F32"})
  void aTensorUsedManyTimesSumsItsGradients(Backend backend) {
    check(
        backend,
        (_, _) ->
            x ->
                Operations.add(
                    Operations.multiply(x, x),
                    Operations.sigmoidGate(x, Operations.softmax(x), x)));
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_F32"})
  void aSplitMayBeUsedInPartAndAsAWhole(Backend backend) {
    check(
        backend,
        (scope, _) -> {
          Linear widen = new Linear(scope.child("widen"), WIDTH, 3 * WIDTH);
          Linear narrow = new Linear(scope.child("narrow"), 3 * WIDTH, WIDTH);
          new Linear(scope.child("unused"), WIDTH, WIDTH);
          return x -> {
            Tensor wide = widen.apply(x);
            Tensor whole = narrow.apply(wide);
            List<Tensor> parts = wide.split(3);
            return Operations.multiply(
                whole, Operations.combine(2, parts.get(0), -1, parts.get(2)));
          };
        });
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_F32"})
  void aPreNormBlockWithDropoutAndSharedLayers(Backend backend) {
    check(
        backend,
        (scope, device) -> {
          Linear qkv = new Linear(scope.child("qkv"), WIDTH, 3 * WIDTH);
          Linear out = new Linear(scope.child("out"), WIDTH, WIDTH);
          FeedForward feedForward = new FeedForward(scope.child("ffn"), WIDTH, 24);
          LayerNorm norm = new LayerNorm(scope.child("norm"), WIDTH);
          Matrix offsets = device.allocate(DataType.I32, 1, 3);
          device.write(offsets, new int[] {0, 2, ROWS});
          Sequences sentences = Sequences.packed(offsets, ROWS);
          var layout = new Attention.Layout(sentences, sentences, 1, true);
          return x -> {
            List<Tensor> parts = qkv.apply(norm.apply(x)).split(3);
            Tensor attended =
                Operations.attend(
                    device.attention(), layout, parts.get(0), parts.get(1), parts.get(2));
            Norm.Result first = norm.applyKeepingSum(x, out.branch(attended), 0.25f);
            Tensor second = norm.apply(first.sum(), feedForward.apply(first.normalized()), 0.25f);
            return Linear.sum(out, second, out, x);
          };
        });
  }

  private static void check(
      Backend backend, BiFunction<ParameterScope, Device, UnaryOperator<Tensor>> build) {
    SplittableRandom random = new SplittableRandom(3);
    try (Device device = backend.open();
        Workspace workspace = new Workspace(device);
        Parameters parameters = new Parameters(device)) {
      UnaryOperator<Tensor> function = build.apply(parameters.newGroup("all").scope(), device);
      parameters.initialize(5);
      parameters.allocateGradients();
      Matrix key = device.allocate(DataType.I32, 1, 2);
      device.write(key, new int[] {11, 12});
      float[] upstream = random(random, ROWS * WIDTH);
      Map<String, HostTensor> point = new HashMap<>(parameters.snapshot());
      point.put("x", new HostTensor(ROWS, WIDTH, random(random, ROWS * WIDTH)));

      Map<String, HostTensor> gradients = new HashMap<>();
      for (int pass = 0; pass < 2; pass++) { // The second must replace what the first left.
        try (Tape tape = Tape.training(workspace, key, false)) {
          Tensor x = tape.variable(ROWS, WIDTH, point.get("x").values());
          tape.backward(function.apply(x), tape.variable(ROWS, WIDTH, upstream));
          gradients.putAll(parameters.gradients());
          gradients.put("x", new HostTensor(ROWS, WIDTH, x.gradientToArray()));
        }
      }
      ToDoubleFunction<Map<String, HostTensor>> objective =
          at -> {
            parameters.load(at);
            try (Tape tape = Tape.training(workspace, key, false)) {
              return dot(
                  function.apply(tape.variable(ROWS, WIDTH, at.get("x").values())).toArray(),
                  upstream);
            }
          };
      for (String name : point.keySet().stream().sorted().toList()) {
        float[] direction = random(random, point.get(name).values().length);
        double slope =
            (objective.applyAsDouble(moved(point, name, direction, STEP))
                    - objective.applyAsDouble(moved(point, name, direction, -STEP)))
                / (2 * STEP);
        assertEquals(
            slope,
            dot(gradients.get(name).values(), direction),
            0.01 * (1 + Math.abs(slope)),
            name);
      }
    }
  }

  private static Map<String, HostTensor> moved(
      Map<String, HostTensor> point, String name, float[] direction, float step) {
    HostTensor old = point.get(name);
    float[] values = old.values().clone();
    for (int i = 0; i < values.length; i++) {
      values[i] += step * direction[i];
    }
    Map<String, HostTensor> moved = new HashMap<>(point);
    moved.put(name, new HostTensor(old.rows(), old.columns(), values));
    return moved;
  }

  private static float[] random(SplittableRandom random, int count) {
    float[] values = new float[count];
    Initializer.uniform(1).fill(values, random);
    return values;
  }

  private static double dot(float[] a, float[] b) {
    double sum = 0;
    for (int i = 0; i < a.length; i++) {
      sum += (double) a[i] * b[i];
    }
    return sum;
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void anAccumulatingTapeAddsToTheGradients(Backend backend) {
    try (Device device = backend.open();
        Workspace workspace = new Workspace(device);
        Parameters parameters = new Parameters(device)) {
      Linear layer = new Linear(parameters.newGroup("all").scope(), 8, 8);
      parameters.initialize(1);
      parameters.allocateGradients();
      float[] row = {1, 2, 3, 4, 5, 6, 7, 8};
      for (int pass = 0; pass < 3; pass++) {
        try (Tape tape = Tape.training(workspace, null, pass > 0)) {
          tape.backward(layer.apply(tape.variable(1, 8, row)), tape.variable(1, 8, row));
        }
      }
      assertArrayEquals(
          new float[] {3, 6, 9, 12, 15, 18, 21, 24}, parameters.gradients().get("bias").values());
      assertEquals(3 * 2 * 8, parameters.gradients().get("weight").values()[15]);
    }
  }
}
