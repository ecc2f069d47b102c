package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.HostTensor;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.testing.Backend;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.LanguageChoice;
import trellis.nmt.data.Batch;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.decoding.DecoderOnly;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.families.Families;
import trellis.nmt.families.TensorNames;
import trellis.nmt.generation.PromptCache;
import trellis.nmt.model.Transformer;
import trellis.nmt.pipeline.ModelFolder;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.OutputTokens;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.training.Objective;
import trellis.text.subword.SpecialIds;

/** T5 and the language models, against Transformers, on 90 tokens: well past every window. */
@ParameterizedClass(name = "{0}")
@EnumSource(Backend.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class FamiliesTest {
  private static final int PROMPT = 71;

  @TempDir static Path scratch;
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

  private boolean isExact() {
    return device.precision() == DataType.F32;
  }

  private Checkpoint open(RandomModel family) {
    assumeTrue(
        isExact() || family == RandomModel.FLAN_T5 || family == RandomModel.GEMMA2,
        "a GPU compiles each kernel anew, and these two use every one");
    return new ModelFolder(family.in(scratch)).open(LanguageChoice.NONE);
  }

  private Transformer load(Checkpoint model) {
    return model.modelsOn(device, false).load(model.weights(), false);
  }

  @ParameterizedTest
  @EnumSource(RandomModel.class)
  void aWholePassGivesItsLogProbabilities(RandomModel family) {
    JsonNode expected = family.expected(scratch);
    try (Transformer model = load(open(family))) {
      assertArrayEquals(
          expected.get("logProbabilities").valueStream().mapToDouble(JsonNode::asDouble).toArray(),
          losses(model, expected, false),
          isExact() ? 2e-4 : 0.5);
    }
  }

  @ParameterizedTest
  @EnumSource(RandomModel.class)
  void everyGradientHasItsLength(RandomModel family) {
    Checkpoint stored = open(family);
    assumeTrue(isExact());
    JsonNode expected = family.expected(scratch);
    Map<String, Double> theirs = new HashMap<>();
    expected
        .get("gradientNorms")
        .properties()
        .forEach(
            norm ->
                theirs.put(
                    norm.getKey().replace("language_model.", ""), norm.getValue().asDouble()));
    try (Transformer model = stored.modelsOn(device, false).create(false)) {
      stored.weights().use(model.parameters()::load);
      model.parameters().allocateGradients();
      losses(model, expected, true);
      Map<String, HostTensor> gradients = model.parameters().gradients();
      TensorNames names =
          Families.of(stored.spec().settings().config().orElseThrow()).tensors(model.shape());
      for (TensorNames.Link link : names.links()) {
        int first = 0;
        for (TensorNames.Part part : link.theirs()) {
          int end = first + part.rows() * part.columns();
          requireLength(
              theirs.remove(part.name()), gradients.get(link.ours()), first, end, part.name());
          first = end;
        }
      }
      for (TensorNames.Table table : names.tables()) {
        HostTensor gradient = gradients.get(table.ours());
        requireLength(
            theirs.remove(table.theirs().getFirst()),
            gradient,
            0,
            gradient.values().length,
            table.ours());
      }
      assertEquals(Map.of(), theirs);
    }
  }

  private static void requireLength(
      double expected, HostTensor gradient, int first, int end, String name) {
    double squares =
        IntStream.range(first, end).mapToDouble(i -> Math.pow(gradient.values()[i], 2)).sum();
    assertEquals(expected, Math.sqrt(squares), 1e-3 * expected + 1e-4, name);
  }

  /** The target's log-probabilities, and in training the gradients of their negated sum. */
  private double[] losses(Transformer model, JsonNode expected, boolean training) {
    List<Example> examples =
        List.of(
            new Example(RandomModel.ids(expected, "source"), RandomModel.ids(expected, "target")));
    try (Workspace workspace = new Workspace(device);
        Batch batch = new Batch(model, Capacity.of(examples), false)) {
      int rows = batch.load(examples, 0);
      try (Tape tape =
          training ? Tape.training(workspace, null, false) : Tape.inference(workspace)) {
        Tensor states = Objective.fullest(model).states(model, tape, batch);
        float[] losses = device.readFloats(model.loss(0).apply(states, batch.expected(), null));
        if (training) {
          tape.backward();
        }
        return IntStream.range(0, rows).mapToDouble(row -> -losses[2 * row + 1]).toArray();
      }
    }
  }

  @ParameterizedTest
  @EnumSource(RandomModel.class)
  void aSearchGivesItsGreedyOutputAndScoresAsAWholePassDoes(RandomModel family) {
    JsonNode expected = family.expected(scratch);
    try (Transformer model = load(open(family))) {
      SpecialIds ids = model.shape().ids();
      OutputTokens any = OutputTokens.endingWith(model.embedding().symbols(), ids.ends());
      boolean alone = model.shape().isLanguageModel();
      int[] target = RandomModel.ids(expected, "target");
      int given = alone ? PROMPT - 1 : 0;
      Request request =
          alone
              ? Request.ofPrompt(
                  IntStream.concat(IntStream.of(ids.start()), Arrays.stream(target, 0, given))
                      .toArray(),
                  20,
                  2048)
              : Request.of(RandomModel.ids(expected, "source"), 1).withLengths(1, 21);
      int[] rest = Arrays.copyOfRange(target, given, given + 20);
      try (var search =
          new BeamSearch(
              alone
                  ? new DecoderOnly(List.of(model), any)
                  : new EncoderDecoder(List.of(model), any),
              new SearchSettings(1, 1, 1))) {
        Request forced =
            request.withPrefix(rest).exactly(21).withSearch(new SearchSettings(2, 1, 1));
        List<List<Hypothesis>> found = search.search(List.of(request, forced));
        if (isExact()) {
          int[] greedy =
              IntStream.of(RandomModel.ids(expected, "greedy"))
                  .filter(id -> !ids.ends().contains(id))
                  .toArray();
          assertArrayEquals(greedy, found.getFirst().getFirst().ids());
        }
        assumeTrue(ids.ends().size() == 1, "a whole pass scores only the first of several ends");
        var shorter = expected.<ObjectNode>deepCopy();
        shorter.set("target", new JsonMapper().valueToTree(Arrays.copyOf(target, given + 20)));
        assertEquals(
            Arrays.stream(losses(model, shorter, false)).skip(given).sum(),
            found.getLast().getFirst().logProbability(),
            isExact() ? 1e-3 : 1);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(
      value = RandomModel.class,
      mode = EnumSource.Mode.EXCLUDE,
      names = {"T5", "FLAN_T5"})
  void aPromptReadInPartsGivesWhatItGivesWhole(RandomModel family) {
    JsonNode expected = family.expected(scratch);
    int[] target = RandomModel.ids(expected, "target");
    try (Transformer model = load(open(family));
        PromptCache cache = new PromptCache(model, 100)) {
      int[] ids =
          IntStream.concat(IntStream.of(model.shape().ids().start()), IntStream.of(target))
              .toArray();
      for (int end : new int[] {2, 6, 7, PROMPT, 89}) {
        float[] logits = cache.read(Arrays.copyOfRange(ids, cache.length(), end));
        double total =
            IntStream.range(0, logits.length).mapToDouble(i -> Math.exp(logits[i])).sum();
        assertEquals(
            expected.get("logProbabilities").get(end - 1).asDouble(),
            logits[ids[end]] - Math.log(total),
            isExact() ? 2e-4 : 0.5);
      }
    }
  }
}
