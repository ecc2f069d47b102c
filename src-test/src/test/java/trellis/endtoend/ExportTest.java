package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.runs.Checksums;
import trellis.runs.RunFolder;

/** A model leaves its run without the corpus, and works as it did there. */
class ExportTest {
  @TempDir Path folder;
  private Corpus corpus;
  private Path run;
  private Path model;

  @BeforeEach
  void writeCorpus() {
    corpus = Corpus.demo(folder.resolve("text"));
    run = folder.resolve("run");
    model = folder.resolve("model");
  }

  private Command export() {
    return Command.of("export", run).with("--out", model);
  }

  @ParameterizedTest
  @EnumSource(Toy.class)
  void translatesAsItsRunAndHoldsNoText(Toy toy) throws IOException {
    toy.train(corpus, run).run().succeeded();
    String said = export().run().succeeded().err();
    assertEquals(!toy.isNeural(), said.contains("pieces of its training text"), said);
    List<String> lines = corpus.lines("test." + toy.source);
    assertEquals(
        toy.translate(run, lines).with("--nbest", 2).run(Corpus.text(lines)).lines(),
        toy.translate(model, lines).with("--nbest", 2).run(Corpus.text(lines)).lines());
    for (Path file : Runs.contents(model).keySet()) {
      assertTrue(
          model
              .relativize(file)
              .toString()
              .matches(
                  "\\.lock|(manifest|settings|corpus|weights)\\.json|(exported|vocabulary)\\.txt|(model|predictor)\\.safetensors|(rules|lm1)/.*"),
          file.toString());
    }
    assertFalse(
        Files.readString(model.resolve("settings.json"))
            .contains(Checksums.of(corpus.file("train.en"))));
    export().run().refused("not empty");
    toy.train(corpus, model).run().refused("exported model");
  }

  @Test
  void isFineTunedAsItsRunIs() {
    corpus.softTemplate(run).run().succeeded();
    export().run().succeeded();
    for (Path parent : List.of(run, model)) {
      corpus
          .softTemplate(Path.of(parent + "-tuned"))
          .with("--finetune-from-model", parent)
          .run()
          .succeeded();
    }
    assertEquals(Toy.learnt(Path.of(run + "-tuned")), Toy.learnt(Path.of(model + "-tuned")));
  }

  @Test
  void aFinishedRunThatGoesOnTranslatesWithItsBetterCheckpoint() throws IOException {
    Command train = corpus.transformer(run);
    train.run().succeeded();
    Path first = Runs.copy(run, folder.resolve("first"));
    train.with("--max-update", 30).run().succeeded();
    String later = Runs.bits(run, "model/checkpoint-30.safetensors");
    try (RunFolder live =
        RunFolder.openForTraining(run, RunFolder.openReadOnly(run).settings(), Set.of())) {
      for (String name : List.of(Runs.MODEL, "model.updates.json")) {
        live.write(name, file -> Files.copy(first.resolve(name), file));
      }
    }
    assertTrue(export().run().succeeded().err().contains("unfinished run"));
    assertEquals(later, Runs.bits(model, Runs.MODEL));
  }

  @Test
  void aLiveRunTranslatesAndExportsItsBestCheckpoint() {
    corpus
        .transformer(run)
        .set("--max-update 6 --validate-interval-updates 1 --average-checkpoints 1")
        .run()
        .succeeded();
    String best = Runs.bits(run, Runs.MODEL);
    String expected =
        Command.translate(run).with("--nbest", 1).run("Der Hund schläft.\n").succeeded().out();
    try (RunFolder live =
        RunFolder.openForTraining(run, RunFolder.openReadOnly(run).settings(), Set.of())) {
      live.deleteAll(List.of(Runs.MODEL, "model/state.json", "model/state.safetensors"));
      Command.Result found =
          Command.translate(run).with("--nbest", 1).run("Der Hund schläft.\n").succeeded();
      assertEquals(expected, found.out());
      assertTrue(found.err().contains("Training is unfinished"), found.err());
      export().run().succeeded();
    }
    assertEquals(best, Runs.bits(model, Runs.MODEL));
  }
}
