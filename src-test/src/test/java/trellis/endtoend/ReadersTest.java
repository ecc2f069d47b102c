package trellis.endtoend;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import trellis.endtoend.Command.Result;

/** Every other way that a file reaches a command: as people save it, faulty, and fuzzed. */
@Timeout(value = 600, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ReadersTest {
  private static final String TEXT =
      "Ina sieht die Tür .\n<s> f(x) x@@ ||| NP\nder Bär\0 sieht die Tür\0\n";
  private static final String TREES =
      """
      (ROOT (S (NP (NE Ina)) (VP (V sieht) (NP (D die) (N Tür))) (. .)))
      ( (S (NP (-NONE- *)) (VP (X f-LRB-x-RRB-) (X NP))))
      (TOP (NP (D der) (N Bär)))
      """;

  @TempDir static Path folder;
  private static Corpus files;
  private static int runs;

  /**
   * One input of one command.
   *
   * @param hasWords whether any whitespace separates its fields
   * @param changes how many damaged copies to try
   */
  record Reader(
      String name, String sample, boolean hasWords, int changes, Function<Path, Result> command) {
    Result read(String fileName, byte[] bytes) {
      try {
        return command.apply(Files.write(folder.resolve(fileName), bytes));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    Result read(String text) {
      return read("sample", text.getBytes(UTF_8));
    }

    boolean isPiped() {
      return name.endsWith("<");
    }

    @Override
    public String toString() {
      return name;
    }
  }

  @BeforeAll
  static void prepare() {
    List<String> lines = List.of(TEXT.split("\n"));
    files = Corpus.of(folder.resolve("data"), lines, lines);
    files.softTemplate(folder.resolve("run")).run().succeeded();
    files.write("codes", Command.of("bpe", "learn").run(TEXT + TEXT).succeeded().out());
    files.write("arpa", Command.of("lm", "train").set("--order 3").run(TEXT).succeeded().out());
  }

  static Stream<Reader> readers() throws IOException {
    Path text = files.file("train.de");
    Command score =
        Command.of("score").set("--metric bleu,chrf --lowercase --samples 20").with("--ref", text);
    Command apply = Command.of("bpe", "apply").with("--codes", files.file("codes"));
    Command perplexity = Command.of("lm", "perplexity").with("--model", files.file("arpa"));
    Command translate = Command.translate(folder.resolve("run")).set("--format jsonl --beam 1");
    String settings =
        """
        # Größe
        height = 2 # levels
        threshold = 10.5
        no-fluency
        features = "h1,h6"
        seed = 3
        """;
    return Stream.of(
        piped("score <", TEXT, 0, score),
        named("score --ref", TEXT, true, 0, score, TEXT),
        named("score --baseline", TEXT, true, 0, score, TEXT),
        piped("bpe learn <", TEXT + TEXT, 0, Command.of("bpe", "learn")),
        piped("bpe apply <", TEXT, 0, apply),
        named("bpe apply --codes", Files.readString(files.file("codes")), false, 100, apply, TEXT),
        piped("lm train <", TEXT, 0, Command.of("lm", "train")),
        piped("lm perplexity <", TEXT, 0, perplexity),
        named(
            "lm perplexity --model",
            Files.readString(files.file("arpa")),
            false,
            150,
            perplexity,
            TEXT),
        new Reader("align", TEXT, true, 0, file -> Command.of("align", file, text).run()),
        piped("templates <", TREES, 100, Command.of("templates")),
        piped("templates, indented <", indented(TREES), 100, Command.of("templates")),
        named(
            "templates --source",
            TEXT,
            true,
            0,
            Command.of("templates").set("--depth-ratio 0.7 --min-depth 1"),
            TREES),
        named(
            "translate --templates",
            "Ina VP die Tür\n\u00A0\n\\NP [S] .\n",
            true,
            20,
            translate,
            TEXT),
        named("translate --prefixes", "Ina sieht\n\nder Bär\n", true, 0, translate, TEXT),
        named("translate --score-reference", TEXT, true, 0, translate, TEXT),
        trained("--trees", Corpus.text(files.lines("train.tree")), 10, "parse", "train.trees"),
        trained("--links", "0-0 1-1 3-2\n\n0-0 1-1\n", 20, "align", "train.links"),
        trained("--lm-text", TEXT, 0, "lm", "lm2/arcs"),
        trained("--config", settings, 30, "parse", "settings.json"));
  }

  private static String indented(String trees) {
    return "\n" + trees.replace("\n", "\n\n").replaceAll(" (?=\\((NP|VP))", "\n    ");
  }

  private static Reader piped(String name, String sample, int changes, Command command) {
    return new Reader(
        name,
        sample,
        true,
        changes,
        file -> {
          try {
            return command.run(Files.readAllBytes(file));
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }

  private static Reader named(
      String name, String sample, boolean hasWords, int changes, Command command, String input) {
    String flag = name.substring(name.indexOf("--"));
    return new Reader(name, sample, hasWords, changes, file -> command.with(flag, file).run(input));
  }

  /** Its result is the checksum of the file that the run makes of it. */
  private static Reader trained(
      String flag, String sample, int changes, String stage, String made) {
    return new Reader(
        "train " + flag,
        sample,
        true,
        changes,
        file -> {
          Path run = folder.resolve("run" + runs++);
          Command train =
              Toy.TAT
                  .train(files, run)
                  .without("--test")
                  .set("--tokenized")
                  .with("--stop-after", stage);
          Result result =
              (flag.equals("--trees")
                      ? train.with(flag, file, files.file("valid.tree"))
                      : train.with(flag, file))
                  .run();
          return result.exitCode() == 0 ? new Result(0, Runs.bits(run, made), "") : result;
        });
  }

  @ParameterizedTest
  @MethodSource("readers")
  void aFileAsPeopleSaveItGivesTheCleanResult(Reader reader) throws IOException {
    String expected = reader.read(reader.sample()).succeeded().out();
    assertFalse(expected.isBlank());
    String untidy =
        reader.hasWords() ? Habits.typed(reader.sample()) : Habits.saved(reader.sample());
    // A mark within a codes file is a symbol, which subword-nmt may have learnt.
    byte[] bytes =
        (reader.name().endsWith("--codes") ? untidy.replace("\n\uFEFF", "\n") : untidy)
            .getBytes(UTF_8);
    byte[] stored = reader.isPiped() ? bytes : Habits.gzipped(bytes);
    assertEquals(
        expected,
        Habits.inLocale("tr-TR", () -> reader.read("my sample.gz", stored)).succeeded().out());
  }

  @ParameterizedTest
  @MethodSource("readers")
  void aFaultyLineIsNamed(Reader reader) {
    String place = (reader.isPiped() ? "standard input" : "sample") + ", line 2";
    String first = reader.sample().substring(0, reader.sample().indexOf('\n') + 1);
    byte[] latin = (first + "caf?\n\n").getBytes(UTF_8);
    latin[latin.length - 3] = (byte) 0xE9;
    reader.read("sample", latin).refused(place, "UTF-8");
    reader.read(first + "x".repeat(2 << 20) + "\n\n").refused(place, "limit of 1 MiB");
  }

  @ParameterizedTest
  @MethodSource("readers")
  void otherLineEndsAndEncodingsGiveTheCleanResult(Reader reader) throws IOException {
    byte[] bytes = Habits.gzipped(reader.sample().replace('\n', '\r').getBytes(UTF_16));
    assertEquals(
        reader.read(reader.sample()).succeeded().out(),
        reader.read("sample", bytes).succeeded().out());
  }

  static Stream<Reader> parsers() throws IOException {
    return readers().filter(reader -> reader.changes() > 0);
  }

  @ParameterizedTest
  @MethodSource("parsers")
  void damageIsReadOrRefusedInOneLine(Reader reader) {
    var damage = new Damage();
    int refused = 0;
    for (int i = 0; i < reader.changes() * Damage.EFFORT; i++) {
      byte[] bytes = damage.toText(reader.sample().getBytes(UTF_8));
      Result result = Damage.endured("change " + i, () -> reader.read("sample", bytes));
      assertFalse(result.out().matches("perplexity NaN(?s).*"), "change " + i);
      refused += result.exitCode() == 0 ? 0 : 1;
    }
    assertTrue(refused > 0);
  }

  @Test
  void indentedTreesGiveWhatSingleLinesGive() {
    Command templates = Command.of("templates");
    assertEquals(templates.run(TREES).lines(), templates.run(indented(TREES)).lines());
    assertEquals(
        List.of("NP-SBJ", "PP-LOC", "NP-SBJ"),
        templates
            .set("--depth 2")
            .run("\n(S (NP-SBJ-1 (N a)))\n\n(S (PP-LOC=2 (N a)))\n\n(S\n  (NP-SBJ=3-12 (N b)))\n\n")
            .lines());
    templates
        .run("(S (N a))\n\n(S (N a))\n(S (N a))\n(S\n  (N b))\n")
        .refused("line 5", "unclear whether the blank lines");
    templates.run("(S (N a)\n(S (N b)))\n").refused("line 1", "not closed");
    templates.run("(S\n" + " (N a)\n".repeat(200_000)).refused("line 1", "limit");
    templates
        .with("--source", files.write("two", "a\n\n"))
        .run("(S\n  (N a))\n\n")
        .refused("1 indented trees", "2 lines", "(())");
  }

  @Test
  @Tag("launcher") // It needs CoreNLP.
  void parsePrintsTheLinesBeforeAFaultyOne() {
    Result result = Command.of("parse").set("--lang en").run("\n \ncafé\n".getBytes(ISO_8859_1));
    result.refused("standard input, line 3", "UTF-8");
    assertEquals("\n\n", result.out());
  }

  @Test
  void otherToolsLanguageModelsAreReadOrNamed() {
    String arpa =
        """
        \\data\\
        ngram 1=4
        ngram 2=1
        \\1-grams:
        -1.0 <UNK> -0.1
        -99 <s> -0.3
        -0.5 </s>
        -0.4 boat -0.2
        \\2-grams:
        -0.2 <UNK> </s>
        \\end\\
        """;
    Function<String, Result> perplexity =
        text ->
            Command.of("lm", "perplexity")
                .with("--model", files.write("other", text))
                .run("boat gull\n");
    // Ten to the power of (0.3 + 0.4 + 0.2 + 1.0 + 0.2) / 3.
    String expected = "perplexity 5.0119 over 3 tokens, 1 of them unknown\n";
    assertEquals(expected, perplexity.apply("It starts at \\data\\ below.\n" + arpa).out());
    assertEquals(expected, perplexity.apply(arpa.replace("<UNK>", "<unk>")).out());
    perplexity.apply("iARPA\n" + arpa).refused("line 1", "iARPA");
    perplexity.apply("mmap lm format version 5\n").refused("KenLM's binary");
  }

  @Test
  void possibleLinksCountAsSure() {
    Reader links = trained("--links", "", 0, "align", "train.links");
    assertEquals(
        links.read("0-0 1-1\n\n0-2\n").succeeded().out(), links.read("0p0 1-1\n\n0?2\n").out());
  }

  @Test
  void aModelKnowsEveryWordOfItsOwnText() {
    String out =
        Command.of("lm", "perplexity")
            .with("--model", files.file("arpa"))
            .run(TEXT)
            .succeeded()
            .out();
    assertTrue(out.endsWith("over 18 tokens, 0 of them unknown\n"), out);
  }

  @Test
  void aLanguageModelsTextMustHoldASentence() {
    Toy.PHRASE
        .train(files, folder.resolve("blank"))
        .with("--lm-text", files.write("blank.txt", "\n"))
        .run()
        .refused("blank.txt", "no sentence");
  }
}
