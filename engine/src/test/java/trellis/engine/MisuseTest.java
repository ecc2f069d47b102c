package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static trellis.kernels.testing.Refusal.refused;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.layers.Branch;
import trellis.engine.layers.CrossEntropy;
import trellis.engine.layers.EmbeddingTable;
import trellis.engine.layers.LayerNorm;
import trellis.engine.layers.Linear;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.Optimizer;
import trellis.kernels.Sequences;
import trellis.kernels.testing.Backend;

@ParameterizedClass
@EnumSource(names = {"CPU", "CUDA_BF16"})
class MisuseTest {
  private static final Optimizer.Settings SETTINGS =
      new Optimizer.Settings(0.9f, 0.9f, 1e-8f, 0, 0);

  private final Device device;
  private final Workspace workspace;
  private final Parameters parameters;
  private final ParameterScope scope;
  private final Linear layer;

  MisuseTest(Backend backend) {
    device = backend.open();
    workspace = new Workspace(device);
    parameters = new Parameters(device);
    scope = parameters.newGroup("all").scope();
    layer = new Linear(scope, 8, 8);
  }

  @AfterEach
  void closeInTheWrongOrderAndTwice() {
    for (int i = 0; i < 2; i++) {
      device.close();
      parameters.close();
      workspace.close();
    }
  }

  private static Tensor row(Tape tape) {
    return tape.variable(1, 8, 1, 2, 3, 4, 5, 6, 7, 8);
  }

  private Matrix ints(int... values) {
    Matrix matrix = device.allocate(DataType.I32, 1, values.length);
    device.write(matrix, values);
    return matrix;
  }

  @Test
  void shapesAndIds() {
    LayerNorm norm = new LayerNorm(scope.child("norm"), 8);
    try (Tape tape = Tape.inference(workspace);
        EmbeddingTable table = new EmbeddingTable(device, scope.child("table"), 5, 8, 4)) {
      parameters.initialize(1);
      Tensor x = row(tape);
      Tensor wide = tape.newTensor(1, 16);
      refused("9 values do not fill [1, 8]", () -> tape.variable(1, 8, new float[9]));
      refused("no shape [-1, -8]", () -> tape.newTensor(-1, -8));
      refused("unlike I32", () -> tape.view(ints(1)));
      refused("must be [1, 16]", () -> Operations.add(x, wide));
      refused("input of weight must be [1, 8]", () -> layer.apply(wide));
      refused("each activation of a norm", () -> norm.apply(x, new Branch(wide), 0));
      refused("cannot split", () -> x.split(3));
      refused("id of row 0 is 5", () -> table.apply(tape, ints(5), ints(0), 0));
      refused("position of row 0 is 4", () -> table.apply(tape, ints(4), ints(4), 0));
      refused(
          "target of row 0 is 5",
          () -> new CrossEntropy(table.weight(), 5, 0).apply(x, ints(5), null));
      Sequences one = Sequences.packed(ints(0, 1), 1);
      var layout = new Attention.Layout(one, one, 2, false);
      refused("multiple of 8", () -> Operations.attend(device.attention(), layout, x, x, x));
    }
  }

  @Test
  void lifetimes() {
    Tape tape = Tape.training(workspace, null, false);
    Tensor x = row(tape);
    refused("still open", () -> Tape.inference(workspace));
    Tensor lost = tape.scoped(() -> row(tape), _ -> List.of());
    refused("is closed", lost::toArray);
    List<Matrix> leaked = new ArrayList<>();
    tape.scoped(() -> leaked.add(row(tape).value()));
    refused("is closed", () -> tape.record(List.of(x), leaked, () -> {}));

    Tensor y = Operations.add(x, x);
    tape.backward(y, x);
    refused("only variables keep theirs", y::gradientToArray);
    refused("only variables keep theirs", () -> tape.backward(y, x));
    assertArrayEquals(new float[] {2, 4, 6, 8, 10, 12, 14, 16}, x.gradientToArray());

    tape.close();
    tape.close();
    refused("tape is closed", x::toArray);
    refused("tape is closed", x::gradient);
    refused("tape is closed", () -> row(tape));
    refused("tape is closed", tape::backward);
    workspace.close();
    refused("workspace is closed", () -> Tape.inference(workspace));
  }

  @Test
  void otherTapesDevicesAndThreads() throws Exception {
    parameters.initialize(1);
    try (Device cpu = Backend.CPU.open();
        Tape other = Tape.training(new Workspace(cpu), null, false);
        Tape tape = Tape.inference(workspace);
        ExecutorService thread = Executors.newSingleThreadExecutor()) {
      Tensor x = row(tape);
      refused("another tape", () -> Operations.add(x, row(other)));
      refused("another tape", () -> other.backward(x, x));
      refused(
          device.precision() == DataType.BF16 ? "must be BF16" : "another device",
          () -> layer.apply(row(other)));
      refused("no backward pass", tape::backward);
      refused("no gradients", x::gradientToArray);
      thread.submit(() -> refused("another thread", () -> Operations.add(x, x))).get();
    }
  }

  @Test
  void parametersAndTheirOptimiser() {
    refused("two parameters are named weight", () -> new Linear(scope, 8, 8));
    refused("allocateGradients", parameters::gradients);
    try (AdamW optimizer = new AdamW(parameters, SETTINGS)) {
      refused("initialize or load", () -> optimizer.step(parameters.groups()));
      parameters.initialize(1);
      refused("before any parameter is used", () -> new Linear(scope.child("late"), 8, 8));
      float[] weights = parameters.snapshot().get("weight").values();
      refused(
          "no tensor bias",
          () -> parameters.load(Map.of("weight", new HostTensor(8, 8, new float[64]))));
      assertArrayEquals(weights, parameters.snapshot().get("weight").values());
      refused("cannot be NaN", () -> optimizer.prepare(Float.NaN, 1));
      optimizer.prepare(0, 1);
      refused("twice", () -> optimizer.step(List.of(scope.group(), scope.group())));
      refused("number of groups", () -> optimizer.restore(new AdamW.State(Map.of(), List.of())));
      refused(
          "not made for the group late",
          () -> optimizer.step(List.of(parameters.newGroup("late"))));
      parameters.close();
      refused("closed", () -> optimizer.step(List.of(scope.group())));
    }
  }

  @Test
  void aReplayAfterItsWorkspaceIsClosed() {
    parameters.initialize(1);
    Matrix input = device.allocate(device.precision(), 1, 8);
    try (Device.Replay replay =
        device.capture(
            () -> {
              try (Tape tape = Tape.inference(workspace)) {
                layer.apply(tape.view(input));
              }
            })) {
      replay.run();
      workspace.close();
      refused("closed", replay::run);
    }
  }
}
