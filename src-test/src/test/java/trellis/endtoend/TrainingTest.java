package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.endtoend.Runs.MODEL;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.endtoend.Command.Result;
import trellis.pipeline.results.RunResults;
import trellis.runs.RunFolder;

class TrainingTest {
  private static final String STATE = "model/state.safetensors";

  @TempDir static Path shared;
  private static Corpus corpus;
  private static Path plain;
  private static Path guided;
  @TempDir Path folder;

  @BeforeAll
  static void train() {
    corpus = Corpus.demo(shared.resolve("data"));
    plain = shared.resolve("plain");
    corpus.transformer(plain).set("--max-update 40").run().succeeded();
    guided = shared.resolve("guided");
    corpus.softTemplate(guided).run().succeeded();
  }

  private static double validLoss(Path run, String phase) {
    return Runs.series(run, phase, "valid_loss").getLast();
  }

  @Test
  void threeUpdatesAndThenSevenAreTen() {
    Command train =
        corpus
            .transformer(folder.resolve("whole"))
            .set("--max-update 10 --validate-interval-updates 5");
    train.run().succeeded();
    assertTrue(Runs.series(folder.resolve("whole"), "model", "epoch").getLast() > 1);
    Command parts = train.with("--out", folder.resolve("parts")).set("--threads 2");
    parts.set("--max-update 3").run().succeeded();
    assertTrue(parts.run().succeeded().err().contains("Resuming the model after update 3"));
    assertEquals(
        Runs.bits(folder.resolve("whole"), STATE), Runs.bits(folder.resolve("parts"), STATE));
  }

  @Test
  void stageByStageAndMovedBetweenThemGivesTheSameRun() throws IOException {
    Path run = folder.resolve("start");
    for (String stage : List.of("parse", "encode", "predictor", "templates", "model")) {
      assertEquals(
          "", corpus.softTemplate(run).with("--stop-after", stage).run().succeeded().out());
      if (stage.equals("predictor")) {
        Command.translate(run).run("Hund\n").refused("no finished model");
      }
      run = Files.move(run, folder.resolve("after " + stage));
    }
    assertFalse(corpus.softTemplate(run).run().succeeded().err().contains("First update"));
    assertEquals(Runs.bits(guided, MODEL), Runs.bits(run, MODEL));
    assertEquals(Runs.results(guided), Runs.results(run));
  }

  @Test
  void scoresAreInOrderOfSplitAndThenVariant() {
    assertEquals(
        List.of(
            "valid ",
            "valid no-template",
            "valid oracle",
            "test ",
            "test no-template",
            "test oracle"),
        Runs.results(guided).scores().stream().map(s -> s.split() + " " + s.variant()).toList());
  }

  @Test
  void aDamagedFileIsRefusedByName() throws IOException {
    Path run = Runs.copy(plain, folder.resolve("run"));
    for (String name : List.of(STATE, MODEL)) {
      Command command =
          name.equals(MODEL)
              ? Command.translate(run)
              : corpus.transformer(run).set("--max-update 41");
      byte[] bytes = Files.readAllBytes(run.resolve(name));
      Files.write(run.resolve(name), Arrays.copyOf(bytes, bytes.length - 1));
      command.run("Hund\n").refused(name, "checksum");
      bytes[bytes.length / 2] ^= 1;
      Files.write(run.resolve(name), bytes);
      command.run("Hund\n").refused(name, "checksum");
    }
  }

  @Test
  void anotherVocabularyOfTheSameSizeIsRefused() throws IOException {
    Path run = Runs.copy(plain, folder.resolve("run"));
    Path vocabulary = run.resolve("vocabulary.txt");
    Files.writeString(vocabulary, Files.readString(vocabulary).replace('e', 'q'));
    Command.translate(run).run("Hund\n").refused("vocabulary.txt", "checksum");
  }

  @Test
  void anotherRunsFolderIsRefusedAndUntouched() throws IOException {
    Map<Path, String> before = Runs.contents(shared);
    corpus.transformer(plain).set("--seed 2").run().refused("holds another run", "seed");
    corpus.softTemplate(plain).run().refused("holds another run", "system");
    corpus.data(plain).set("--system phrase").run().refused("holds another run");
    corpus
        .transformer(plain)
        .with("--train", corpus.file("test.de"), corpus.file("test.en"))
        .run()
        .refused("holds another run");
    corpus.transformer(plain).set("--sweep seed=1,2").run().refused("is a run");
    corpus.transformer(corpus.folder()).run().refused("holds other files");
    Object settings = RunFolder.openReadOnly(plain).settings();
    try (RunFolder live = RunFolder.openForTraining(plain, settings, Set.of())) {
      corpus.transformer(live.path()).run().refused("in use");
    }
    assertEquals(before, Runs.contents(shared));
  }

