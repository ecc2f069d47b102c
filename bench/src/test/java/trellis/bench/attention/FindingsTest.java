package trellis.bench.attention;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.bench.Table;
import trellis.bench.checks.Timing;
import trellis.bench.kernels.Ceilings;
import trellis.kernels.DataType;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.text.InputException;

/** The parts of the lab that need no device. */
class FindingsTest {
  private static final Shape BASE = new Shape(256, 32, 8, 64);
  private static final String PEER =
      """
      {"op": "attention/FLASH_ATTENTION", "shape": [256, 32, 8, 64], "forward_us": 40.0, "both_us": 150.0}
      {"op": "attention/CUDNN_ATTENTION", "shape": [256, 32, 8, 64], "error": "No available kernel."}

      {"op": "gate/eager", "shape": [8192, 512], "forward_us": 20.0, "both_us": 60.0}
      """;

  @TempDir Path folder;

  private static Result result(String name) {
    var time = new Timing(16, 0.5, List.of());
    return new Result(
        name, "standard", false, BASE, DataType.BF16, "a card", false, time, null, 0.002, 0.02, 1);
  }

  private static Findings findings(String name, List<Result> merged) {
    var ours = result(name);
    List<Result> all = new ArrayList<>(merged);
    all.add(ours);
    return new Findings(
        "a card", false, new Ceilings(4.194304e12, 8e14), all, Map.of(name + "2", "<b>why"));
  }

