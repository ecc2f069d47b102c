package trellis.endtoend;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.endtoend.Command.Result;
import trellis.runs.Checksums;
import trellis.runs.RunFolder;
import trellis.text.Lines;

/** Text as users bring it, through {@code train} and {@code translate}, for every system. */
class TextInputsTest {
  private static final List<String> MARKUP =
      List.of("<pad> </s> NP", "NP X1 [X]", "@@ x@@ |||", "f(x) :) -LRB-", "&apos;s &quot; \\NP");

  @TempDir static Path shared;
  private static Corpus corpus;
  private static final Map<Toy, Result> TRAINED = new EnumMap<>(Toy.class);
  @TempDir Path folder;

  @BeforeAll
  static void train() {
    corpus =
        Corpus.demo(shared.resolve("demo"))
            .savedAs(
                shared.resolve("data"), text -> text.replace("the", "thé").replace("The", "Ithé"));
    for (Toy toy : Toy.values()) {
      TRAINED.put(toy, trainOn(toy, corpus, clean(toy)).run().succeeded());
    }
  }

  private static Path clean(Toy toy) {
    return shared.resolve(toy.name());
  }

  private static Command trainOn(Toy toy, Corpus data, Path out) {
    return toy == Toy.ST_NMT ? toy.train(data, out).set("--max-update 20") : toy.train(data, out);
  }

  private static Result translate(Toy toy, Path run, List<String> lines) {
    return toy.translate(run, lines).run(Corpus.text(lines));
  }

  @ParameterizedTest
  @EnumSource
  void untidyAndCompressedFilesGiveTheSameRun(Toy toy) throws IOException {
    Corpus saved = corpus.savedAs(folder.resolve("data"), Habits::typed);
    saved.write(
        "train.tree",
        "\n"
            + Corpus.text(corpus.lines("train.tree"))
                .replace("\n", "\n\n")
                .replace(" (VP", "\n  (VP"));
    Path zipped =
        Files.write(
            saved.file("train.gz"),
            Habits.gzipped(Files.readAllBytes(saved.file("train." + toy.source))));
    Path run = folder.resolve("run");
    Result result =
        trainOn(toy, saved, run).with("--train", zipped, saved.file("train." + toy.target)).run();
    assertEquals(TRAINED.get(toy).out(), result.succeeded().out());
    assertEquals(Toy.learnt(clean(toy)), Toy.learnt(run));
    Command.of("compare", clean(toy), run).run().succeeded();

    List<String> lines = corpus.lines("train." + toy.source).subList(0, 8);
    Command translate = toy.translate(clean(toy), lines).set("--format jsonl");
    String input = Corpus.text(lines);
    // The blanks at a line's end are kept, and so is a tab within it.
    String untidy =
        translate.run(Habits.saved(Habits.unbroken(input))).out().replace(" \\t\"", "\"");
    String tabbed = translate.run(input.replaceFirst(" ", "\t")).out();
    if (toy == Toy.TAT) { // Its tree says that the line is one sentence.
      assertEquals(untidy, tabbed);
    } else {
      assertTrue(tabbed.contains("\\t"), tabbed);
    }
    assertEquals(translate.run(input).succeeded().out(), untidy);
  }

