package trellis.endtoend;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import trellis.text.Lines;

class TranslatingTest {
  @TempDir static Path shared;
  private static Corpus corpus;
  private static Path guided;
  private static Path plain;
  private static Command translate;
  private static String input;

  @BeforeAll
  static void train() {
    corpus = Corpus.demo(shared.resolve("data"));
    guided = shared.resolve("guided");
    corpus
        .softTemplate(guided)
        .set("--max-update 200 --warmup-updates 40 --pre-norm")
        .run()
        .succeeded();
    plain = shared.resolve("plain");
    corpus.transformer(plain).run().succeeded();
    translate = Command.translate(guided);
    input = Corpus.text(corpus.lines("test.de"));
  }

  private static List<JsonNode> json(Command command) throws IOException {
    return json(command, input);
  }

  private static List<JsonNode> json(Command command, String text) throws IOException {
    List<JsonNode> outputs = new ArrayList<>();
    for (String line : command.set("--format jsonl").run(text).lines()) {
      outputs.add(new ObjectMapper().readTree(line));
    }
    return outputs;
  }

  private static List<String> field(List<JsonNode> outputs, String name) {
    return outputs.stream().map(output -> output.path(name).asText()).toList();
  }

  private static double logProbability(List<JsonNode> outputs, int line) {
    return outputs.get(line).get("log_probability").asDouble();
  }

  @Test
  void theRunsOwnScoresAreOfWhatTranslateGives() {
    assertEquals(Lines.read(guided.resolve("test.hyp")), translate.run(input).lines());
    assertEquals(
        Lines.read(guided.resolve("test.no-template.hyp")),
        translate.set("--predicted-templates 0").run(input).lines());
  }

  @Test
  void aTemplateIsUsedAndABlankOneIsPredicted() throws IOException {
    List<JsonNode> predicted = json(translate);
    List<String> templates = field(predicted, "template");
    Path file =
        corpus.write(
            "templates", Corpus.text(List.of(templates.getFirst(), " ", "if NP VP , \\NP VP .")));
    List<JsonNode> given = json(translate.with("--templates", file));
    assertEquals(
        List.of(templates.get(0), templates.get(1), "if NP VP , \\NP VP ."),
        field(given, "template"));
    assertEquals(logProbability(predicted, 0), logProbability(given, 0), 1e-4);
    assertEquals(logProbability(predicted, 1), logProbability(given, 1), 1e-4);
    assertNotEquals(logProbability(predicted, 2), logProbability(given, 2), 1e-4);
  }

  @Test
  void aFaultInAnotherFileNamesThatFile() {
    Path templates = corpus.write("labels", "NP VP\nNP SBAR\nVP\n");
    translate
        .with("--templates", templates)
        .run(input)
        .refused("labels, line 2", "no label SBAR", "\\SBAR");
    Command.translate(plain).with("--templates", templates).run(input).refused("st-nmt");
    translate
        .with("--prefixes", corpus.write("short", "The\n"))
        .run(input)
        .refused("standard input", "3", "short", "1");
    translate
        .with("--prefixes", corpus.write("long", "The\n".repeat(5)))
        .run(input)
        .refused("standard input", "3", "long", "5");
  }

  @Test
  void aFlagThatWouldDoNothingIsRefused() {
    Path file = corpus.file("test.en");
    Command.translate(plain).set("--show-template").run(input).refused("--show-template", "st-nmt");
    Command.translate(plain)
        .set("--predicted-templates 2")
        .run(input)
        .refused("--predicted-templates", "st-nmt");
    translate
        .with("--score-reference", file)
        .with("--prefixes", file)
        .run(input)
        .refused("cannot be combined");
    translate
        .with("--score-reference", file)
        .set("--nbest 2")
        .run(input)
        .refused("cannot be combined");
    translate.set("--nbest 3 --beam 2").run(input).refused("--nbest");
  }

  @Test
  void anOutputStartsWithItsPrefix() {
    List<String> outputs =
        translate
            .with("--prefixes", corpus.write("prefixes", "Zebras, however\n\nIf\n"))
            .run(input)
            .lines();
    assertTrue(outputs.get(0).startsWith("Zebras, however"), outputs.get(0));
    assertEquals(translate.run(input).lines().get(1), outputs.get(1));
    assertTrue(outputs.get(2).startsWith("If"), outputs.get(2));
  }

