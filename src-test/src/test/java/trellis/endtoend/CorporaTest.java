package trellis.endtoend;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.pipeline.corpus.Census;
import trellis.runs.RunFolder;

/** A training set in parts, in one file, or with the faults that real ones have. */
class CorporaTest {
  @TempDir Path folder;
  private Corpus corpus;

  @BeforeEach
  void writeCorpus() {
    corpus = Corpus.demo(folder.resolve("text"));
  }

  @ParameterizedTest
  @EnumSource(Toy.class)
  void partsOfAnyFormatTrainTheModelOfTheWholeFiles(Toy toy) {
    Path whole = folder.resolve("whole");
    toy.train(corpus, whole).run().succeeded();
    List<String> sources = corpus.lines("train." + toy.source);
    List<String> targets = corpus.lines("train." + toy.target);
    Path tsv =
        corpus.write(
            "a.tsv",
            Corpus.text(
                IntStream.range(0, 20)
                    .mapToObj(i -> sources.get(i) + "\t" + targets.get(i))
                    .toList()));
    Path from = corpus.write("b.source", Corpus.text(sources.subList(20, 40)));
    Path to = corpus.write("b.target", Corpus.text(targets.subList(20, 40)));
    String units =
        IntStream.range(40, 60)
            .mapToObj(
                i ->
                    "<tu>"
                        + variant(toy.target, targets.get(i))
                        + variant(toy.source, sources.get(i))
                        + "</tu>\n")
            .collect(joining());
    Path tmx =
        corpus.write(
            "c.tmx",
            "<?xml version=\"1.0\"?>\n<tmx version=\"1.4\"><header/><body>\n"
                + units
                + "</body></tmx>\n");

    Path parts = folder.resolve("parts");
    Command train = toy.train(corpus, parts);
    train.with("--train", tsv, "--train", from, to, "--train", tmx).run().succeeded();
    assertEquals(Toy.learnt(whole), Toy.learnt(parts));

    Path settings =
        corpus.write(
            "parts.conf",
            Corpus.text(List.of("train = " + tsv, "train = " + from + " " + to, "train = " + tmx)));
    train.without("--train").with("--config", settings).run().succeeded();
    train
        .with("--train", tmx, "--train", from, to, "--train", tsv)
        .run()
        .refused("holds another run");
  }

  @ParameterizedTest
  @EnumSource(names = {"TRANSFORMER", "PHRASE"})
  void oneFileForBothSidesIsRefused(Toy toy) {
    Path run = folder.resolve("run");
    Path text = corpus.file("train.de");
    toy.train(corpus, run)
        .with("--train", text, text)
        .run()
        .refused(text.toString(), "for both sides");
    toy.train(corpus, run).with("--train", text).run().refused(text.toString());
    assertFalse(Files.exists(run));
  }

  @ParameterizedTest
  @EnumSource(names = {"TRANSFORMER", "PHRASE"})
  void faultsAreCountedAndAContaminatedScoreSaysSo(Toy toy) {
    List<String> german = new ArrayList<>(corpus.lines("train.de"));
    List<String> english = new ArrayList<>(corpus.lines("train.en"));
    german.addAll(
        List.of(
            corpus.lines("test.de").getFirst().toUpperCase(Locale.ROOT),
            "Anders.",
            "OK",
            german.getFirst(),
            "Ja."));
    english.addAll(
        List.of(
            "Other.",
            corpus.lines("test.en").getLast(),
            "ok",
            english.getFirst(),
            "Yes, indeed. ".repeat(5)));
    corpus.write("train", german, english);
    Path run = folder.resolve("run");
    Command.Result result = toy.train(corpus, run).run().succeeded();

    var census = new Census(65, 1, 1, 1, Map.of("valid", 0, "test", 2));
    assertEquals(census, RunFolder.openReadOnly(run).readJson(Census.NAME, Census.class));
    assertEquals(List.of(census.summary()), Runs.results(run).notes());
    assertTrue(result.err().contains(census.summary()), result.err());
    String page = Command.of("report", run).run().succeeded().out();
    assertTrue(page.contains(census.summary()));
    for (String shown :
        List.of(result.out(), page, Command.of("compare", run).run().succeeded().out())) {
      assertEquals(
          1,
          shown.lines().filter(line -> line.contains("contaminated: 2 of its lines")).count(),
          shown);
    }
  }

  @Test
  void aLanguageModelOfAnotherLanguageIsPointedOut() {
    Path run = folder.resolve("run");
    String log =
        Toy.PHRASE
            .train(corpus, run)
            .with("--lm-text", corpus.file("train.en"))
            .run()
            .succeeded()
            .err();
    String note = Runs.results(run).notes().getLast();
    assertTrue(
        note.matches("The language model of train.en knows .*is it of this language.*"), note);
    assertTrue(log.contains(note), log);
  }

  private static String variant(String language, String text) {
    return "<tuv xml:lang=\"" + language + "\"><seg>" + text + "</seg></tuv>";
  }
}
