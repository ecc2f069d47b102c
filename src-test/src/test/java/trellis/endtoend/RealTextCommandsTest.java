package trellis.endtoend;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The guarantees for real text, with neural models that have learnt next to nothing. */
class RealTextCommandsTest {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** None is a part of another, so that they can be counted without the product's scanner. */
  private static final List<String> PROTECTED =
      List.of(
          "%s",
          "%d",
          "%5.2f",
          "%1$u",
          "%(n)x",
          "$1",
          "${x}",
          "%NAME%",
          "{0}",
          "{{name}}",
          "&amp;",
          "<br/>",
          "https://example.org/a?b=c",
          "bob@example.com",
          "/usr/lib/x",
          "--dry-run",
          "0x80070057",
          "739",
          "😀",
          "🇩🇪",
          "👩\u200D🚀",
          "☂",
          "東京",
          "Ελλάδα");

  private static final List<String> WORDS =
      List.of(
          "der", "Hund", "the", "cat", "Dr.", "far\u00ADmer", "sieht,", "Haus.", "Ende!", "term");
  private static final Pattern FIELDS = Pattern.compile("%s|%d|%5\\.2f");
  private static final Pattern TAGS = Pattern.compile("</?(?:b|i|x-y)>");

  @TempDir static Path shared;
  private static Corpus corpus;

  @BeforeAll
  static void train() {
    corpus = Corpus.demo(shared.resolve("data"));
    for (Toy toy : List.of(Toy.TRANSFORMER, Toy.ST_NMT, Toy.PHRASE)) {
      Command train = toy.train(corpus, shared.resolve(toy.name()));
      (toy.isNeural() ? train.set("--max-update 1") : train).run().succeeded();
    }
  }

  private static Command translate(Toy toy) {
    return toy.translate(shared.resolve(toy.name()), List.of());
  }

  private static String mixture(SplittableRandom random, int depth, boolean capitals) {
    List<String> parts = new ArrayList<>();
    for (int i = random.nextInt(1, 7 - 2 * depth); i > 0; i--) {
      int choice = random.nextInt(10);
      String word = WORDS.get(random.nextInt(WORDS.size()));
      String tag = List.of("b", "i", "x-y").get(random.nextInt(3));
      parts.add(
          choice < 5
              ? capitals ? word.toUpperCase(Locale.ROOT) : word
              : choice < 9 || depth == 2
                  ? PROTECTED.get(random.nextInt(PROTECTED.size()))
                  : "<" + tag + ">" + mixture(random, depth + 1, capitals) + "</" + tag + ">");
      parts.add(List.of(" ", " ", " ", " ", " ", "  ", "\n", "\t").get(random.nextInt(8)));
    }
    return String.join("", parts.subList(0, parts.size() - 1));
  }

  private static List<String> all(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(MatchResult::group).toList();
  }

  private static int count(String part, String text) {
    return all(Pattern.compile(Pattern.quote(part)), text).size();
  }

  private static List<JsonNode> objects(String out) throws IOException {
    return JSON.readerFor(JsonNode.class).<JsonNode>readValues(out).readAll();
  }

  @ParameterizedTest
  @CsvSource({
    "TRANSFORMER, --nbest 3 --beam 3",
    "TRANSFORMER, --nbest 3 --sampling",
    "ST_NMT, --beam 2",
    "PHRASE, --nbest 3"
  })
  void theGuaranteesHoldForRandomMixtures(Toy toy, String flags) throws IOException {
    var random = new SplittableRandom(flags.hashCode() + Long.getLong("seed", 0));
    List<String> texts =
        Stream.generate(
                () ->
                    " ".repeat(random.nextInt(2))
                        + mixture(random, 0, random.nextInt(5) == 0)
                        + "\n".repeat(random.nextInt(2)))
            .limit(Integer.getInteger("mixtures", 80))
            .toList();
    String input =
        Corpus.text(
            texts.stream()
                .map(text -> JSON.createObjectNode().put("text", text).toString())
                .toList());
    Path glossary = corpus.write("terms.tsv", "term\tFach Begriff\n");
    List<JsonNode> outputs =
        objects(
            translate(toy)
                .set("--input-format jsonl " + flags)
                .with("--glossary", glossary)
                .run(input)
                .succeeded()
                .out());
    assertEquals(
        texts.size(), outputs.stream().map(output -> output.get("line")).distinct().count());
    for (JsonNode object : outputs) {
      String source = texts.get(object.get("line").asInt() - 1);
      String output = object.get("text").asText();
      String both = source + " => " + output;
      PROTECTED.forEach(
          part -> assertEquals(count(part, source), count(part, output), part + " in " + both));
      assertEquals(all(FIELDS, source), all(FIELDS, output), both);
      assertEquals(all(TAGS, source).size(), all(TAGS, output).size(), both);
      String tags = String.join("", all(TAGS, output));
      for (int i = 0; i < 3; i++) {
        tags = tags.replaceAll("<([^/>]+)></\\1>", "");
      }
      assertEquals("", tags, both);
      assertTrue(
          count("term", source.toLowerCase(Locale.ROOT)) <= count("Fach Begriff", output), both);
      assertEquals(source.startsWith(" "), output.startsWith(" "), both);
      assertEquals(source.endsWith("\n"), output.endsWith("\n"), both);

      assertFalse(Pattern.compile("(\\p{L}{2,} ?)\\1{5}").matcher(output).find(), both);
    }
  }