  @Test
  void anNbestListIsRankedAndStartsWithTheBest() {
    List<String> best = translate.set("--beam 3").run(input).lines();
    List<String[]> rows =
        translate.set("--nbest 3").run(input).lines().stream()
            .map(line -> line.split("\t", -1))
            .toList();
    assertEquals(9, rows.size());
    for (int i = 0; i < rows.size(); i++) {
      assertEquals(i / 3 + 1, Integer.parseInt(rows.get(i)[0]));
      if (i % 3 == 0) {
        assertEquals(best.get(i / 3), rows.get(i)[2]);
      } else {
        assertTrue(Double.parseDouble(rows.get(i)[1]) <= Double.parseDouble(rows.get(i - 1)[1]));
      }
    }
  }

  @Test
  void aGivenTranslationScoresAsSearchScoredIt() throws IOException {
    // Sentences that it knows, so that it spells each word with the pieces that encoding gives.
    String known = Corpus.text(corpus.lines("train.de").subList(0, 3));
    List<JsonNode> found = json(translate, known);
    List<JsonNode> scored =
        json(
            translate.with(
                "--score-reference", corpus.write("found", Corpus.text(field(found, "text")))),
            known);
    assertEquals(field(found, "text"), field(scored, "text"));
    for (int line = 0; line < found.size(); line++) {
      assertEquals(
          logProbability(found, line),
          logProbability(scored, line),
          1e-3,
          found.get(line).toString());
    }
    List<JsonNode> blank =
        json(translate.with("--score-reference", corpus.write("blank", "\n\n\n")));
    assertEquals(List.of("", "", ""), field(blank, "text"));
    assertTrue(logProbability(blank, 0) < 0);
  }

  @Test
  void severalPredictedTemplatesGiveOneOutputWithTheTemplateThatWon() throws IOException {
    List<JsonNode> chosen = json(translate.set("--predicted-templates 4"));
    Path templates = corpus.write("chosen", Corpus.text(field(chosen, "template")));
    assertEquals(
        field(chosen, "text"), field(json(translate.with("--templates", templates)), "text"));
  }

  @Test
  void anEnsembleAveragesItsMembers() throws IOException {
    assertEquals(
        translate.run(input).lines(), translate.again("--model", guided).run(input).lines());
    Path other = shared.resolve("other");
    corpus.transformer(other).set("--seed 2 --embed-dim 64").run().succeeded();
    Command score = Command.translate(plain).with("--score-reference", corpus.file("test.en"));
    double mean =
        (logProbability(json(score), 0) + logProbability(json(score.with("--model", other)), 0))
            / 2;
    // A geometric mean of distributions sums to less than 1, so normalising raises it.
    assertTrue(logProbability(json(score.again("--model", other)), 0) > mean + 1e-3);
    translate.again("--model", plain).run(input).refused("different vocabularies");
  }

  @Test
  void runsOfOppositeDirectionsFormNoEnsemble() {
    Path back = shared.resolve("back");
    corpus
        .transformer(back)
        .set("--source-lang en --target-lang de")
        .with("--train", corpus.file("train.en"), corpus.file("train.de"))
        .run()
        .succeeded();
    assertEquals(Runs.bits(plain, "vocabulary.txt"), Runs.bits(back, "vocabulary.txt"));
    Command.translate(plain).again("--model", back).run(input).refused("different languages");
  }

  @Test
  @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aTypedLineIsAnsweredBeforeTheInputEnds() throws IOException, InterruptedException {
    List<String> expected = translate.run(input).lines();
    Process process = translate.process().redirectError(ProcessBuilder.Redirect.DISCARD).start();
    try {
      try (Writer keyboard = process.outputWriter(UTF_8)) {
        for (int i = 0; i < expected.size(); i++) {
          keyboard.append(corpus.lines("test.de").get(i)).append('\n').flush();
          assertEquals(expected.get(i), process.inputReader(UTF_8).readLine());
        }
      }
      assertEquals(0, process.waitFor());
    } finally {
      process.destroyForcibly();
    }
  }
}
