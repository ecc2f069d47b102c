package trellis.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.cli.terminal.Terminal;
import trellis.kernels.testing.Backend;

/** The lab's commands, and runs that train with a variant. A word that starts with / is a file. */
class AttentionCommandsTest {
  private static final String TRAIN =
      "train --system transformer --source-lang de --target-lang en --train /text /other --valid"
          + " /text /other --layers 1 --embed-dim 16 --ffn-dim 16 --heads 1 --merges 0 --max-tokens"
          + " 16 --max-length 15 --max-update 1 --beam 1 --stop-after model --out /run ";

  @TempDir Path folder;
  private String input = "a\n";

  @BeforeEach
  void writeCorpus() throws IOException {
    Files.writeString(folder.resolve("text"), "a b\nb c\n");
    Files.writeString(folder.resolve("other"), "c a\nb a\n");
  }

  private String assertRun(int exitCode, String said, String command) {
    String[] args =
        Stream.of(command.split(" ", -1))
            .map(word -> word.startsWith("/") ? folder + word : word)
            .toArray(String[]::new);
    var both = new ByteArrayOutputStream();
    int found =
        Main.run(Terminal.of(new ByteArrayInputStream(input.getBytes(UTF_8)), both, both), args);
    assertEquals(exitCode, found, both.toString(UTF_8));
    assertTrue(both.toString(UTF_8).contains(said), both.toString(UTF_8));
    return both.toString(UTF_8);
  }

  @Test
  void aRunsOwnCodeIsCompiledOnlyWhenTrusted() {
    Backend.CUDA_BF16.open().close();
    assertRun(0, "Wrote", "bench attention --new /my.cu --from sinks");
    assertRun(0, "my.cu: passed", TRAIN + "--attention /my.cu");
    assertRun(2, "--trust-code", "translate --model /run");
    assertRun(2, "the CPU cannot run", "translate --model /run --trust-code --device cpu");
    assertRun(0, "", "translate --model /run --trust-code");
    assertRun(2, "holds another run", TRAIN + "--attention standard");
  }

  @Test
  void perplexityShowsWhereAWindowChangesTheLoss() throws IOException {
    Backend.CUDA_BF16.open().close();
    assertRun(
        0,
        "",
        "train --system lm --device cpu --train /text --valid /text --layers 1 --embed-dim 16"
            + " --ffn-dim 16 --heads 1 --merges 0 --max-update 1 --out /run");
    input = "a b c c b a b\n".repeat(3);
    String score = "perplexity --model /run --context 24 --page /page.html --attention ";
    List<JsonNode> losses = new ArrayList<>();
    String printed = assertRun(0, "passed", score + "sliding-window --format jsonl");
    for (String line : printed.lines().filter(each -> each.startsWith("{")).toList()) {
      losses.add(new JsonMapper().readTree(line).get("loss_by_position"));
    }
    // The token at position 9 is the last whose query has no key beyond the window of 8.
    double[] gaps =
        IntStream.range(1, 24)
            .mapToDouble(
                n -> Math.abs(losses.get(0).get(n).asDouble() - losses.get(1).get(n).asDouble()))
            .toArray();
    double within = Arrays.stream(gaps, 0, 9).max().orElseThrow();
    double beyond = Arrays.stream(gaps, 9, 23).max().orElseThrow();
    assertTrue(within < 0.01 && beyond > 0.02, printed);
    assertTrue(Files.readString(folder.resolve("page.html")).contains("Quality against speed"));

    Files.writeString(folder.resolve("cut.cu"), "Score score(Score s, Pair) { return s.value; }");
    assertFalse(assertRun(2, "rejected, so nothing", score + "/cut.cu").contains("own"));
  }

  @Test
  void attentionMapsAreDistributionsOverWhatEachQuerySees() throws IOException {
    assertRun(0, "", TRAIN + "--device cpu");
    String printed =
        assertRun(0, "", "translate --model /run --device cpu --attention-maps --format jsonl");
    JsonNode maps =
        new JsonMapper().readTree(printed.substring(printed.indexOf('{'))).get("attention");
    assertEquals(
        List.of("source_encoder.0", "decoder.0", "decoder.0"), maps.findValuesAsText("layer"));
    assertEquals(List.of("self", "self", "source"), maps.findValuesAsText("to"));
    assertEquals("[\"a\",\"</s>\"]", maps.get(2).get("keys").toString());
    for (JsonNode map : maps) {
      assertEquals(map.get("queries").size(), map.at("/weights/0").size());
      for (JsonNode row : map.at("/weights/0")) {
        assertEquals(map.get("keys").size(), row.size());
        assertEquals(1, row.valueStream().mapToDouble(JsonNode::doubleValue).sum(), 0.01);
      }
    }
    assertEquals(1, maps.at("/1/weights/0/0/0").doubleValue());
  }

