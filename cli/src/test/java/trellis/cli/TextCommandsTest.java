package trellis.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.cli.terminal.Terminal;

class TextCommandsTest {
  private record Outcome(int exitCode, String out, String err) {}

  @TempDir Path folder;

  @Test
  void scoresWithBothMetrics() throws IOException {
    String reference = file("ref", "the red ship sank today\r\n");
    List<String> lines =
        run("the red boat sank today", "score", "--ref", reference, "--metric", "bleu,chrf")
            .out()
            .lines()
            .toList();
    assertTrue(lines.getFirst().matches("BLEU.*tok:13a.* = 30\\.21 .*"), lines.getFirst());
    assertTrue(lines.getLast().matches("chrF2.* = 59\\.08"), lines.getLast());
  }

  @Test
  void comparesWithABaselineInJson() throws IOException {
    String right = "他今天买了一本书。\n".repeat(20);
    String baseline = file("old", "她昨天卖了一本书。\n".repeat(20));
    Outcome outcome =
        run(
            right,
            "score",
            "--ref",
            file("ref", right),
            "--baseline",
            baseline,
            "--format",
            "json");
    JsonNode json = new ObjectMapper().readTree(outcome.out());
    assertTrue(json.get("signature").asText().contains("tok:zh"));
    assertEquals(100, json.get("score").asDouble(), 1e-9);
    assertTrue(json.get("p").asDouble() < 0.01);
  }

  @Test
  void warnsOfTokenisedOutputAndOffersTheOneSidedTest() throws IOException {
    String output = "The boat sank .\n".repeat(100);
    String reference = file("ref", output.replace(" .", "."));
    assertTrue(run(output, "score", "--ref", reference).err().contains("looks tokenised"));
    assertEquals("", run(output, "score", "--ref", reference, "--tokenize", "none").err());
    Outcome outcome =
        run(output, "score", "--ref", reference, "--baseline", reference, "--one-sided");
    assertTrue(outcome.out().endsWith("p = 1.00 (one-sided)\n"), outcome.out());
  }

  @Test
  void refusesOutputOfAnotherLength() throws IOException {
    String reference = file("ref", "a\nb\n");
    Outcome outcome = run("a\n", "score", "--ref", reference);
    assertEquals(2, outcome.exitCode());
    assertTrue(outcome.err().contains("standard input has 1 line, but " + reference + " has 2"));
  }

  @Test
  void learnsAndAppliesCodes() throws IOException {
    String codes = run("aaaa aaaa\n", "bpe", "learn", "--merges", "2").out();
    assertEquals("#version: 0.2\na a\naa a\n", codes);
    assertEquals(
        new Outcome(0, "aaa@@ a\n\n\nb\n", ""),
        run("aaaa\n\n \nb", "bpe", "apply", "--codes", file("codes", codes)));
    assertEquals(2, run("", "bpe").exitCode());
  }

  @Test
  void fetchKeepsNothingFromAnEmptyMirror() {
    Path target = folder.resolve("multi30k");
    Outcome outcome =
        run("", "fetch", "multi30k", target.toString(), "--mirror", folder.toUri().toString());
    assertEquals(1, outcome.exitCode());
    assertTrue(outcome.err().contains("data/task1/raw/train.de.gz: not found"), outcome.err());
    assertFalse(Files.exists(target));
  }

  private String file(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text).toString();
  }

  private static Outcome run(String input, String... args) {
    var out = new ByteArrayOutputStream();
    var err = new ByteArrayOutputStream();
    int exitCode =
        Main.run(Terminal.of(new ByteArrayInputStream(input.getBytes(UTF_8)), out, err), args);
    return new Outcome(exitCode, out.toString(UTF_8), err.toString(UTF_8));
  }
}
