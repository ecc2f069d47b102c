package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.Device;
import trellis.kernels.testing.Backend;
import trellis.nmt.generation.Generator;
import trellis.nmt.generation.PromptCache;
import trellis.nmt.systems.NeuralSystem;
import trellis.pipeline.Resources;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.progress.ProgressLog;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.settings.Flags;
import trellis.pipeline.translate.Guidance;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.Sentence;

/** {@code translate} with language models, whose weights are random and whose answers never end. */
class PromptedTranslationTest {
  private static final String PROMPT =
      "[plain]\nsay {text}:\n[examples]\n{example_source} is {example_target},\nsay {text}:\n";

  @TempDir Path scratch;

  private Command translate(RandomModel family) {
    return Command.translate(family.in(scratch)).set("--source-lang en --target-lang de");
  }

  private Path write(String name, String text) {
    return new Corpus(scratch).write(name, text);
  }

  /** The log-probability of an answer after a prompt, from one token at a time. */
  private double afterPrompt(String prompt, String answer) {
    try (Device device = Backend.CPU.open();
        Generator generator = Generator.open(RandomModel.MISTRAL.in(scratch), device);
        PromptCache cache = generator.newCache(500)) {
      int[] asked = generator.prompt(prompt);
      int[] whole = generator.prompt(prompt + " " + answer);
      whole = Arrays.copyOf(whole, whole.length + 1);
      whole[whole.length - 1] = 1;
      float[] logits = cache.read(asked);
      double sum = 0;
      for (int id : Arrays.copyOfRange(whole, asked.length, whole.length)) {
        float[] last = logits;
        sum +=
            last[id]
                - Math.log(
                    IntStream.range(0, last.length).mapToDouble(i -> Math.exp(last[i])).sum());
        logits = cache.read(id);
      }
      return sum;
    }
  }

  @Test
  void aLineStandsInItsPromptWithItsTermsAndThenItsMatch() {
    Languages languages = new Languages("en", "de", false);
    var guided = new Guidance(List.of(), List.of(), List.of(), false, false, true, null, Map.of());
    var request = Sentence.of("the red cat").withTranslation("die katze");
    var flags =
        new Flags(
            Map.of(
                "--source-lang",
                languages.source(),
                "--target-lang",
                languages.target(),
                "--prompt",
                write("prompt.txt", PROMPT)));
    try (Device device = Backend.CPU.open();
        GuidedTranslator model =
            NeuralSystem.TRANSFORMER.open(
                List.of(RandomModel.MISTRAL.in(scratch)),
                1,
                flags,
                new Resources(1, () -> device, ProgressLog.ofLines(_ -> {})))) {
      Function<Guidance, Double> scored =
          guidance ->
              model.submit(request.withGuidance(guidance)).join().getFirst().logProbability();
      Guidance withTerm = guided.withTerms(Map.of("cat", "katze"));
      assertEquals(afterPrompt("say the red cat:", "die katze"), scored.apply(guided), 1e-3);
      assertEquals(
          afterPrompt("cat is katze,\nthe red dog is der hund,\nsay the red cat:", "die katze"),
          scored.apply(withTerm.withMatch(new Match("the red dog", "der hund", 0.7))),
          1e-3);
      assertEquals(
          afterPrompt("cat is katze,\nsay the red cat:", "die katze"),
          scored.apply(withTerm.withMatch(new Match("the red dog", "hund ".repeat(420), 0.7))),
          1e-3,
          "a match that leaves no room is dropped before any term");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"FLAN_T5", "QWEN3", "HUNYUAN"})
  void theGuaranteesOfRealTextHold(RandomModel family) {
    List<String> lines =
        translate(family)
            .with("--glossary", write("terms.tsv", "cat\tkatze\n"))
            .set("--beam 2")
            .run("the cat has %s and 42\n\n<b>a</b> </s> dog\n")
            .lines();
    assertEquals(3, lines.size());
    Stream.of("katze", "%s", "42")
        .forEach(kept -> assertTrue(lines.getFirst().contains(kept), lines.toString()));
    assertEquals("", lines.get(1));
    assertTrue(lines.get(2).matches(".*<b>.*</b>.*</s>.*"), lines.get(2));
  }

  @Test
  void anAnswerIsBoundedByItsSourceAndALongLineIsCut() {
    Command plain = translate(RandomModel.LLAMA).set("--plain");
    int shortest = plain.run("a cat\n").lines().getFirst().length();
    assertTrue(shortest > 0 && shortest < 60, "" + shortest);
    assertEquals(
        1,
        plain
            .run("the cat sat on a mat all day, and it did not get up at all. ".repeat(7) + "\n")
            .lines()
            .size());
  }

  @Test
  void beamsAreRankedAndSamplesFollowTheirSeed() {
    Command plain = translate(RandomModel.MISTRAL).set("--plain");
    List<Double> scores =
        plain.set("--beam 3 --nbest 3").run("a cat\n").lines().stream()
            .map(line -> Double.valueOf(line.split("\t", -1)[1]))
            .toList();
    assertEquals(3, scores.size());
    assertEquals(scores.stream().sorted().toList().reversed(), scores);
    Command sample = plain.set("--sampling");
    assertEquals(sample.run("a cat\n").lines(), sample.run("a cat\n").lines());
    assertNotEquals(sample.run("a cat\n").lines(), sample.set("--seed 2").run("a cat\n").lines());
  }

  @Test
  void whatCannotBeDoneIsRefused() {
    translate(RandomModel.MISTRAL).without("--target-lang").run("a\n").refused("--target-lang");
    translate(RandomModel.MISTRAL).set("--attention-maps").run("a\n").refused("encoder");
    translate(RandomModel.MISTRAL)
        .with("--prompt", write("long.txt", "a".repeat(2040) + "{text}"))
        .run("a\n")
        .refused("no room");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          LLAMA | "llama3" | "longrope" | longrope
          LLAMA | "model_type" | "quantization_config": {}, "model_type" | quantization_config
          LLAMA | "model_type" | "partial_rotary_factor": 0.5, "model_type" | partial_rotary_factor
          MISTRAL | "model_type" | "hidden_act": "relu2", "model_type" | hidden_act
          GEMMA3_TEXT | attention": false | attention": true | use_bidirectional_attention
          GEMMA3_TEXT | "sliding_attention", | "chunked_attention", | layer_types
          """)
  void aSettingThatIsNotImplementedIsRefusedByName(
      RandomModel family, String old, String changed, String name) throws IOException {
    Path file = family.in(scratch).resolve("config.json");
    Files.writeString(file, Files.readString(file).replace(old, changed));
    translate(family).run("a\n").refused(name);
  }
}
