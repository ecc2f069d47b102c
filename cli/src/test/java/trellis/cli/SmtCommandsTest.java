package trellis.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.cli.terminal.Terminal;
import trellis.runs.RunFolder;

class SmtCommandsTest {
  private record Outcome(int exitCode, String out, String err) {}

  @TempDir Path folder;

  @Test
  void alignsLineByLine() throws IOException {
    String source = file("a", "one\n\n\ntwo\n \nthree");
    Outcome outcome =
        run("", "align", source, file("b", "\uFEFFeins\r\nx\r\n\r\nzwei\r\n\r\ndrei\r\n"));
    assertEquals("0-0\n\n\n0-0\n\n0-0\n", outcome.out());
    Outcome empty = run("", "align", file("none", ""), file("none", ""));
    assertEquals(List.of(0, ""), List.of(empty.exitCode(), empty.out()));
    assertRefused("has 6 lines, but", run("", "align", source, file("c", "x\n")));
    assertRefused(
        "line 1: 4001 words", run("", "align", file("d", "x ".repeat(4001)), file("c", "x\n")));
  }

  @Test
  void trainsAndEvaluatesALanguageModel() throws IOException {
    Outcome trained = run("a b\na c\n", "lm", "train", "--order", "3");
    assertTrue(trained.err().contains("fallback discounts"));
    assertEquals(
        "perplexity 1.6814 over 3 tokens, 0 of them unknown\n",
        run("a b\n", "lm", "perplexity", "--model", file("model.arpa", trained.out())).out());
    assertRefused("empty", run("", "lm", "train"));
    assertRefused("from 1 to 16", run("a\n", "lm", "train", "--order", "0"));
  }

  @Test
  void trainsExplainsAndComparesBothSystems() throws IOException {
    String trees = corpus("trees", "(S (N n%1$d) (VP (V v%2$d) (NP (A a%3$d) (N end))))");
    String tat = folder.resolve("tat").toString();
    String phrase = folder.resolve("phrase").toString();
    assertTrue(train("tat", tat, "--trees", trees, trees).out().startsWith("valid  BLEU 100.00"));
    assertEquals(0, train("phrase", phrase, "--distortion-limit", "0").exitCode());

    String tree = file("tree", "(S (N n1) (VP (V v2) (NP (A new) (N end))))\n\n");
    String[] explain = {"translate", "--model", tat, "--trees", tree, "--explain"};
    List<String> lines = run("n1 v2 new end\n\n", explain).out().lines().toList();
    assertEquals("N1 END new V2", lines.getFirst());
    assertTrue(
        lines.stream().anyMatch(line -> line.endsWith(" (A new) -> new  [default]")),
        lines.toString());
    assertEquals("", lines.getLast());
    JsonNode json =
        new ObjectMapper()
            .readTree(run("n1 v2 new end\n\n", with(explain, "--format", "jsonl")).out());
    assertEquals(4, json.path("derivation").path(0).path("end").asInt());
    assertTrue(
        run("\nn1\n", "translate", "--model", phrase, "--nbest", "2")
            .out()
            .matches("1\t0.0000\t\n2\t\\S+\tN1\n"));

    List<String> table = run("", "compare", phrase, tat).out().lines().toList();
    assertTrue(table.get(2).matches(".*tat +tat +100.00 +100.00 to 100.00 .*"), table.toString());
    assertTrue(table.getLast().contains("tok:none"));
    assertRefused("has no test output", run("", "compare", tat, "--split", "test"));
    assertRefused("--lenpen applies only", run("", "translate", "--model", tat, "--lenpen", "2"));
    assertRefused("--max-update applies only", train("phrase", phrase, "--max-update", "2"));
    assertRefused("--stem applies only", train("transformer", phrase, "--stem", "2"));
    assertRefused("no feature 'h9'", train("phrase", phrase, "--features", "h1,h9"));
  }

  @Test
  void comparesVariantsAndRefusesOtherReferences() {
    String right = "the red ship sank today\n".repeat(30);
    String wrong = "the red boat sank today\n".repeat(30);
    String one =
        stored("one", Map.of("test.ref", right, "test.hyp", wrong, "test.oracle.hyp", right));
    List<String> table = run("", "compare", one, "--variants").out().lines().toList();
    assertTrue(table.get(1).matches(".*one +st-nmt +5.52 +5.52 to 5.52 +59.08"), table.get(1));
    assertTrue(table.get(2).matches(".*one \\(oracle\\) .* \\+94.48 +0.001 +100.00"), table.get(2));
    String other = stored("other", Map.of("test.ref", wrong, "test.hyp", wrong));
    assertRefused("different test references", run("", "compare", one, other));
  }

  private String stored(String name, Map<String, String> files) {
    Path path = folder.resolve(name);
    try (RunFolder run = RunFolder.openForTraining(path, Map.of("system", "st-nmt"), Set.of())) {
      files.forEach((file, text) -> run.write(file, to -> Files.writeString(to, text)));
    }
    return path.toString();
  }

  private Outcome train(String system, String out, String... more) throws IOException {
    String source = corpus("source", "n%d v%d a%d end");
    String target = corpus("target", "N%1$d END A%3$d V%2$d");
    String[] common = {
      "train",
      "--system",
      system,
      "--source-lang",
      "xx",
      "--target-lang",
      "yy",
      "--tokenized",
      "--train",
      source,
      target,
      "--valid",
      source,
      target,
      "--out",
      out
    };
    return run("", with(common, more));
  }

  private String corpus(String name, String pattern) throws IOException {
    return file(
        name,
        IntStream.range(0, 64)
            .mapToObj(k -> pattern.formatted(k % 4, k / 4 % 4, k / 16) + "\n")
            .collect(Collectors.joining()));
  }

  private static String[] with(String[] first, String... more) {
    return Stream.concat(Stream.of(first), Stream.of(more)).toArray(String[]::new);
  }

  private static void assertRefused(String cause, Outcome outcome) {
    assertEquals(2, outcome.exitCode(), outcome.err());
    assertTrue(outcome.err().contains(cause), outcome.err());
  }

  private String file(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text).toString();
  }

  private static Outcome run(String input, String... args) {
    var out = new ByteArrayOutputStream();
    var err = new ByteArrayOutputStream();
    int code =
        Main.run(Terminal.of(new ByteArrayInputStream(input.getBytes(UTF_8)), out, err), args);
    return new Outcome(code, out.toString(UTF_8), err.toString(UTF_8));
  }
}
