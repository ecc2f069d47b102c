package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.compress.archivers.examples.Expander;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.compressors.xz.XZCompressorInputStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Runs and exports of the release that brought memories, drafts and published models. The archives
 * hold them with what that release translated. They were trained on 120 of the demo's pairs, and
 * the fine-tuned ones start from {@link Published} models. Never make them again.
 */
class ReleasedModelsTest {
  @TempDir static Path scratch;
  private static Corpus stored;

  @BeforeAll
  static void unpack() throws IOException {
    for (String name : List.of("retrieving", "switches", "fine-tuned")) {
      InputStream bytes =
          ReleasedModelsTest.class.getResourceAsStream("/released/" + name + "-1.tar.xz");
      try (var archive = new TarArchiveInputStream(new XZCompressorInputStream(bytes))) {
        new Expander().expand(archive, scratch);
      }
    }
    stored = new Corpus(scratch);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "retrieving",
        "retrieving-export",
        "switches",
        "marian-export",
        "m2m100-export",
        "sentencepiece-hf"
      })
  void translatesAsItDid(String model) {
    requireAsItWas(stored.file(model), model);
  }

  @Test
  void aFineTunedRunTranslatesAsItsExportDid() {
    requireAsItWas(stored.file("marian-tuned"), "marian-export");
  }

  private static void requireAsItWas(Path model, String outputs) {
    List<String> now =
        Command.translate(model)
            .set("--nbest 1 --plain")
            .run(Corpus.text(stored.lines("test.de")))
            .lines();
    List<String> then = stored.lines(outputs + ".out");
    assertEquals(then.size(), now.size());
    for (int i = 0; i < then.size(); i++) {
      String[] expected = then.get(i).split("\t", -1);
      String[] found = now.get(i).split("\t", -1);
      assertEquals(expected[2], found[2]);
      assertEquals(Double.parseDouble(expected[1]), Double.parseDouble(found[1]), 2e-4);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"retrieving", "switches"})
  void trainsOnWithEveryEarlierStageDone(String run, @TempDir Path own) throws IOException {
    String log = train(run, run, own).with("--max-update", 152).run().succeeded().err();
    assertTrue(log.contains("Resuming the model after update 150"), log);
    assertFalse(log.contains("Encoded"), log);
    List<Double> losses = Runs.series(own.resolve(run), "model", "valid_loss");
    assertEquals(losses.getFirst(), losses.getLast(), 0.25);
  }

  /** The archive leaves out this run's optimiser state, for its size. */
  @Test
  void aFineTunedRunFindsEveryStageDone(@TempDir Path own) throws IOException {
    Command train = train("marian-tuned", "tuned", own);
    String log =
        train.with("--finetune-from-model", Published.MARIAN.in(own)).run().succeeded().err();
    assertFalse(log.matches("(?s).*(Resuming|Encoded|First update).*"), log);
  }

  private static Command train(String run, String settings, Path scratch) throws IOException {
    return Command.of("train")
        .set("--source-lang de --target-lang en --threads 1")
        .with("--config", stored.file(settings + ".conf"))
        .with("--train", stored.file("train.de"), stored.file("train.en"))
        .with("--valid", stored.file("valid.de"), stored.file("valid.en"))
        .with("--out", Runs.copy(stored.file(run), scratch.resolve(run)));
  }
}