  /** Turkish has the decimal comma of German, and its own lower case of I besides. */
  @ParameterizedTest
  @EnumSource
  void theLocaleAndThePathChangeNothing(Toy toy) {
    boolean accents = "UTF-8".equals(System.getProperty("sun.jnu.encoding"));
    Path run = folder.resolve(accents ? "mein Lauf für İzmir" : "mein Lauf");
    Command train =
        trainOn(toy, corpus, run)
            .set(toy.isNeural() ? "--preset tiny" : "--merge grow-diag-final-and");
    assertEquals(TRAINED.get(toy).out(), Habits.inLocale("tr-TR", train::run).succeeded().out());
    assertEquals(Toy.learnt(clean(toy)), Toy.learnt(run));
    assertEquals(Runs.bits(clean(toy), "settings.json"), Runs.bits(run, "settings.json"));
    for (Command command :
        List.of(
            toy.translate(run, List.of("Ithé Hund.")).set("--nbest 2 --format TEXT"),
            Command.of("compare", run, clean(toy)).set("--lowercase --split valid"),
            Command.of("report", run))) {
      Result expected = command.run("Ithé Hund.\n").succeeded();
      for (String language : List.of("de-DE", "tr-TR")) {
        assertEquals(expected, Habits.inLocale(language, () -> command.run("Ithé Hund.\n")));
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void onlyALineFeedEndsALine(Toy toy) {
    List<String> lines =
        List.of(" \uFEFF red\rboat", "a\u2028b", "c\u0085d", "e\ff", "g\0h\0", "sun");
    Path run = folder.resolve("run");
    Result result =
        toy.train(Corpus.of(folder.resolve("data"), lines, lines), run).run().succeeded();
    assertTrue(
        result.err().contains(toy.isNeural() ? "train: 6 pairs" : "6 training pairs"),
        result.err());
    assertEquals(6, Lines.read(run.resolve("test.hyp")).size());
    assertEquals(6, translate(toy, run, lines).lines().size());
    assertTrue(Command.of("compare", run).run().succeeded().out().contains("6 sentences"));
  }

  @ParameterizedTest
  @EnumSource
  void faultyFilesAreNamedAndLeaveNoRunBehind(Toy toy) throws IOException {
    Corpus data = corpus.savedAs(folder.resolve("data"), text -> text);
    Command train = toy.train(data, folder.resolve("run"));
    Files.writeString(data.file("test.en"), "one\ncafé\nthree\n", ISO_8859_1);
    train.run().refused("test.en, line 2", "UTF-8");
    data.write("test.en", "one\ntwo\n");
    train.run().refused("test.de has 3 lines", "test.en has 2 lines");
    data.write("test.en", "one\n" + "x".repeat(2 << 20) + "\nthree\n");
    train.run().refused("test.en, line 2", "limit");
    train
        .with("--test", data.file("test.de"), data.file("absent"))
        .run()
        .refused("absent: no such file");
    data.write("test", List.of(), List.of());
    train.run().refused("test.de", "no sentence");
    data.write("valid", List.of("", "ein"), List.of("one", " "));
    train.without("--test").run().refused("valid.de", "no sentence");
    assertFalse(Files.exists(folder.resolve("run")));
  }

  @ParameterizedTest
  @EnumSource(names = {"ST_NMT", "TAT"})
  void mendedTreesAreTakenInTheSameFolder(Toy toy) {
    Corpus data = corpus.savedAs(folder.resolve("data"), text -> text);
    Command train = toy.train(data, folder.resolve("run")).set("--stop-after parse");
    data.write("valid.tree", Corpus.text(data.lines("valid.tree").reversed()));
    train.run().refused("valid.tree, line 1");
    data.write("valid.tree", Corpus.text(corpus.lines("valid.tree")));
    train.run().succeeded();
  }

  @ParameterizedTest
  @EnumSource
  void emptyAndOverlongPairsAreLeftOutAndCounted(Toy toy) {
    Corpus data =
        Corpus.of(
            folder.resolve("data"),
            List.of("ein Boot", "", "die Sonne", "so ".repeat(40), "kurz"),
            List.of("a boat", "nothing", " ", "long", "so ".repeat(40)));
    for (String limit :
        toy.isNeural()
            ? List.of("--max-length 30", "--max-tokens 31")
            : List.of("--max-length 30")) {
      Path run = folder.resolve(limit);
      String log = toy.train(data, run).set(limit).run().succeeded().err();
      String counts =
          toy.isNeural()
              ? "train: 1 pairs; left out: 2 with an empty side, 2 over 30 pieces"
              : "1 training pairs; 4 left out";
      assertTrue(log.contains(counts), log);
      assertEquals(
          5, Lines.read(run.resolve(toy == Toy.ST_NMT ? "test.oracle.hyp" : "test.hyp")).size());
    }
  }

  /** Its tokens, and its tree, make a line that is over the limit. */
  @ParameterizedTest
  @EnumSource(names = {"ST_NMT", "PHRASE"})
  void aPairJustUnderTheLimitOfALineIsLeftOutToo(Toy toy) {
    Corpus data = corpus.savedAs(folder.resolve("data"), text -> text);
    data.write("train." + toy.source, "a\nb\n");
    data.write("train." + toy.target, "c\n" + "x,".repeat(110_000) + "\n");
    data.write("train.tree", "\n\n");
    String log =
        toy.train(data, folder.resolve("run"))
            .with("--stop-after", toy.isNeural() ? "encode" : "align")
            .run()
            .succeeded()
            .err();
    assertTrue(log.contains(toy.isNeural() ? "train: 1 pairs" : "1 training pairs"), log);
  }

  @ParameterizedTest
  @EnumSource
  void blankLinesStayBlankAndInOrder(Toy toy) {
    List<String> three = corpus.lines("test." + toy.source);
    List<String> alone = translate(toy, clean(toy), three).lines();
    List<String> spaced = List.of(three.get(0), "", "", three.get(1), " ", three.get(2));
    assertEquals(
        List.of(alone.get(0), "", "", alone.get(1), "", alone.get(2)),
        toy.translate(clean(toy), spaced).run(String.join("\n", spaced)).lines());
    assertEquals(List.of(), translate(toy, clean(toy), List.of()).lines());
  }

  @ParameterizedTest
  @EnumSource(names = {"TRANSFORMER", "ST_NMT", "PHRASE"})
  void aFaultyLineEndsTranslationAfterThoseBeforeIt(Toy toy) {
    Command translate = toy.translate(clean(toy), List.of());
    Result result = translate.run("Hund\ncafé\nKatze\n".getBytes(ISO_8859_1));
    result.refused("standard input, line 2", "UTF-8");
    assertEquals(translate.run("Hund\n").out(), result.out());
    translate.run(new byte[100 << 20]).refused("line 1", "limit");
  }

  @Test
  void treesForNoInputAreRefused() {
    Toy.TAT
        .translate(clean(Toy.TAT), List.of("one"))
        .run("")
        .refused("input.tree has 1 line", "0 lines");
  }

  @ParameterizedTest
  @EnumSource(names = {"TAT", "PHRASE"})
  void unseenWordsAreCopiedHoweverMany(Toy toy) {
    List<String> words =
        IntStream.range(0, 3000).mapToObj(i -> i % 2 == 0 ? "Þórshöfn" + i : "🚲").toList();
    List<String> output = translate(toy, clean(toy), List.of(String.join(" ", words))).lines();
    assertEquals(1, output.size());
    assertEquals(
        words.stream().sorted().toList(),
        Lines.words(output.getFirst()).stream().sorted().toList());
  }

  @ParameterizedTest
  @CsvSource({"TAT, true", "TAT, false", "PHRASE, true", "PHRASE, false"})
  void wordsThatLookLikeMarkupSurviveRulesAndLanguageModels(Toy toy, boolean tokenized) {
    List<String> twice = Stream.of(MARKUP, MARKUP).flatMap(List::stream).toList();
    Path run = folder.resolve("run");
    toy.train(Corpus.of(folder.resolve("data"), twice, twice), run)
        .set("--tokenized=" + tokenized)
        .run()
        .succeeded();
    assertEquals(MARKUP, translate(toy, run, MARKUP).lines());
  }

  @ParameterizedTest
  @EnumSource
  void aFolderThatIsLiveOrOfAnotherRunIsRefusedAndUntouched(Toy toy) throws IOException {
    Path run = Runs.copy(clean(toy), folder.resolve("run"));
    Map<Path, String> before = Runs.contents(run);
    for (Toy other : Toy.values()) {
      if (other != toy) {
        trainOn(other, corpus, run).run().refused("holds another run");
      }
    }
    try (RunFolder live =
        RunFolder.openForTraining(run, RunFolder.openReadOnly(run).settings(), Set.of())) {
      trainOn(toy, corpus, live.path()).run().refused("in use");
    }
    assertEquals(before, Runs.contents(run));
  }

  @ParameterizedTest
  @EnumSource(names = {"TAT", "PHRASE"})
  void aDamagedTableIsRefusedByNameAndMadeAgain(Toy toy) throws IOException {
    Path run = Runs.copy(clean(toy), folder.resolve("run"));
    Path table = run.resolve("rules/phrases.rules");
    byte[] bytes = Files.readAllBytes(table);
    bytes[bytes.length / 2] ^= 1;
    Files.write(table, bytes);
    translate(toy, run, List.of("one")).refused("phrases.rules", "checksum");
    trainOn(toy, corpus, run).run().succeeded();
    assertEquals(Runs.bits(clean(toy), "rules/phrases.rules"), Checksums.of(table));
  }

  @Test
  void aTargetLanguageWithNoParserIsRefusedAtOnce() {
    corpus
        .softTemplate(folder.resolve("run"))
        .without("--trees")
        .set("--target-lang fi")
        .run()
        .refused("fi", "--trees");
    assertFalse(Files.exists(folder.resolve("run")));
  }

  @Test
  void aLineOfThreeThousandWordsIsTranslatedInPiecesAndNoneIsDropped() {
    List<String> sentences = new ArrayList<>();
    Collections.nCopies(8, corpus.lines("train.de")).forEach(sentences::addAll);
    String line = String.join(" ", sentences);
    assertTrue(Lines.words(line).size() >= 3000);
    Command translate = Command.translate(clean(Toy.ST_NMT)).set("--beam 1");
    String apart = String.join("", translate.run(Corpus.text(sentences)).lines());
    assertFalse(apart.isBlank());
    List<String> whole =
        translate.run(line + "\n" + "Hund ".repeat(3000) + "\n" + "x".repeat(5000)).lines();
    assertEquals(3, whole.size());
    assertEquals(apart.replace(" ", ""), whole.getFirst().replace(" ", ""));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void wordsThatLookLikeMarkupStayWords(boolean tokenized) {
    List<String> lines = MARKUP;
    Corpus data = Corpus.of(folder.resolve("data"), lines, lines);
    Path run = folder.resolve("run");
    data.softTemplate(run)
        .set("--tokenized=" + tokenized)
        .set("--max-update 120 --dropout 0 --warmup-updates 20 --min-depth 9 --pre-norm")
        .run()
        .succeeded();
    assertEquals(lines, Lines.read(run.resolve("test.hyp")));
    // Plain, since a line in capitals would otherwise get the template of its lower-case form.
    List<String> shown =
        Command.translate(run).set("--show-template --plain").run(Corpus.text(lines)).lines();
    assertTrue(shown.get(1).startsWith("NP X1 [X]\t\\NP "), shown.get(1));
    Path templates =
        data.write(
            "templates",
            Corpus.text(
                shown.stream().map(line -> line.substring(line.indexOf('\t') + 1)).toList()));
    assertEquals(
        shown,
        Command.translate(run)
            .set("--show-template --plain")
            .with("--templates", templates)
            .run(Corpus.text(lines))
            .lines());
  }

  @Test
  void charactersUnseenInTrainingSurvive() {
    String unseen = "to Þórshöfn 🚲";
    Path file = new Corpus(folder).write("unseen", unseen + "\n");
    String line =
        Command.translate(clean(Toy.ST_NMT))
            .with("--score-reference", file)
            .run(unseen + "\n")
            .lines()
            .getFirst();
    assertTrue(line.matches("1\t-\\d+\\.\\d{4}\t" + unseen), line);
  }

  @Test
  void japaneseAndChineseWorkAsTyped() {
    List<String> japanese = List.of("猫が好きです。", "犬は走る、速く。", "これは GPU ですか？");
    List<String> chinese = List.of("我喜欢猫。", "狗跑得很快，真的。", "这是 GPU 吗？");
    Corpus data = Corpus.of(folder.resolve("data"), japanese, chinese);
    Path run = folder.resolve("run");
    Result result =
        data.softTemplate(run)
            .set(
                "--source-lang ja --target-lang zh --max-update 100 --dropout 0 --warmup-updates 20"
                    + " --pre-norm")
            .run()
            .succeeded();
    assertEquals(chinese, Command.translate(run).run(Corpus.text(japanese)).lines());
    assertTrue(
        result.out().contains("BLEU 100.00") && result.out().contains("tok:zh"), result.out());
  }
}
