package trellis.endtoend;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.cli.Main;
import trellis.cli.terminal.Terminal;
import trellis.kernels.Device;
import trellis.kernels.cpu.CpuDevice;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.pipeline.RunSettings;
import trellis.nmt.pipeline.Translator;
import trellis.pipeline.settings.Flags;
import trellis.runs.RunFolder;

/** A run never loses its model, and never says of itself what is not so. */
class HonestRunsTest {
  @TempDir Path folder;
  private Corpus corpus;
  private Path run;
  private Command train;

  @BeforeEach
  void writeCorpus() {
    corpus = Corpus.demo(folder.resolve("text"));
    run = folder.resolve("run");
    train = corpus.transformer(run);
  }

  private static RunSettings settings(Path run) {
    return RunFolder.openReadOnly(run).settings(RunSettings.class);
  }

  @Test
  void aRunThatBorrowedItsModelTrainsOnAsTheLenderWould() {
    Path borrower = folder.resolve("borrower");
    train.run().succeeded();
    assertTrue(
        train
            .with("--out", borrower)
            .with("--reuse", run)
            .run()
            .succeeded()
            .err()
            .contains("Took the stage 'model'"));
    for (Path each : List.of(run, borrower)) {
      String log = train.with("--out", each).with("--max-update", 6).run().succeeded().err();
      assertTrue(log.contains("Resuming the model after update 4"), log);
    }
    assertEquals(
        Runs.bits(run, "model/state.safetensors"), Runs.bits(borrower, "model/state.safetensors"));
    assertTrue(RunFolder.openReadOnly(borrower).has("model/state.json"));
  }

  @Test
  void aModelThatWasBorrowedWithoutItsStateIsStillWhereTrainingStarts() {
    train.with("--max-update", 30).run().succeeded();
    try (RunFolder stored = RunFolder.openForTraining(run, settings(run), Set.of())) {
      stored.deleteAll(stored.names().stream().filter(name -> name.startsWith("model/")).toList());
    }
    train.with("--max-update", 2).run().refused("--max-update must be at least 30");
    String log = train.with("--max-update", 31).run().succeeded().err();
    assertTrue(log.contains("Resuming the model after update 30"), log);
    List<Double> losses = Runs.series(run, "model", "valid_loss");
    assertEquals(2, losses.size());
    assertEquals(losses.getFirst(), losses.getLast(), 0.3);
  }

  @Test
  void fewerUpdatesThanWereMadeAreRefused() throws IOException {
    train.run().succeeded();
    Map<Path, String> before = Runs.contents(run);
    train.with("--max-update", 3).run().refused("--max-update must be at least 4");
    assertEquals(before, Runs.contents(run));
  }

  @Test
  void anotherBatchSizeIsRecordedAndItsModelIsNotLent() {
    train.run().succeeded();
    Command larger = train.set("--max-update 6 --max-tokens 512");
    larger.run().succeeded();
    larger.run().succeeded();
    assertEquals(512, settings(run).recipe().schedule().maxTokens());
    assertEquals(
        List.of(new RunSettings.Stint(Map.of("model", 4), 256, 1, "f32", 1)),
        settings(run).earlier());
    assertTrainsItsOwnModel(larger);
  }

  @Test
  void aModelOfAnotherPrecisionIsNotLent() {
    train.run().succeeded();
    RunFolder.openForTraining(
            run,
            new JsonMapper()
                .<ObjectNode>valueToTree(RunFolder.openReadOnly(run).settings())
                .put("precision", "bf16"),
            Set.of("precision"))
        .close();
    assertTrainsItsOwnModel(train);
    train.run().succeeded();
    assertEquals("bf16", settings(run).precision(), "a finished run has trained in no other");
  }

  private void assertTrainsItsOwnModel(Command command) {
    String log =
        command.with("--out", folder.resolve("other")).with("--reuse", run).run().succeeded().err();
    assertTrue(log.contains("Took the stage 'vocabulary'") && log.contains("First update"), log);
  }

