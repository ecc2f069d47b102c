package trellis.smt;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.smt.Samples.QUIET;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.results.RunResults;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.smt.SmtPipeline.Stage;
import trellis.text.InputException;
import trellis.text.Lines;

/** On a made-up pair of languages: verbs go last, and adjectives after their nouns. */
class SmtPipelineTest {
  private static final List<String> ODD =
      Lines.split("<pad> </s> <s> NP X1 [X] @@ x@@ ||| f(x) :) -LRB-");
  private static final SmtSettings TAT = SmtSettings.of(SmtSettings.TAT, "xx", "yy", true);

  @TempDir static Path folder;
  private static SmtData data;
  private static Path trained;
  private static final List<String> firstLog = Collections.synchronizedList(new ArrayList<>());
  private static Optional<RunResults> results;

  @BeforeAll
  static void train() throws IOException {
    var random = new SplittableRandom(8);
    data =
        new SmtData(
            split("train", 400, random),
            split("valid", 20, random),
            split("test", 20, random),
            null,
            List.of(),
            List.of());
    trained = folder.resolve("one thread");
    results =
        SmtPipeline.train(
            TAT, data, trained, new SmtPipeline.Options(1, Stage.SCORE, List.of(), firstLog::add));
  }

  private static CorpusSplit split(String name, int size, SplittableRandom random)
      throws IOException {
    var trees = new ArrayList<Tree>();
    var targets = new ArrayList<String>();
    while (trees.size() < size) {
      Tree verb = Tree.node("V", Tree.leaf("v" + random.nextInt(5)));
      trees.add(Tree.node("S", nounPhrase(random), Tree.node("VP", verb, nounPhrase(random))));
      targets.add(String.join(" ", translate(trees.getLast())));
    }
    if (name.equals("train")) {
      trees.addAll(1, List.of(Tree.EMPTY, Tree.flat(Collections.nCopies(101, "long"))));
      targets.addAll(1, List.of("alone", "short"));
    }
    return CorpusSplit.of(
        name,
        write(name + ".xx", trees.stream().map(tree -> String.join(" ", tree.leaves())).toList()),
        List.of(write(name + ".yy", targets)),
        write(name + ".trees", trees));
  }

  private static Tree nounPhrase(SplittableRandom random) {
    Tree noun = Tree.node("N", Tree.leaf(ODD.get(random.nextInt(ODD.size()))));
    return Tree.node("NP", Tree.node("A", Tree.leaf("a" + random.nextInt(5))), noun);
  }

  /** Each odd word is translated as the next, so that copying it would be wrong. */
  private static List<String> translate(Tree tree) {
    if (tree.isPreterminal()) {
      String word = tree.leaves().getFirst();
      return List.of(
          ODD.contains(word) ? ODD.get((ODD.indexOf(word) + 1) % ODD.size()) : word + "é");
    }
    List<Tree> order = tree.label().equals("S") ? tree.children() : tree.children().reversed();
    return order.stream().flatMap(child -> translate(child).stream()).toList();
  }

  private static Path write(String name, List<?> lines) throws IOException {
    Lines.write(folder.resolve(name), lines);
    return folder.resolve(name);
  }

  private static SmtPipeline.Options options(Stage last, Path reuse, List<String> log) {
    return new SmtPipeline.Options(
        3,
        last,
        reuse == null ? List.of() : List.of(reuse),
        Collections.synchronizedList(log)::add);
  }

  private static List<List<Translation>> translate(
      SmtTranslator translator, List<String> lines, Path trees) {
    try (TreeReader reader = TreeReader.open(trees)) {
      return translator
          .lines()
          .translate(
              lines.stream().map(line -> Sentence.of(line).withTree(reader.next())).toList());
    }
  }

  private static SmtTranslator translator(Path run, int nbest) {
    return new SmtTranslator(
        RunFolder.openReadOnly(run), new SmtTranslator.Options(0, nbest, true), QUIET);
  }

  @Test
  void learnsTheLanguageOddWordsIncludedAndRecordsItsScores() {
    assertEquals(100, results.orElseThrow().scores().getLast().bleu(), 1e-9);
    assertTrue(
        firstLog.contains(
            "400 training pairs; 2 left out for an empty side, or one of over 100 words"));
    RunFolder run = RunFolder.openReadOnly(trained);
    assertEquals("tat", run.settings().path("system").asText());
    assertEquals(Lines.read(run.file("test.ref")), Lines.read(run.file("test.hyp")));
    assertEquals("test", run.metrics().getLast().values().path("split").asText());
    assertEquals(100, run.metrics().getLast().number("chrf").orElseThrow(), 1e-9);
  }

  @Test
  void stoppingResumingMovingAndMoreThreadsChangeNoFile() throws IOException {
    var log = new ArrayList<String>();
    Path stopped = folder.resolve("stopped");
    assertEquals(
        Optional.empty(), SmtPipeline.train(TAT, data, stopped, options(Stage.ALIGN, null, log)));
    assertThrows(RunException.class, () -> translator(stopped, 1));
    Path moved = Files.move(stopped, folder.resolve("déplacé"));
    assertEquals(results, SmtPipeline.train(TAT, data, moved, options(Stage.SCORE, null, log)));
    assertTrue(log.contains("align: done already"));
    assertEquals(results, SmtPipeline.train(TAT, data, moved, options(Stage.SCORE, null, log)));
    RunFolder one = RunFolder.openReadOnly(trained);
    RunFolder other = RunFolder.openReadOnly(moved);
    one.names().forEach(name -> assertEquals(one.checksum(name), other.checksum(name), name));
    assertEquals(one.metrics(), other.metrics());

    Path table = other.file("rules/templates.rules");
    byte[] bytes = Files.readAllBytes(table);
    bytes[bytes.length / 2] ^= 1;
    Files.write(table, bytes);
    assertTrue(
        assertThrows(RunException.class, () -> translator(moved, 1))
            .getMessage()
            .contains("templates.rules"));
  }

