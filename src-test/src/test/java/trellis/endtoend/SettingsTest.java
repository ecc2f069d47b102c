package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.nmt.pipeline.Recipe;

class SettingsTest {
  @TempDir static Path shared;
  private static Corpus corpus;
  @TempDir Path folder;

  @BeforeAll
  static void writeCorpus() {
    corpus = Corpus.demo(shared.resolve("my data #1"));
  }

  private Command configured(String text, String run) throws IOException {
    return corpus
        .data(folder.resolve(run))
        .set("--device cpu --stop-after parse")
        .with("--config", Files.writeString(folder.resolve("my.conf"), text));
  }

  @Test
  void aFileAsPeopleSaveItGivesTheSameSettings() throws IOException {
    String clean =
        """
        # Größe
        max-update = 2000  # a comment

        --lr = 3e-3
        pre-norm
        tokenized = false
        train = "%s" '%s'
        """
            .formatted(corpus.file("train.de"), corpus.file("train.en"));
    List<UnaryOperator<String>> savings =
        List.of(
            text -> text,
            text -> "\uFEFF" + text.replace("\n", "\r\n"),
            String::strip,
            text -> text.replace(" = ", "=").replace("\n", " \t\n  "),
            text -> text.replace(" = ", "\u00A0=\t"));
    for (int i = 0; i < savings.size(); i++) {
      configured(savings.get(i).apply(clean), "run" + i).without("--train").run().succeeded();
      assertEquals(
          Runs.bits(folder.resolve("run0"), "settings.json"),
          Runs.bits(folder.resolve("run" + i), "settings.json"));
    }
    Recipe recipe = Runs.recipe(folder.resolve("run0"));
    assertEquals(2000, recipe.schedule().maxUpdate());
    assertEquals(3e-3f, recipe.schedule().lr());
    assertTrue(recipe.model().preNorm());
  }

  @Test
  void aLaterFileWinsAndTheCommandLineOverAll() throws IOException {
    configured("seed = 2\nlayers = 2\nheads = 2\npre-norm\ntrain = no.de no.en\n", "run")
        .again("--config", Files.writeString(folder.resolve("later.conf"), "seed = 3\nlayers = 3"))
        .set("--seed 4 --pre-norm=false")
        .run()
        .succeeded();
    Recipe recipe = Runs.recipe(folder.resolve("run"));
    assertEquals(4, recipe.seed());
    assertEquals(3, recipe.model().layers());
    assertEquals(2, recipe.model().heads());
    assertFalse(recipe.model().preNorm());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          max-updates = 5 | did you mean 'max-update'?
          max_update = 5  | did you mean 'max-update'?
          max-update: 5   | expected a line such as
          max-update      | needs a value
          lr = 0,5        | '0,5'
          lr = -1         | --lr must be above 0
          seed = 2        | --seed is given twice
          alpha = 0.5     | applies only to --system st-nmt
          height = 2      | applies only to --system tat
          system = rnn    | there is no system
          config = other  | belongs on the command line
          train = a b c   | too many values
          """)
  void aFaultIsRefusedWithItsLine(String line, String problem) throws IOException {
    configured("seed = 1\n" + line + "\n", "run").run().refused("my.conf, line 2: ", problem);
    assertFalse(Files.exists(folder.resolve("run")));
  }

  @Test
  void aGpusFlagsAreRefusedOnTheCpuUnlessAFileHoldsThemForAGpu() throws IOException {
    configured("", "a").set("--streams 2").run().refused("--streams applies only to a GPU");
    configured("device = cpu\ngemm = jcublas\n", "b").run().refused("my.conf, line 2: ", "--gemm");
    configured("streams = 2\n", "c").run().succeeded();
    Command.of("demo").set("--device cpu --streams 2").run().refused("only to a GPU");
  }

  @Test
  void aFlagThatWouldDoNothingIsRefused() {
    Command train = corpus.data(folder.resolve("run"));
    train.set("--alpha 0.3").run().refused("--alpha applies only to --system st-nmt");
    train.set("--trees a b").run().refused("--trees applies only to st-nmt and tat");
    train.set("--system tat --lr 1").run().refused("--lr applies only to the neural systems");
    train.set("--lm-order 3").run().refused("--lm-order applies only to tat and phrase");
    train.without("--valid").run().refused("needs --valid");
    train.set("--max-updat 3").run().refused("did you mean '--max-update'?");
  }

  @Tag("launcher") // It needs the checkout.
  @ParameterizedTest
  @CsvSource({
    "iwslt14-de-en, 512, 1024, 10000, 1",
    "wmt14-en-de, 1024, 4096, 40000, 128",
    "ldc-zh-en, 512, 2048, 40000, 3",
    "aspec-ja-zh, 512, 2048, 10000, 3"
  })
  void thePapersRecipesServeItsSystemAndItsBaseline(
      String name, int width, int feedForward, int merges, int updateFreq) {
    Command train =
        corpus
            .data(folder.resolve("st-nmt"))
            .without("--source-lang", "--target-lang")
            .set("--device cpu --stop-after parse --config ../recipes/" + name + ".conf");
    train.with("--trees", corpus.file("train.tree"), corpus.file("valid.tree")).run().succeeded();
    Recipe recipe = Runs.recipe(folder.resolve("st-nmt"));
    assertEquals(
        List.of(6, width, feedForward, merges, updateFreq),
        List.of(
            recipe.model().layers(),
            recipe.model().width(),
            recipe.model().feedForward(),
            recipe.merges(),
            recipe.schedule().updateFreq()));
    assertEquals(1, recipe.schedule().averaged());
    assertEquals(0, recipe.templates().referenceShare() + recipe.templates().noisedShare());

    train.with("--out", folder.resolve("plain")).set("--system transformer").run().succeeded();
    assertNull(Runs.recipe(folder.resolve("plain")).templates());
    assertEquals(recipe.schedule(), Runs.recipe(folder.resolve("plain")).schedule());
  }
}