  @Test
  void aProfilesTimelineHasEachOperationWithinItsLayer() throws IOException {
    assertRun(2, "--trace needs --profile", TRAIN + "--device cpu --trace /trace.json");
    assertRun(0, "launches", TRAIN + "--device cpu --profile --trace /trace.json");
    JsonNode events =
        new JsonMapper().readTree(folder.resolve("trace.json").toFile()).get("traceEvents");
    double[] ends = new double[3];
    for (JsonNode slice : events) {
      if (slice.get("ph").asText().equals("X")) {
        assertEquals(ends[slice.get("tid").asInt()], slice.get("ts").asDouble(), 1e-6);
        ends[slice.get("tid").asInt()] += slice.get("dur").asDouble();
      }
    }
    assertTrue(ends[1] > 0 && events.findValuesAsText("name").contains("decoder.0"));
    assertEquals(ends[1], ends[2], 1e-6);
  }

  @Test
  void aComparisonFailsOnARegression() throws IOException {
    Files.writeString(folder.resolve("a"), "{\"case\": \"tiny\", \"ms\": 10, \"spread_ms\": 0.1}");
    Files.writeString(folder.resolve("b"), "{\"case\": \"tiny\", \"ms\": 11, \"spread_ms\": 0.1}");
    assertRun(1, "slower", "bench compare /a /b");
    assertRun(0, "faster", "bench compare /b /a");
    assertRun(0, "same", "bench compare /a /b --threshold 20");
  }

  @Test
  void aUsersSoftmaxIsRankedBesideOurs() throws IOException {
    Backend.CUDA_BF16.open().close();
    Files.writeString(
        folder.resolve("my.cu"),
        """
        constexpr int THREADS = 1, TILE_ROWS = 1, TILE_COLUMNS = WIDTH;
        void softmax(Matrix<real> x, Matrix<real> out, int row, int) {
          float top = -INFINITY, sum = 0;
          for (int c = 0; c < WIDTH; c++) top = fmaxf(top, x(row, c));
          for (int c = 0; c < WIDTH; c++) sum += expf(x(row, c) - top);
          for (int c = 0; c < WIDTH; c++) out(row, c) = expf(x(row, c) - top) / sum;
        }
        """);
    String table =
        assertRun(0, "softmax/my.cu: passed", "bench kernels --kernel /my.cu --shapes 40x72");
    assertTrue(table.contains("softmax/built-in  [40, 72]") && table.contains("registers"), table);
    assertRun(2, "ROWSxWIDTH", "bench kernels --kernel /my.cu --shapes 40x7");
    assertRun(2, "exactly one of", "bench kernels --kernel /text");
  }

  @Test
  void aKernelThatFailsItsCheckTrainsNothing() throws IOException {
    Backend.CUDA_BF16.open().close();
    Files.writeString(
        folder.resolve("idle.cu"),
        "constexpr int TILE = 1, THREADS = 1;\nvoid forward(const Forward&, const Head&, int) {}");
    assertRun(2, "never written", TRAIN + "--attention /idle.cu");
    assertFalse(Files.exists(folder.resolve("run")));
  }

  @Test
  void whatCannotBeAppliedIsRefusedBeforeAnyWork() {
    assertRun(2, "the CPU cannot run", TRAIN + "--attention alibi --device cpu");
    assertRun(2, "the CPU cannot run", TRAIN + "--attention short --device cpu");
    assertRun(2, "there is no attention 'flash'", TRAIN + "--attention flash");
    assertRun(2, "defines none of", TRAIN + "--attention /text");
    assertRun(2, "the CPU cannot run", "bench attention --device cpu --page /page.html");
    assertFalse(Files.exists(folder.resolve("run")));
  }
}