  @Test
  void otherDataIsAnotherRun() {
    var swapped = new SmtData(data.valid(), data.valid(), null, null, List.of(), List.of());
    assertThrows(
        RunException.class,
        () ->
            SmtPipeline.train(
                TAT, swapped, trained, options(Stage.SCORE, null, new ArrayList<>())));
  }

  @Test
  void givesOneLineForEachWithNothingDropped() throws IOException {
    List<String> many = Stream.iterate(0, k -> k + 1).limit(3000).map(k -> "w" + k).toList();
    List<Tree> trees =
        List.of(Tree.EMPTY, Tree.parse("(NP (A a1) (N 🚲))"), Tree.EMPTY, Tree.flat(many));
    List<String> lines = List.of("", "a1 🚲", " ", String.join(" ", many));
    List<List<Translation>> outputs =
        translate(translator(trained, 3), lines, write("lines.trees", trees));
    assertEquals(
        List.of("", "🚲 a1é", "", lines.getLast()),
        outputs.stream().map(o -> o.getFirst().text()).toList());
    assertEquals(
        3000,
        outputs.getLast().getFirst().details().get("derivation").getLast().fields().get("end"));
  }

  @Test
  void thePhraseSystemNeedsNoTreesAndTakesRawTextAndMoreLanguageModels() throws IOException {
    var source = new ArrayList<String>();
    var target = new ArrayList<String>();
    for (int k = 0; k < 125; k++) {
      source.add("a%d, b%d (c%d)?".formatted(k % 5, k / 5 % 5, k / 25));
      target.add("A%d, B%d (C%d)!".formatted(k % 5, k / 5 % 5, k / 25));
    }
    var text =
        CorpusSplit.of("train", write("raw.xx", source), List.of(write("raw.yy", target)), null);
    Path reference = write("few.yy", target.subList(0, 5));
    var valid =
        CorpusSplit.of(
            "valid", write("few.xx", source.subList(0, 5)), List.of(reference, reference), null);
    Path arpa =
        write(
            "given.arpa",
            List.of("\\data\\", "ngram 1=2", "\\1-grams:", "-1 <unk>", "-1 </s>", "\\end\\"));
    Path run = folder.resolve("phrase");
    SmtPipeline.train(
        SmtSettings.of(SmtSettings.PHRASE, "xx", "yy", false),
        new SmtData(
            text,
            valid,
            null,
            null,
            List.of(new InputFile(reference)),
            List.of(new InputFile(arpa))),
        run,
        options(Stage.SCORE, null, new ArrayList<>()));
    RunFolder stored = RunFolder.openReadOnly(run);
    assertTrue(stored.has("valid.ref2"));
    assertTrue(
        stored.readJson(TunedWeights.FILE, TunedWeights.class).weights().containsKey("h6.3"));
    List<List<Translation>> outputs =
        translator(run, 4).translate(List.of("a4, b0 (c3)?", "b2 ".repeat(3000)));
    assertEquals("A4, B0 (C3)!", outputs.getFirst().getFirst().text());
    assertEquals(4, outputs.getFirst().stream().map(Translation::text).distinct().count());
    assertEquals(3000, outputs.getLast().getFirst().text().chars().filter(c -> c == 'B').count());
  }

  @Test
  void takesTheUsersLinksNamesAFaultyLineAndReusesEqualStages() throws IOException {
    var links = new ArrayList<>(Collections.nCopies(402, "0-1 1-0 2-4 3-3 4-2"));
    links.set(9, "1-2 5-5");
    var own =
        new SmtData(
            data.train(),
            data.valid(),
            null,
            new InputFile(write("own.links", links)),
            List.of(),
            List.of());
    Path run = folder.resolve("own");
    var log = new ArrayList<String>();
    InputException fault =
        assertThrows(
            InputException.class,
            () -> SmtPipeline.train(TAT, own, run, options(Stage.SCORE, trained, log)));
    assertTrue(fault.getMessage().contains("own.links, line 10: the link 5-5"), fault.getMessage());

    links.set(9, "");
    write("own.links", links);
    assertEquals(
        100,
        SmtPipeline.train(TAT, own, run, options(Stage.SCORE, trained, log))
            .orElseThrow()
            .scores()
            .getFirst()
            .bleu(),
        1e-9);
    assertEquals(
        List.of(links.getFirst(), "", ""), Lines.read(run.resolve("train.links")).subList(0, 3));
    assertFalse(
        log.stream().anyMatch(line -> line.contains("discounts")), "the language model is copied");
  }

  @Test
  void unequalFilesAreRefusedBeforeAFolderIsMade() {
    var unequal = new SmtData.Split(folder.resolve("train.xx"), folder.resolve("valid.yy"));
    Path run = folder.resolve("never");
    InputException fault =
        assertThrows(
            InputException.class,
            () ->
                SmtPipeline.train(
                    TAT,
                    new SmtData(
                        unequal,
                        new SmtData.Split(folder.resolve("valid.xx"), folder.resolve("valid.yy")),
                        null),
                    run,
                    options(Stage.SCORE, null, new ArrayList<>())));
    assertTrue(
        fault.getMessage().matches(".*train.xx has 402 lines, but .*valid.yy has 20 lines.*"));
    assertFalse(Files.exists(run));
  }
}
