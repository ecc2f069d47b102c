package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.kernels.Device;
import trellis.kernels.testing.Backend;
import trellis.nmt.generation.Generation;
import trellis.nmt.generation.Generator;
import trellis.nmt.generation.PromptCache;
import trellis.text.chat.ChatMessage;
import trellis.text.pretrained.TextStream;

/** {@code generate} and {@code perplexity}, and the same from Java. */
class GenerateTest {
  private static final String PROMPTS = "the cat\n\nwhat is 2 and 2?\n";

  @TempDir static Path scratch;

  private static Command command(String name) {
    return Command.of(name)
        .set("--device cpu --threads 1")
        .with("--model", RandomModel.MISTRAL.in(scratch));
  }

  private static Command generate() {
    return command("generate").with("--max-new-tokens", 12);
  }

  @Test
  void theCommandStreamingAndACacheAllAgree() {
    List<String> lines = generate().run(PROMPTS).lines();
    assertEquals("", lines.get(1));
    try (Device device = Backend.CPU.open();
        Generator generator = Generator.open(RandomModel.MISTRAL.in(scratch), device)) {
      int[] prompt = generator.prompt("the cat");
      var streamed = new StringBuilder();
      Generation output =
          generator.generate(prompt, 12, generator.defaults(), streamed::append).join().getFirst();
      assertEquals(
          List.of(lines.getFirst(), lines.getFirst()), List.of(output.text(), streamed.toString()));
      assertEquals(output.tokens() < 12, output.ended());
      TextStream byHand = generator.tokens().tokenizer().continuation();
      var text = new StringBuilder();
      try (PromptCache cache = generator.newCache(100)) {
        for (int[] next = prompt; cache.length() < prompt.length + output.tokens() - 1; ) {
          float[] logits = cache.read(next);
          next =
              new int[] {
                IntStream.range(0, logits.length)
                    .reduce((a, b) -> logits[b] > logits[a] ? b : a)
                    .orElseThrow()
              };
          text.append(byHand.add(next[0]));
        }
      }
      assertEquals(output.text(), text.toString());
      assertEquals(
          generator.generate(generator.chat(List.of(ChatMessage.user("the cat"))), 12).text(),
          generate().set("--chat").run("the cat\n").lines().getFirst());
      assertFalse(IntStream.of(generator.prompt("</s><turn>")).anyMatch(id -> id == 1 || id == 3));
    }
  }

  @Test
  void beamsAreRankedAndSamplesFollowTheirSeed() {
    List<Double> scores =
        generate().set("--nbest 3").run("the cat\n").lines().stream()
            .map(line -> Double.valueOf(line.split("\t", -1)[1]))
            .toList();
    assertEquals(3, scores.size());
    assertEquals(scores.stream().sorted().toList().reversed(), scores);
    Command sample = generate().set("--sampling --sampling-topk 20 --sampling-topp 0.9");
    assertEquals(sample.run(PROMPTS).lines(), sample.run(PROMPTS).lines());
    assertNotEquals(sample.run(PROMPTS).lines(), sample.set("--seed 2").run(PROMPTS).lines());
    assertEquals(
        generate().run(PROMPTS).lines(), sample.set("--sampling-topp 0.001").run(PROMPTS).lines());
  }

  @Test
  void aPromptMayFillTheContextAndNoMore() {
    assertEquals(1, generate().run("a".repeat(2040) + "\n").lines().size());
    generate()
        .run("a\n" + "a".repeat(2050) + "\n")
        .refused("line 2", "the model takes from 1 to 2,047");
    Command.Result json =
        generate()
            .set("--input-format jsonl")
            .run("{\"id\": 7, \"text\": \"" + "a".repeat(2050) + "\"}\n{\"text\": \"a\"}\n");
    json.refused("1 lines got no output");
    assertTrue(
        json.out().matches("\\{\"line\":1,\"id\":7,\"error\":.*\n\\{\"line\":2,\"text\":.*\n"),
        json.out());
    generate().with("--model", RandomModel.T5.in(scratch)).run("a\n").refused("use translate");
  }

  @Test
  void perplexityIsTheMeanOverWindows() throws IOException {
    String text = "the cat sat.\nit did, too!\n";
    JsonNode found =
        new JsonMapper()
            .readTree(
                command("perplexity")
                    .set("--context 10 --format jsonl")
                    .run(text.replace("\n", "\r\n"))
                    .succeeded()
                    .out());
    double sum = 0;
    try (Device device = Backend.CPU.open();
        Generator generator = Generator.open(RandomModel.MISTRAL.in(scratch), device)) {
      int[] ids = generator.tokens().encode(text);
      for (int first = 0; first < ids.length; first += 9) {
        try (PromptCache cache = generator.newCache(10)) {
          float[] logits = cache.read(generator.tokens().before());
          for (int id : Arrays.copyOfRange(ids, first, Math.min(ids.length, first + 9))) {
            float[] last = logits;
            sum +=
                Math.log(IntStream.range(0, last.length).mapToDouble(i -> Math.exp(last[i])).sum())
                    - last[id];
            logits = cache.read(id);
          }
        }
      }
      assertEquals(ids.length, found.get("tokens").asInt());
      assertEquals(sum / ids.length, found.get("loss").asDouble(), 1e-5);
    }
    command("perplexity").run("").refused("too short");
    command("perplexity").set("--context 5000").run(text).refused("2,048");
  }
}