  @Test
  void aBadJsonLineFailsAlone() throws IOException {
    String input =
        """
        {"id": 7, "text": "2024\\n"}
        {"text": "a"
        {"id": "x", "text": 5}
        {"text": "a", "template": "NP VP"}
        {"text": "caf\u00E9"}
        {"text": "\\ud83d"}
        ["a"]
        {"text": "a", "other": 1}
        {"text": "Der Hund.", "prefix": "The dog"}
        """;
    Command.Result result =
        translate(Toy.TRANSFORMER).set("--input-format jsonl").run(input.getBytes(ISO_8859_1));
    result.refused("7 of 9 lines");
    List<JsonNode> outputs = objects(result.out());
    assertEquals("7 2024\n", outputs.get(0).get("id") + " " + outputs.get(0).get("text").asText());
    List<String> causes =
        List.of(
            "not JSON",
            "must be a string",
            "no templates",
            "UTF-8",
            "surrogate",
            "an object",
            "other");
    for (int i = 0; i < causes.size(); i++) {
      assertTrue(outputs.get(i + 1).get("error").asText().contains(causes.get(i)), result.out());
    }
    assertEquals("x", outputs.get(2).get("id").asText());
    assertTrue(outputs.get(8).get("text").asText().startsWith("The dog"));
  }

  @Test
  void samplesFollowTheirSeedAndDifferBetweenEqualLines() {
    Command sample =
        translate(Toy.TRANSFORMER).set("--sampling --sampling-topk 20 --temperature 0.8");
    String input = Corpus.text(Collections.nCopies(2, "Der Hund sieht die Katze."));
    List<String> first = sample.run(input).lines();
    assertNotEquals(first.get(0), first.get(1));
    assertEquals(first, sample.with("--threads", 2).run(input).lines());
    assertNotEquals(first, sample.set("--seed 2").run(input).lines());
    sample.without("--sampling").run(input).refused("does nothing without --sampling");
    translate(Toy.PHRASE).set("--sampling").run(input).refused("neural");
  }

  @Test
  void plainGivesTheModelTheLineAndRepairsAreCounted() {
    assertEquals(List.of("..."), translate(Toy.TRANSFORMER).run("...\n").lines());
    assertNotEquals(List.of("..."), translate(Toy.TRANSFORMER).set("--plain").run("...\n").lines());
    // With a tree the words stay as they are, so only a repair can put a term in.
    Path run = shared.resolve("tat");
    Toy.TAT.train(corpus, run).run().succeeded();
    Command.Result result =
        Toy.TAT
            .translate(run, List.of("a term here"))
            .with("--glossary", corpus.write("one.tsv", "term\tBegriff\n"))
            .run("a term here\n");
    assertTrue(result.lines().getFirst().contains("Begriff"), result.out());
    assertTrue(result.err().contains("Review 1 of 1 lines: repaired (1)"), result.err());
  }

  @Test
  void aStatisticalSystemSegmentsJapanese() {
    List<String> japanese = new ArrayList<>();
    List<String> english = new ArrayList<>();
    for (String who : List.of("猫 cat", "犬 dog", "先生 teacher", "農家 farmer")) {
      for (String what : List.of("魚 fish", "塩 salt", "パン bread", "牛乳 milk")) {
        japanese.add(who.replaceAll(" .*", "") + "は" + what.replaceAll(" .*", "") + "を買う。");
        english.add(
            "The " + who.replaceAll(".* ", "") + " buys " + what.replaceAll(".* ", "") + ".");
      }
    }
    Path ja = corpus.write("ja", Corpus.text(japanese.subList(1, 16)));
    Path en = corpus.write("en", Corpus.text(english.subList(1, 16)));
    Path run = shared.resolve("japanese");
    Command.of("train")
        .set("--system phrase --source-lang ja --target-lang en --threads 1 --tune-rounds 1")
        .with("--train", ja, en)
        .with("--valid", ja, en)
        .with("--out", run)
        .run()
        .succeeded();
    assertEquals(
        english.subList(0, 1),
        Toy.PHRASE.translate(run, List.of()).run(japanese.getFirst()).lines());
  }
}
