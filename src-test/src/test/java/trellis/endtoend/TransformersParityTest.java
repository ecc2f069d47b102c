package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.testing.Backend;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.Example;
import trellis.nmt.decoding.PairScorer;
import trellis.nmt.model.Transformer;
import trellis.nmt.pipeline.ModelFolder;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.translate.NeuralTranslator;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.text.Lines;

/** Each family's ids, log-probabilities and greedy outputs, against those of Transformers. */
@ParameterizedClass(name = "{0}")
@EnumSource(Backend.class)
class TransformersParityTest {
  @Parameter Backend backend;
  @TempDir Path scratch;

  @ParameterizedTest
  @EnumSource(Published.class)
  void agreesWithTransformers(Published family) throws IOException {
    assumeTrue(
        backend == Backend.CPU
            || family == Published.MARIAN
            || (backend == Backend.CUDA_F32 && family == Published.BART),
        "a GPU compiles each kernel anew, and these cases use every one");
    Path folder = family.in(scratch);
    Checkpoint model = new ModelFolder(folder).open(family.languages);
    TextCodec codec = model.codec();
    try (Device device = backend.open();
        Transformer whole = model.modelsOn(device, false).load(model.weights(), false);
        NeuralTranslator greedy = translator(List.of(model), device);
        NeuralTranslator twice = translator(List.of(model, model), device)) {
      boolean exact = device.precision() == DataType.F32;
      List<JsonNode> cases = Published.cases(folder);
      for (JsonNode expected : backend == Backend.CPU ? cases : cases.subList(1, 2)) {
        var request = Sentence.of(expected.get("source").asText());
        String target = expected.get("target").asText();
        var pair =
            new Example(codec.encodeSource(request.source()).whole(), codec.encodeTarget(target));
        assertArrayEquals(numbers(expected, "sourceIds"), rows(model, pair.source()));
        assertArrayEquals(numbers(expected, "targetIds"), rows(model, pair.target()));

        double[] each = numbers(expected, "logProbabilities");
        PairScorer.Scored scored = PairScorer.score(whole, List.of(pair), false).getFirst();
        assertArrayEquals(each, scored.logProbabilities(), exact ? 1e-4 : 0.2);
        for (NeuralTranslator stepwise : List.of(greedy, twice)) {
          assertEquals(
              Arrays.stream(each).sum(),
              best(stepwise, request.withTranslation(target)).logProbability(),
              exact ? 1e-3 : 0.5);
        }
        if (exact) {
          assertEquals(
              String.join(" ", Lines.split(expected.get("greedy").asText())),
              best(greedy, request).text());
        }
      }
    }
  }

  private static NeuralTranslator translator(List<Checkpoint> members, Device device) {
    return new NeuralTranslator(
        members,
        device,
        new SearchSettings(1, 1, 1),
        new NeuralTranslator.Templates(0, false, null, false),
        false,
        false);
  }

  private static Translation best(NeuralTranslator translator, Sentence request) {
    return translator.translate(List.of(request)).getFirst().getFirst();
  }

  /** With the end token. */
  private static double[] rows(Checkpoint model, int[] ids) {
    return IntStream.concat(IntStream.of(ids), IntStream.of(model.spec().shape().ids().end()))
        .asDoubleStream()
        .toArray();
  }

  private static double[] numbers(JsonNode expected, String name) {
    return expected.get(name).valueStream().mapToDouble(JsonNode::asDouble).toArray();
  }
}
