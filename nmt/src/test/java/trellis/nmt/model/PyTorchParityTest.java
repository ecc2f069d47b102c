package trellis.nmt.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import trellis.engine.HostTensor;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.testing.Backend;
import trellis.nmt.Toys;
import trellis.nmt.data.Batch;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.decoding.PairScorer;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;

/**
 * The model under each switch against an independent one in PyTorch, and its search against its own
 * training pass. src/test/python/pytorch_fixture.py writes the fixture: the summed loss, and of
 * each gradient its norm and its products with {@code cos(i)} and {@code cos(2 i)}.
 */
@ParameterizedClass(name = "{0}")
@EnumSource(Backend.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PyTorchParityTest {
  @Parameter Backend backend;
  private Device device;

  @BeforeEach
  void openDevice() {
    if (device == null) {
      device = backend.open();
    }
  }

  @AfterParameterizedClassInvocation
  void closeDevice() {
    if (device != null) {
      device.close();
      device = null;
    }
  }

  static List<SwitchCase> cases() {
    return SwitchCase.ALL;
  }

  /** The cases with templates hold most switches between them, and a GPU compiles each anew. */
  List<SwitchCase> searchCases() {
    return cases().stream()
        .filter(c -> backend == Backend.CPU || (c.templates() && !c.name().equals("copy-relu")))
        .toList();
  }

  @ParameterizedTest
  @MethodSource("cases")
  void theLossAndEveryGradientAgree(SwitchCase which) throws IOException {
    assumeTrue(
        device.precision() == DataType.F32 || !which.name().equals("copy-relu"),
        "bf16 flips one of these weights' ReLUs, so the next two cases stand for it");
    JsonNode fixture;
    try (InputStream in = getClass().getResourceAsStream("pytorch.json")) {
      fixture = new ObjectMapper().readTree(in);
    }
    List<Example> examples = new ArrayList<>();
    fixture
        .get("batch")
        .forEach(e -> examples.add(new Example(ids(e.get(0)), ids(e.get(1)), ids(e.get(2)))));
    // Larger than the examples, so that there is filler.
    Capacity capacity = Capacity.fitting(64, List.of(Toys.set(examples)));
    try (Transformer model = which.create(device);
        Workspace workspace = new Workspace(device);
        Batch batch = new Batch(model, capacity, false)) {
      model.parameters().load(SwitchCase.weightsOf(model));
      model.parameters().allocateGradients();
      batch.load(examples, 0);
      double loss;
      try (Tape tape = Tape.training(workspace, null, false)) {
        Tokens template = which.templates() ? batch.template() : null;
        Tensor states = model.forward(tape, batch.source(), template, batch.target(), _ -> {});
        Matrix losses = model.loss(0.1f).apply(states, batch.expected(), null);
        tape.backward();
        float[] values = device.readFloats(losses);
        loss = IntStream.range(0, losses.rows()).mapToDouble(row -> values[2 * row]).sum();
      }
      Map<String, HostTensor> gradients = model.parameters().gradients();
      boolean exact = device.precision() == DataType.F32;
      JsonNode expected = fixture.get(which.name());
      assertEquals(expected.get("loss").asDouble(), loss, (exact ? 1e-6 : 2e-3) * loss);
      assertEquals(expected.size() - 1, gradients.size());
      gradients.forEach(
          (key, gradient) ->
              compare(key, expected.get(key), gradient.values(), exact ? 2e-5 : 0.15));
    }
  }

  /** Search has a cache, takes one token at a time, and holds its weights in another layout. */
  @ParameterizedTest
  @MethodSource("searchCases")
  void searchScoresAsTrainingDoes(SwitchCase which) {
    int[] source = {11, 39, 57, 54};
    int[] template = {7, 19};
    try (Transformer model = which.create(device)) {
      model.parameters().loadForInference(SwitchCase.weightsOf(model));
      List<Hypothesis> found;
      try (var search =
          new BeamSearch(
              EncoderDecoder.of(model, SwitchCase.SYMBOLS), new SearchSettings(2, 2, 1))) {
        Request request =
            Request.of(source, 1).withTemplate(which.templates() ? template : null).exactly(4);
        found = search.search(List.of(request)).getFirst();
      }
      List<Example> pairs =
          found.stream().map(h -> new Example(source, template, h.ids())).toList();
      List<PairScorer.Scored> scored = PairScorer.score(model, pairs, which.templates());
      double tolerance = device.precision() == DataType.F32 ? 1e-4 : 0.1;
      for (int i = 0; i < 2; i++) {
        assertEquals(scored.get(i).logProbability(), found.get(i).logProbability(), tolerance);
      }
    }
  }

  private static void compare(String name, JsonNode expected, float[] gradient, double tolerance) {
    double norm = expected.get(0).asDouble();
    for (int k = 0; k <= 2; k++) {
      double sum = 0;
      for (int i = 0; i < gradient.length; i++) {
        sum += gradient[i] * (k == 0 ? gradient[i] : Math.cos((double) k * i));
      }
      assertEquals(
          expected.get(k).asDouble(), k == 0 ? Math.sqrt(sum) : sum, tolerance * norm, name);
    }
  }

  private static int[] ids(JsonNode array) {
    return IntStream.range(0, array.size()).map(i -> array.get(i).asInt()).toArray();
  }
}