  private Path file(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text);
  }

  @Test
  void aPeersLinesAreRankedBesideOurs() throws IOException {
    List<Result> peer = Result.read(file("torch.jsonl", "\uFEFF" + PEER.replace("\n", "\r\n")));
    var rows = findings("short", peer).ranking();
    assertEquals(
        List.of("short", "FLASH_ATTENTION (torch.jsonl)"),
        rows.stream().map(row -> row.get("variant")).toList());
    assertEquals(2.5, rows.get(1).get("forward / best"));
    // Four matrices of 8 MB take 8 microseconds at this bandwidth.
    assertEquals(50L, rows.get(0).get("forward % of limit"));
    // Two products of 256 x 8 x 32 x 32 x 64 multiplications and as many additions.
    assertEquals(33.6, rows.get(0).get("forward TFLOP/s"));
    assertEquals(List.of(0.02, ""), rows.stream().map(row -> row.get("tolerance")).toList());
  }

  @Test
  void shapesMayBeRaggedAndGrouped() {
    Shape shape = Shape.parse("5x8-64x8:2x256");
    assertEquals("5x8-64x8:2x256", shape.toString());
    // As bench/peers/torch_attention.py has them.
    assertEquals(List.of(64, 29, 51, 16, 38), shape.batch().queries());
    assertEquals(new Shape(1, 131_072, 8, 64), Shape.parse("131072"));
    for (String text : List.of("2x9x4x24:8+causal+blocks=3", "2x9-70x4:2x8+decode=4+fp8")) {
      assertEquals(text, Shape.parse(text).toString());
    }
    for (String bad :
        List.of(
            "131073",
            "1x9-8x1x16",
            "1x8x8:3x16",
            "1x8x1x12",
            "1x8x1x288",
            "1x8x1x16:32",
            "8+fp8",
            "8+decode=9",
            "8+decode=0",
            "8+decode+blocks=2",
            "8+",
            "8+window")) {
      assertThrows(InputException.class, () -> Shape.parse(bad), bad);
    }
  }

  @Test
  void thePeersScriptIsAskedForEachFunctionAndItsTimesAreRead() throws IOException {
    Peers peers =
        new Peers("sh", file("peer.sh", "echo a warning; cat <<'END'\n" + PEER + "END\n"));
    List<Task> tasks =
        Stream.of("short", "tiled", "alibi", "sliding-window", "sinks")
            .map(name -> new Entry(AttentionVariant.named(name).orElseThrow(), Map.of("WINDOW", 9)))
            .map(entry -> new Task(entry, List.of(BASE.masked())))
            .toList();
    List<List<String>> commands = peers.commands(tasks, false, 0);
    assertEquals(
        Stream.of("standard", "alibi", "window:9")
            .map(function -> "256x32x8x64+causal --function=" + function)
            .toList(),
        commands.stream().map(all -> String.join(" ", all.subList(3, all.size()))).toList());
    List<String> command = commands.getFirst();
    var log = new StringWriter();
    assertEquals(
        List.of("FLASH_ATTENTION"),
        peers.run(command, new PrintWriter(log)).stream().map(Result::variant).toList());
    assertTrue(log.toString().contains("No available kernel"), log::toString);
  }

  @Test
  void decodingIsRankedByItsBytesAndAgainstThePeerOfItsFunction() throws IOException {
    String line =
        "{\"op\": \"attention/%s\", \"shape\": [16, 4096, 32, 128], \"key_heads\": 8,"
            + " \"queries\": 1, \"function\": \"%s\", \"peer\": %s, \"forward_us\": %s}\n";
    List<Result> results =
        Result.read(
            file(
                "decode.jsonl",
                line.formatted("ours", "standard", false, 100)
                    + line.formatted("flash", "standard", true, 125)
                    + line.formatted("flex", "alibi", true, 110)));
    var row =
        new Findings("a card", false, new Ceilings(3e12, 8e14), results, Map.of())
            .ranking()
            .getFirst();
    assertEquals("16x4096x32:8x128+decode", row.get("shape"));
    // 256 MiB of cache, and a quarter of a MiB of queries and outputs, in 100 microseconds.
    assertEquals(2687L, row.get("forward GB/s"));
    assertEquals(90L, row.get("forward % of limit"));
    assertEquals(1.25, row.get("forward gain on peer"));
  }

  @Test
  void theSuiteHasAKernelForEachShapeAndAPeerForEachFunction() {
    List<Task> suite = PeerSuite.tasks();
    suite.forEach(task -> assertEquals(task.shapes(), task.taken()));
    assertEquals(
        List.of("standard", "standard", "documents", "window:1024", "alibi"),
        suite.stream().map(task -> task.entry().function()).toList());
    for (Shape shape : suite.getFirst().shapes()) {
      if (shape.features().decodes()) {
        assertEquals(256, shape.cost(DataType.BF16, false, 1).bytes() / (1 << 20), 1.1);
      }
    }
  }

  @Test
  void ourOwnLinesReadBack() throws IOException {
    Path file = folder.resolve("old.jsonl");
    try (var out = new PrintWriter(Files.newBufferedWriter(file));
        Table table = new Table(Table.Format.JSONL, out)) {
      findings("my.cu N=2", List.of()).jsonLines().forEach(table::add);
    }
    assertEquals(List.of(result("my.cu N=2 (old.jsonl)")), Result.read(file));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Traceback (most recent call last):",
        "{\"op\": \"attention/x\", \"shape\": [1, 2], \"forward_us\": 1}",
        "{\"op\": \"attention/x\", \"shape\": [1, 2, 1, 16], \"forward_us\": 0}"
      })
  void aBadLineIsNamed(String line) throws IOException {
    Path file = file("bad.jsonl", PEER + line);
    String message = assertThrows(InputException.class, () -> Result.read(file)).getMessage();
    assertTrue(message.startsWith(file + ", line 5: "), message);
  }

  @Test
  void thePageKeepsNamesAsTextAndNeedsNothingElse() throws IOException {
    Path page = folder.resolve("page.html");
    Page.write(findings("<script>", List.of()), page);
    Page.write(findings("<script>", Result.read(file("torch.jsonl", PEER))), page);
    String html = Files.readString(page);
    assertTrue(html.contains("&lt;script&gt;") && html.contains("&lt;b&gt;why"));
    assertEquals(4, html.split("<svg", -1).length - 1);
    for (String unwanted : List.of("<script", "http", "src=", "NaN", "Infinity")) {
      assertFalse(html.contains(unwanted), unwanted);
    }
  }

  @Test
  void otherFilesAreNeverOverwritten() throws IOException {
    Path mine = file("mine", "my work");
    assertThrows(InputException.class, () -> Page.write(findings("short", List.of()), mine));
    assertThrows(InputException.class, () -> Lab.writeExample("starter", mine));
    assertEquals("my work", Files.readString(mine));
  }

  @Test
  void aSweepTriesEveryCombination() {
    var variant = new AttentionVariant("my.cu", "bool visible(Pair at) { return A < B; }");
    assertEquals(
        List.of("my.cu A=1 B=3", "my.cu A=1 B=4", "my.cu A=2 B=3", "my.cu A=2 B=4"),
        Entry.sweep(variant, List.of("A=1,2", "B=3,4")).stream().map(Entry::label).toList());
  }

  @ParameterizedTest
  @ValueSource(strings = {"FIXED=1,2", "ABSENT=1", "FREE=a", "FREE"})
  void aSweepThatWouldChangeNothingIsRefused(String sweep) {
    var variant =
        new AttentionVariant("my.cu", "#define FIXED 3\nbool visible(Pair) { return FREE; }");
    assertThrows(InputException.class, () -> Entry.sweep(variant, List.of(sweep)));
  }
}
