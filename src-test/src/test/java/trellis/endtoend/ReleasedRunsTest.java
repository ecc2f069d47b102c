package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.runs.RunFolder;

/**
 * Run folders that a release wrote must open, whole, for ever. The archive holds one of each
 * system, trained on 200 of the demo's pairs, with its settings file and what that release
 * translated. Never make it again: a new format gets an archive of its own.
 */
class ReleasedRunsTest {
  private static final List<String> NEURAL = List.of("transformer", "st-nmt");

  @TempDir Path scratch;
  private Corpus corpus;

  @BeforeEach
  void unpack() throws IOException {
    Path archive = scratch.resolve("runs.zip");
    try (InputStream bytes = getClass().getResourceAsStream("/released/format-1.zip")) {
      Files.copy(bytes, archive);
    }
    try (FileSystem zip = FileSystems.newFileSystem(archive)) {
      corpus = new Corpus(Runs.copy(zip.getPath("/"), scratch.resolve("runs")));
    }
  }

  /**
   * The trees are English, which neural systems need as the target and the others as the source.
   */
  private static List<String> languages(String system) {
    return NEURAL.contains(system) ? List.of("de", "en") : List.of("en", "de");
  }

  private Command train(String system) {
    List<String> languages = languages(system);
    Command train =
        Command.of("train")
            .with("--config", corpus.file(system + ".conf"))
            .with("--source-lang", languages.getFirst())
            .with("--target-lang", languages.getLast())
            .with("--threads", 1)
            .with("--out", corpus.file(system));
    for (String split : List.of("train", "valid", "test")) {
      train =
          train.with(
              "--" + split, languages.stream().map(l -> corpus.file(split + "." + l)).toArray());
    }
    return system.equals("st-nmt") || system.equals("tat")
        ? train.with(
            "--trees",
            corpus.file("train.tree"),
            corpus.file("valid.tree"),
            corpus.file("test.tree"))
        : train;
  }

  @ParameterizedTest
  @ValueSource(strings = {"transformer", "st-nmt", "tat", "phrase"})
  void translatesAsItDid(String system) {
    Command translate = Command.translate(corpus.file(system)).set("--nbest 1 --plain");
    if (!NEURAL.contains(system)) {
      translate = translate.without("--device");
    }
    if (system.equals("tat")) {
      translate = translate.with("--trees", corpus.file("test.tree"));
    }
    List<String> now =
        translate.run(Corpus.text(corpus.lines("test." + languages(system).getFirst()))).lines();
    List<String> then = corpus.lines(system + ".out");
    assertEquals(then.size(), now.size());
    for (int i = 0; i < then.size(); i++) {
      String[] expected = then.get(i).split("\t", -1);
      String[] found = now.get(i).split("\t", -1);
      assertEquals(expected[2], found[2]);
      assertEquals(Double.parseDouble(expected[1]), Double.parseDouble(found[1]), 2e-4);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"transformer", "st-nmt", "tat", "phrase"})
  void itsCommandFindsEveryStageDone(String system) throws IOException {
    Map<Path, String> before = allButScores(corpus.file(system));
    Command.Result again = train(system).run().succeeded();
    assertTrue(again.out().contains("BLEU"), again.out());
    assertFalse(again.err().contains("First update"), again.err());
    assertFalse(
        again.err().matches("(?s).*(Resuming|Encoded|tuning round|: [0-9.]+ s\n).*"), again.err());
    assertEquals(before, allButScores(corpus.file(system)));
  }

  /** Its sets are scored again, as this release translates them. */
  private static Map<Path, String> allButScores(Path run) throws IOException {
    Map<Path, String> contents = Runs.contents(run);
    contents
        .keySet()
        .removeIf(
            file ->
                file.toString()
                    .matches(".*(\\.hyp|(results|census|manifest)\\.json|metrics\\.jsonl)"));
    return contents;
  }

  @ParameterizedTest
  @ValueSource(strings = {"transformer", "st-nmt"})
  void trainsOnFromItsOptimizerState(String system) {
    String log = train(system).with("--max-update", 302).run().succeeded().err();
    assertTrue(log.contains("Resuming the model after update 300"), log);
    List<Double> losses = Runs.series(corpus.file(system), "model", "valid_loss");
    assertEquals(losses.getFirst(), losses.getLast(), 0.1);
  }

  @Test
  void allAreReportedAndCompared() {
    List<Path> runs =
        List.of("transformer", "st-nmt", "tat", "phrase").stream().map(corpus::file).toList();
    String page = Command.of("report", runs.toArray()).run().succeeded().out();
    for (Path run : runs) {
      assertTrue(page.contains(run.getFileName().toString()));
      assertFalse(RunFolder.openReadOnly(run).metrics().isEmpty());
    }
    assertTrue(
        Command.of("compare", runs.get(0), runs.get(1)).run().succeeded().out().contains("st-nmt"));
    assertTrue(
        Command.of("compare", runs.get(3), runs.get(2)).run().succeeded().out().contains("59.11"));
  }
}
