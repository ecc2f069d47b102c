package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.kernels.Device;
import trellis.kernels.testing.Backend;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.LanguageChoice;
import trellis.nmt.data.Batch;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.decoding.DecoderOnly;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.model.Transformer;
import trellis.nmt.pipeline.ModelFolder;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.OutputTokens;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.training.Objective;
import trellis.text.Lines;
import trellis.text.chat.ChatMessage;
import trellis.text.chat.ChatTemplate;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.subword.SpecialIds;

/**
 * Real weights in f32, against what src/test/python/published_outputs.py got from Transformers. It
 * runs if {@code -Dtrellis.models} names a folder to keep the downloads in, and the hub answers.
 * {@code -Dtrellis.outputs} may name a folder with more lines than the three model-written ones.
 */
class PublishedWeightsTest {
  private static final int NEW_TOKENS = 32;
  private static final Path OUTPUTS =
      Path.of(System.getProperty("trellis.outputs", "src/test/resources/published"));

  private static Path fetched(String id) {
    String kept = System.getProperty("trellis.models");
    assumeTrue(kept != null, "no folder was given for the downloads");
    Path folder = Path.of(kept).resolve(id.substring(id.indexOf('/') + 1));
    if (!Files.exists(folder.resolve("config.json"))) {
      Command.Result fetch = Command.of("fetch", id, folder).run();
      assumeTrue(fetch.exitCode() == 0, fetch.err());
    }
    return folder;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "google-t5/t5-small",
        "google/flan-t5-small",
        "HuggingFaceTB/SmolLM2-135M-Instruct"
      })
  void agreesWithTransformers(String id) throws IOException {
    Path folder = fetched(id);
    List<String> lines = Lines.read(OUTPUTS.resolve("lines.txt"));
    List<JsonNode> cases =
        new JsonMapper()
            .readerFor(JsonNode.class)
            .<JsonNode>readValues(OUTPUTS.resolve(folder.getFileName() + ".jsonl").toFile())
            .readAll();
    Checkpoint stored = new ModelFolder(folder).open(new LanguageChoice("en", "de"));
    PretrainedTokenizer tokenizer =
        stored.codec().vocabulary().imported().orElseThrow().tokenizer();
    try (Device device = Backend.CPU.open();
        Transformer model = stored.modelsOn(device, false).load(stored.weights(), false)) {
      boolean alone = model.shape().isLanguageModel();
      ChatTemplate chat = alone ? ChatTemplate.of(tokenizer) : null;
      List<Request> requests = new ArrayList<>();
      double worst = 0;
      for (int i = 0; i < lines.size(); i++) {
        int[] prompt =
            alone
                ? chat.encode(List.of(ChatMessage.user(lines.get(i))))
                : tokenizer.encode("translate English to German: " + lines.get(i));
        int[] expected = RandomModel.ids(cases.get(i), "prompt");
        assertArrayEquals(
            Arrays.copyOf(expected, expected.length - (alone ? 0 : 1)), prompt, lines.get(i));
        worst = Math.max(worst, worstError(model, prompt, cases.get(i)));
        requests.add(
            alone
                ? Request.ofPrompt(prompt, NEW_TOKENS, model.shape().maxPositions())
                : Request.of(prompt, 1).withLengths(1, NEW_TOKENS + 1));
      }
      SpecialIds ids = model.shape().ids();
      OutputTokens any = OutputTokens.endingWith(model.embedding().symbols(), ids.ends());
      try (var search =
          new BeamSearch(
              alone
                  ? new DecoderOnly(List.of(model), any)
                  : new EncoderDecoder(List.of(model), any),
              new SearchSettings(1, 1, 1))) {
        List<List<Hypothesis>> found = search.search(requests);
        long equal =
            IntStream.range(0, lines.size())
                .filter(
                    i ->
                        Arrays.equals(
                            IntStream.of(RandomModel.ids(cases.get(i), "greedy"))
                                .filter(t -> t != ids.end())
                                .toArray(),
                            found.get(i).getFirst().ids()))
                .count();
        String summary =
            "%s: %d of %d greedy outputs are equal, and log-probabilities are within %.6f"
                .formatted(id, equal, lines.size(), worst);
        System.out.println(summary);
        assertTrue(worst < 1e-3 && equal >= 0.98 * lines.size(), summary);
      }
    }
  }

  /** Over the tokens of Transformers' output. */
  private static double worstError(Transformer model, int[] prompt, JsonNode expected) {
    int[] output = RandomModel.ids(expected, "greedy");
    boolean alone = model.shape().isLanguageModel();
    var pair = new Example(prompt, output);
    List<Example> examples = List.of(alone ? pair.continued(model.shape().ids().end()) : pair);
    try (Workspace workspace = new Workspace(model.device());
        Batch batch = new Batch(model, Capacity.of(examples), false)) {
      batch.load(examples, 0);
      try (Tape tape = Tape.inference(workspace)) {
        Tensor states = Objective.fullest(model).states(model, tape, batch);
        float[] losses =
            model.device().readFloats(model.loss(0).apply(states, batch.expected(), null));
        int first = alone ? prompt.length - 1 : 0;
        return IntStream.range(0, output.length)
            .mapToDouble(
                i ->
                    Math.abs(
                        losses[2 * (first + i) + 1]
                            + expected.get("logProbabilities").get(i).asDouble()))
            .max()
            .orElseThrow();
      }
    }
  }

  @Test
  void theReadmesExampleTranslates() {
    assertEquals(
        List.of("Das Haus ist wunderbar."),
        Command.translate(fetched("google-t5/t5-small"))
            .set("--source-lang en --target-lang de")
            .run("The house is wonderful.\n")
            .lines());
  }
}