  @Test
  void gradientsThatAreNotFiniteAreSkippedAndARunOfThemStopsTraining() {
    Command train = corpus.transformer(folder).set("--max-update 30");
    train.set("--lr 1e30").run().refused("diverged", "gradients were not finite", "lower --lr");
    assertFalse(Files.exists(folder.resolve(MODEL)));
    train.run().succeeded();
  }

  @Test
  void trainingStopsEarlyAndStaysStopped() {
    Command train =
        corpus
            .transformer(folder)
            .set("--max-update 2000 --dropout 0 --validate-interval-updates 10 --patience 2");
    assertTrue(train.run().succeeded().err().contains("Stopping early"));
    List<Double> losses = Runs.series(folder, "model", "valid_loss");
    assertEquals(losses.stream().min(Double::compare).orElseThrow(), losses.get(losses.size() - 3));
    train.set("--max-update 3000").run().succeeded();
    assertEquals(losses, Runs.series(folder, "model", "valid_loss"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "--consistency 2",
        "--held-out",
        "--top-k 3",
        "--bidirectional-updates 3",
        "--update-freq 2",
        "--reference-share 0 --noised-share 0"
      })
  void eachOptionChangesTheModel(String option) {
    corpus.softTemplate(folder).set(option).run().succeeded();
    assertNotEquals(Runs.bits(guided, MODEL), Runs.bits(folder, MODEL));
    assertTrue(Double.isFinite(validLoss(folder, "model")));
    assertEquals(1, Command.translate(folder).run("Der Hund.\n").lines().size());
  }

  @Test
  void pretrainingInBothDirectionsGivesAHeadStart() {
    corpus.softTemplate(folder).set("--bidirectional-updates 40").run().succeeded();
    assertEquals(1, Runs.series(folder, "pretrained", "loss").size());
    assertTrue(validLoss(folder, "model") < validLoss(guided, "model") - 0.5);
  }

  @Test
  void fineTuningStartsFromTheParentAndKeepsItsVocabulary() {
    Path tuned = folder.resolve("tuned");
    Command tune =
        corpus
            .data(tuned)
            .with("--finetune-from-model", plain)
            .set("--device cpu --threads 1 --max-update 1 --lr 1e-6");
    tune.set("--layers 2").run().refused("keeps the model's sizes");
    tune.set("--merges 5").run().refused("keeps the vocabulary");
    tune.set("--tokenized").run().refused("--tokenized");
    tune.with("--train", corpus.file("test.de"), corpus.file("test.en")).run().succeeded();
    assertEquals(Runs.bits(plain, "vocabulary.txt"), Runs.bits(tuned, "vocabulary.txt"));
    assertEquals(validLoss(plain, "model"), validLoss(tuned, "model"), 1e-2);
  }

  @Test
  void aPlainTransformerIsFineTunedIntoASoftTemplateModelAndBack() {
    Path tuned = folder.resolve("tuned");
    corpus.softTemplate(tuned).with("--finetune-from-model", plain).run().succeeded();
    assertTrue(validLoss(tuned, "model") < validLoss(guided, "model") - 0.5);
    Path template = new Corpus(folder).write("template", "The NP VP\n");
    Command translate =
        Command.translate(tuned).with("--templates", template).set("--show-template");
    assertTrue(translate.run("Der Hund.\n").lines().getFirst().endsWith("\tThe NP VP"));

    Path back = folder.resolve("back");
    corpus.transformer(back).with("--finetune-from-model", tuned).run().succeeded();
    assertEquals(1, translate.again("--model", back).run("Der Hund.\n").lines().size());
    assertEquals(
        1, Command.translate(back).again("--model", tuned).run("Der Hund.\n").lines().size());
  }

  @Test
  void everyReferenceCounts() throws IOException {
    Path run = Runs.copy(plain, folder.resolve("run"));
    Path own = Files.copy(plain.resolve("test.hyp"), folder.resolve("second.en"));
    Result result =
        corpus
            .transformer(run)
            .set("--max-update 40")
            .with("--test", corpus.file("test.de"), corpus.file("test.en"), own)
            .run()
            .succeeded();
    RunResults.Scores scores = Runs.results(run).scores().getLast();
    assertEquals(100, scores.chrf(), 1e-9);
    assertTrue(scores.signature().contains("nrefs:2"), scores.signature());
    assertFalse(result.err().contains("First update"));
    assertTrue(Command.of("compare", run).run().succeeded().out().contains("100.00"));
  }
}
