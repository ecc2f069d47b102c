package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.Locale;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code train --system lm}. */
class TextTrainingTest {
  private static final String SIZES =
      "--merges 60 --layers 1 --embed-dim 32 --ffn-dim 32 --heads 2";

  @TempDir Path scratch;
  private Corpus corpus;

  @BeforeEach
  void writeText() {
    corpus = Corpus.demo(scratch);
  }

  private Command train(String run, int updates) {
    return Command.of("train")
        .set(
            "--system lm --device cpu --threads 1 --max-length 48 --max-tokens 256 --lr 0.01"
                + " --warmup-updates 5")
        .with("--train", corpus.file("train.en"))
        .with("--valid", corpus.file("valid.en"))
        .with("--max-update", updates)
        .with("--validate-interval-updates", 10)
        .with("--out", scratch.resolve(run));
  }

  private double perplexity(String run) {
    return Runs.results(scratch.resolve(run)).perplexities().getFirst().perplexity();
  }

  @Test
  void learnsResumesExactlyAndIsReported() {
    String table = train("whole", 40).set(SIZES).run().succeeded().out();
    assertTrue(table.startsWith("valid  perplexity "), table);
    train("resumed", 20).set(SIZES).run().succeeded();
    // Guessing among its symbols would give over 300.
    assertTrue(perplexity("whole") < perplexity("resumed") && perplexity("whole") < 100, table);
    train("resumed", 40).run().succeeded();
    assertEquals(
        Runs.bits(scratch.resolve("whole"), Runs.MODEL),
        Runs.bits(scratch.resolve("resumed"), Runs.MODEL));
    String figure = String.format(Locale.ROOT, "%.3f", perplexity("whole"));
    assertTrue(
        Command.of("report", scratch.resolve("whole"))
            .run()
            .succeeded()
            .out()
            .contains("<td>" + figure));
    assertTrue(
        Command.of("compare", scratch.resolve("whole"), scratch.resolve("resumed"))
            .run()
            .succeeded()
            .out()
            .contains(figure));
    Command.translate(scratch.resolve("whole")).run("a\n").refused("use generate or perplexity");
    // It has no table of positions, so it reads longer windows than it was trained on.
    String measured =
        Command.of("perplexity")
            .set("--device cpu --context 2000")
            .with("--model", scratch.resolve("whole"))
            .run(Corpus.text(corpus.lines("train.en")))
            .succeeded()
            .out();
    assertTrue(measured.endsWith("in windows of 2,000\n"), measured);
  }

  @Test
  void twoBlankLinesEndADocumentHoweverItWasSaved() {
    corpus.write("train.en", "\uFEFFa b\r\n\r\nc\r\n \r\n\r\n\r\nd e\r\n");
    String log = train("run", 1).set(SIZES).set("--stop-after encode").run().succeeded().err();
    // No pair repeats, so each character is a token, as are a first space and the end.
    assertTrue(log.contains("Encoded train: 15 tokens of 2 documents, in 2 windows"), log);
  }

  @Test
  void goesOnTrainingAPublishedModel() {
    Path parent = RandomModel.QWEN2.in(scratch);
    train("run", 10).with("--finetune-from-model", parent).set("--lora-rank 2").run().succeeded();
    train("parent", 1).with("--finetune-from-model", parent).set("--lr 1e-9").run().succeeded();
    assertTrue(
        perplexity("run") < 0.8 * perplexity("parent"),
        perplexity("run") + " against " + perplexity("parent"));
  }

  @Test
  void refusesWhatOnlyTranslationNeeds() {
    train("run", 1).set("--copy").run().refused("--copy does nothing for --system lm");
    train("run", 1).set("--source-lang en").run().refused("--source-lang", "does nothing for lm");
    train("run", 1).set("--max-length 300").run().refused("--max-tokens");
    train("run", 1)
        .with("--finetune-from-model", RandomModel.T5.in(scratch))
        .run()
        .refused("has an encoder");
  }
}
