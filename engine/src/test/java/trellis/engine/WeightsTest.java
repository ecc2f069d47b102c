package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.kernels.testing.Refusal.refused;

import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.layers.EmbeddingTable;
import trellis.engine.layers.LayerNorm;
import trellis.engine.layers.Linear;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.Optimizer;
import trellis.kernels.testing.Backend;

/** How parameters get their values, and what is refused until they have them. */
class WeightsTest {
  private static final Optimizer.Settings SETTINGS =
      new Optimizer.Settings(0.9f, 0.99f, 1e-8f, 0, 0);

  /** Its table both embeds and scores, as a translation model's does. */
  private static final class Model {
    private static final int WIDTH = 64;

    final Parameters parameters;
    final EmbeddingTable table;
    final Linear layer;
    final LayerNorm norm;
    final Parameter exact;

    Model(Device device) {
      parameters = new Parameters(device);
      ParameterScope scope = parameters.newGroup("all").scope();
      table = new EmbeddingTable(device, scope.child("table"), 190, WIDTH, 4);
      layer =
          new Linear(
              scope.child("layer"),
              WIDTH,
              WIDTH,
              Initializer.fanIn(WIDTH),
              Initializer.fanIn(WIDTH));
      norm = new LayerNorm(scope.child("norm"), WIDTH);
      exact = scope.declareF32("exact", 2, 3, Initializer.normal(1));
    }

    float[] logits() {
      Device device = parameters.device();
      try (Workspace workspace = new Workspace(device);
          Tape tape = Tape.inference(workspace)) {
        Matrix ids = tape.newMatrix(DataType.I32, 2, 3);
        device.write(ids, new int[] {189, 0, 77, 0, 1, 2});
        Matrix logits = tape.newMatrix(DataType.F32, 3, table.weight().rows());
        Tensor embedded = table.apply(tape, ids.rows(0, 1), ids.rows(1, 1), 0);
        table.score(norm.apply(layer.apply(embedded)), logits, false);
        return device.readFloats(logits);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void inferenceHoldsOneCopyAndComputesTheSameBits(Backend backend) {
    try (Device device = backend.open()) {
      Model trainable = new Model(device);
      trainable.parameters.initialize(1);
      float[] expected = trainable.logits();
      Map<String, HostTensor> weights = trainable.parameters.snapshot();
      refused("before any other use", () -> trainable.parameters.loadForInference(weights));

      Model model = new Model(device);
      long before = device.memory().used();
      model.parameters.loadForInference(weights);
      assertArrayEquals(expected, model.logits());
      assertArrayEquals(expected, model.logits(), "once the weights have been repacked");
      double bytesAWeight = (device.memory().used() - before) / (double) model.parameters.count();
      assertEquals(device.precision().bytes(), bytesAWeight, 0.1);
      assertArrayEquals(weights.get("exact").values(), device.readFloats(model.exact.master()));
      refused("cannot be trained", () -> new AdamW(model.parameters, SETTINGS));

      refused("all frozen", model.parameters::snapshot);
      assertArrayEquals(
          device.readFloats(trainable.table.weight().working()),
          device.readFloats(model.table.weight().working()));
      model.parameters.close();
      assertEquals(before, device.memory().used());
    }
  }

  /** In bf16, a step of 0.0001 would leave a weight of 1 as it was. */
  @ParameterizedTest
  @EnumSource(Backend.class)
  void anOptimiserOfOnesOwnWorksInF32(Backend backend) {
    try (Device device = backend.open()) {
      Parameters parameters = new Parameters(device);
      Parameter p = parameters.newGroup("all").scope().declare("p", 2, 2, Initializer.constant(1));
      parameters.initialize(1);
      parameters.allocateGradients();
      Workspace workspace = new Workspace(device);
      try (Tape tape = Tape.training(workspace, null, false)) {
        Tensor exact = Operations.add(Operations.cast(tape.parameter(p), DataType.F32), 1e-4f);
        assertEquals(1.0001f, exact.toArray()[3], 1e-6);
        Operations.sum(Operations.square(exact)).backward();
      }
      try (Tape tape = Tape.inference(workspace)) {
        p.assign(
            Operations.combine(1, tape.viewF32(p.master()), -5e-5f, tape.viewF32(p.gradient())));
      }
      assertEquals(0.9999f, device.readFloats(p.master())[3], 1e-6);
    }
  }

  @Test
  void onlyAGroupThatTrainsIsLimitedTo2To31Values() {
    try (Device device = Backend.CPU.open()) {
      Parameters parameters = new Parameters(device);
      ParameterScope scope = parameters.newGroup("all").scope();
      for (String name : List.of("a", "b", "c")) {
        scope.declareTable(name, 262_144, 3840, Initializer.constant(0));
      }
      assertEquals(3L * 262_144 * 3840, parameters.count());
      refused("freeze it, or split it", parameters::allocateGradients);
    }
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void nothingRunsWithoutValuesOrALearningRate(Backend backend) {
    try (Device device = backend.open()) {
      Model model = new Model(device);
      refused("initialize or load", model::logits);
      refused("initialize or load", model.parameters::snapshot);
      AdamW optimizer = new AdamW(model.parameters, SETTINGS);
      Runnable step = () -> optimizer.step(model.parameters.groups());
      Device.Replay captured = device.capture(step);
      refused("initialize or load", captured::run);
      model.parameters.initialize(1);
      refused("call prepare", step::run);
      refused("call prepare", captured::run);
      optimizer.prepare(0.1f, 1);
      captured.run();

      Linear late = new Linear(model.parameters.newGroup("late").scope(), 1, 1);
      try (Tape tape = Tape.inference(new Workspace(device))) {
        refused("group late have no values", () -> late.apply(tape.variable(1, 1, 1)));
      }
    }
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void aNetworkOfAnyWidthLearns(Backend backend) {
    int rows = 13;
    float[] inputs = new float[3 * rows];
    Initializer.uniform(1).fill(inputs, new SplittableRandom(1));
    float[] products = new float[rows];
    for (int row = 0; row < rows; row++) {
      products[row] = inputs[3 * row] * inputs[3 * row + 1] - inputs[3 * row + 2];
    }
    try (Device device = backend.open()) {
      Parameters parameters = new Parameters(device);
      ParameterScope scope = parameters.newGroup("all").scope();
      Linear hidden = new Linear(scope.child("hidden"), 3, 32);
      Linear output = new Linear(scope.child("output"), 32, 1);
      parameters.initialize(1);
      AdamW optimizer = new AdamW(parameters, SETTINGS);
      optimizer.prepare(0.02f, 1f / rows);
      Workspace workspace = new Workspace(device);
      float[] errors = {};
      for (int step = 0; step < 60; step++) {
        try (Tape tape = Tape.training(workspace, null, false)) {
          Tensor h = hidden.apply(tape.variable(rows, 3, inputs));
          Tensor y = output.apply(Operations.multiply(h, h));
          Tensor error = Operations.combine(1, y, -1, tape.variable(rows, 1, products));
          errors = error.toArray();
          tape.backward(error, error);
        }
        optimizer.step(parameters.groups());
      }
      for (float error : errors) {
        assertTrue(Math.abs(error) < 0.1, "an error of " + error);
      }
    }
  }
}