  @ParameterizedTest
  @CsvSource({
    "TRANSFORMER, First update, test.en",
    "TRANSFORMER, Of 60 training, train.en",
    "PHRASE, parse-train, train.de"
  })
  void aFileThatChangesDuringARunIsRefused(Toy toy, String moment, String name) {
    String expected = toy.train(corpus, folder.resolve("undisturbed")).run().succeeded().out();
    List<String> lines = corpus.lines(name);
    var log =
        new ByteArrayOutputStream() {
          @Override
          public void flush() {
            if (toString(UTF_8).contains(moment)) {
              corpus.write(name, Corpus.text(lines.reversed()));
            }
          }
        };
    Command command = toy.train(corpus, run);
    int exitCode =
        Main.run(
            Terminal.of(InputStream.nullInputStream(), OutputStream.nullOutputStream(), log),
            command.arguments().toArray(String[]::new));
    new Command.Result(exitCode, "", log.toString(UTF_8)).refused(corpus.file(name) + " changed");

    corpus.write(name, Corpus.text(lines));
    assertEquals(expected, command.run().succeeded().out());
    assertEquals(Toy.learnt(folder.resolve("undisturbed")), Toy.learnt(run));
  }

  @Test
  void trainingFurtherDropsTheOldScores() {
    train.run().succeeded();
    train.set("--max-update 6 --stop-after model").run().succeeded();
    Command.of("compare", run).run().refused("unfinished");
    assertFalse(Command.of("report", run).run().succeeded().out().contains("<h2>Scores"));
    assertEquals(List.of(), Runs.series(run, "score", "bleu"));
  }

  @Test
  void fineTuningKeepsItsParentIfNothingIsBetter() {
    train.with("--max-update", 40).run().succeeded();
    corpus.write(
        "train.en",
        Corpus.text(corpus.lines("train.en").stream().map(_ -> "zebra zebra zebra").toList()));
    Path tuned = folder.resolve("tuned");
    Command tune =
        corpus.data(tuned).set("--device cpu --threads 1").with("--finetune-from-model", run);
    String log =
        tune.set("--lr 0.1 --max-update 20 --validate-interval-updates 20").run().succeeded().err();
    assertTrue(log.contains("The model is the one that was to be fine-tuned"), log);
    assertEquals(
        Runs.results(run).scores().getFirst().bleu(),
        Runs.results(tuned).scores().getFirst().bleu());
  }

  @Test
  void fineTuningTakesSmallStepsAndLooksOften() {
    train.run().succeeded();
    Path tuned = folder.resolve("tuned");
    corpus
        .data(tuned)
        .set("--device cpu --threads 1 --max-update 4000 --patience 1")
        .with("--finetune-from-model", run)
        .with("--stop-after", "encode")
        .run()
        .succeeded();
    assertTrue(Runs.recipe(tuned).schedule().lr() < Runs.recipe(run).schedule().lr() / 2);
    assertEquals(0, Runs.recipe(tuned).schedule().validateInterval());
    corpus.data(tuned).set("--device cpu").run().refused("give its --finetune-from-model again");
    corpus
        .data(run)
        .set("--device cpu")
        .with("--finetune-from-model", run)
        .run()
        .refused("fine-tune into another folder");
  }

  @Test
  void aBadValueOrAnIdleFlagIsRefusedWithItsPlace() {
    Path settings = corpus.write("my.conf", "embed-dim = 32\nheads = 3\nlayers = 1\n");
    corpus.data(run).with("--config", settings).run().refused(settings + ", line 2", "--heads 3");
    corpus.write("my.conf", "system = tat\n\nlm-order = 99\n");
    corpus.data(run).with("--config", settings).run().refused(settings + ", line 3");
    train.run().succeeded();
    Command.translate(run)
        .with("--trees", settings)
        .run("Hallo\n")
        .refused("--trees applies only to --system tat");
    Toy.PHRASE
        .train(corpus, folder.resolve("phrase"))
        .set("--trees a b")
        .run()
        .refused("--trees applies only");
  }

  @Test
  void aFlagThatIsLeftOutOnResumingKeepsItsValue() {
    corpus.softTemplate(run).set("--tokenized --alpha 0.3 --stop-after encode").run().succeeded();
    Recipe first = Runs.recipe(run);
    corpus
        .data(run)
        .set("--system st-nmt --device cpu --threads 1 --max-update 2 --stop-after encode")
        .with(
            "--trees",
            corpus.file("train.tree"),
            corpus.file("valid.tree"),
            corpus.file("test.tree"))
        .run()
        .succeeded();
    assertEquals(new Flags(Map.of("--max-update", 2)).applyTo(first), Runs.recipe(run));
    assertTrue(settings(run).tokenized());
  }

  @Test
  void aRunWhoseUpdatesAreAllSkippedHasNoModel() {
    // The weight overflows the gradient, and leaves the validation loss finite.
    Command overflowing = train.set("--consistency 3e38");
    for (int attempt = 0; attempt < 2; attempt++) {
      overflowing.run().refused("every update was skipped");
      Command.translate(run).run("Hallo\n").refused("no finished model");
    }
  }

  @Test
  void aLogShowsEachValidation() {
    String log = train.with("--validate-interval-updates", 2).run().succeeded().err();
    assertEquals(
        2,
        log.lines()
            .filter(line -> line.matches("Validation of the model at update [24]: loss .*"))
            .count(),
        log);
  }

  @Test
  void withoutAveragingTheModelIsOneCheckpoint() {
    train.set("--validate-interval-updates 1 --average-checkpoints 1").run().succeeded();
    List<Double> losses = Runs.series(run, "model", "valid_loss");
    int best = 1 + losses.indexOf(Collections.min(losses));
    assertEquals(
        Runs.bits(run, "model/checkpoint-" + best + ".safetensors"), Runs.bits(run, Runs.MODEL));
  }

  @Test
  void aTildeInASettingsFileIsTheHomeFolder() throws Exception {
    Path settings = corpus.write("my.conf", "out = ~/mine\n");
    ProcessBuilder command =
        train
            .without("--out")
            .with("--config", settings)
            .with("--stop-after", "encode")
            .process()
            .directory(corpus.folder().toFile());
    command.environment().put("HOME", folder.toString());
    assertEquals(0, command.redirectError(ProcessBuilder.Redirect.DISCARD).start().waitFor());
    assertTrue(RunFolder.holdsRun(folder.resolve("mine")));
    assertFalse(Files.exists(corpus.file("~")));
  }

  @Test
  void aDiskThatFillsUpIsNamedAndSpoilsNoEarlierFile() throws Exception {
    train.run().succeeded();
    Path page = folder.resolve("report.html");
    Command report = Command.of("report", run).with("--out", page);
    report.run().succeeded();
    String earlier = Files.readString(page);
    assertFailsOnASmallDisk(report, page);
    assertEquals(earlier, Files.readString(page));

    Path model = folder.resolve("model");
    assertFailsOnASmallDisk(Command.of("export", run).with("--out", model), model);
    Command.of("export", run).with("--out", model).run().succeeded();
    Path phrase = folder.resolve("phrase");
    assertFailsOnASmallDisk(Toy.PHRASE.train(corpus, phrase), phrase);
  }

  /** A limit on a file's size fails writes as a full disk does, and needs no mount. */
  private static void assertFailsOnASmallDisk(Command command, Path named) throws Exception {
    List<String> words =
        new ArrayList<>(List.of("bash", "-c", "ulimit -f 4 && exec \"$@\"", "bash"));
    words.addAll(command.process("-XX:-UsePerfData", "-XX:TieredStopAtLevel=1").command());
    Process process = new ProcessBuilder(words).start();
    String log = new String(process.getErrorStream().readAllBytes(), UTF_8);
    assertEquals(1, process.waitFor(), log);
    String last = log.lines().toList().getLast();
    assertTrue(
        last.startsWith("trellis: ")
            && last.contains(named.toString())
            && last.endsWith("File too large"),
        log);
  }

  @Test
  @Timeout(60)
  void anInterruptedThreadLeavesTheTranslator() throws InterruptedException {
    train.with("--max-update", 1).run().succeeded();
    List<String> many = Collections.nCopies(20_000, "Der Hund sieht die Katze im Garten");
    try (Device cpu = new CpuDevice(2);
        Translator translator = Translator.open(run, cpu)) {
      String expected = translator.translate(many.subList(0, 1)).getFirst();
      Queue<RuntimeException> endings = new ConcurrentLinkedQueue<>();
      Runnable work =
          () ->
              endings.add(
                  assertThrows(CancellationException.class, () -> translator.translate(many)));
      // One searches, and the other waits for its turn.
      List<Thread> threads =
          List.of(Thread.ofPlatform().start(work), Thread.ofPlatform().start(work));
      Thread.sleep(300);
      for (Thread thread : threads) {
        thread.interrupt();
        thread.join();
      }
      assertEquals(2, endings.size());
      assertEquals(expected, translator.translate(many.subList(0, 1)).getFirst());
    }
  }
}
