package trellis.endtoend;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.endtoend.Command.Result;
import trellis.runs.Checksums;
import trellis.runs.RunFolder;

/** A run folder may come from a stranger, who can make its checksums match whatever it holds. */
@Timeout(value = 600, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CraftedRunTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String MANIFEST = "manifest.json";
  private static final String METRICS = "metrics.jsonl";

  @TempDir static Path shared;
  private static Corpus corpus;
  @TempDir Path folder;

  @BeforeAll
  static void train() {
    corpus =
        Corpus.of(
            shared.resolve("data"),
            List.of("der Bär sieht das Boot", "das Boot sinkt", "der Bär sinkt"),
            List.of("the bear sees the boat", "the boat sinks", "the bear sinks"));
    for (Toy toy : List.of(Toy.ST_NMT, Toy.TAT, Toy.PHRASE)) {
      toy.train(corpus, shared.resolve(toy.name())).run().succeeded();
    }
  }

  private Path copy(Toy toy, String name) throws IOException {
    return Runs.copy(shared.resolve(toy.name()), folder.resolve(name));
  }

  private static Result run(String command, Toy toy, Path run) {
    List<String> lines = corpus.lines("test." + toy.source);
    return switch (command) {
      case "translate" -> toy.translate(run, lines).set("--nbest 2").run(Corpus.text(lines));
      case "train" ->
          (toy.isNeural() ? toy.train(corpus, run).set("--max-update 5") : toy.train(corpus, run))
              .run();
      case "reuse" ->
          toy.train(corpus, run.resolveSibling(run.getFileName() + "-new"))
              .with("--reuse", run)
              .run();
      default -> Command.of(command, run).run();
    };
  }

  private static ObjectNode contents(Path run) throws IOException {
    return (ObjectNode) JSON.readTree(run.resolve(MANIFEST).toFile()).get("contents");
  }

  private static void seal(Path run, JsonNode contents) throws IOException {
    ObjectNode manifest =
        JSON.createObjectNode()
            .put("format", 1)
            .put("sha256", Checksums.of(contents.toString().getBytes(UTF_8)));
    Files.writeString(run.resolve(MANIFEST), manifest.set("contents", contents).toString());
  }

  private static void forge(Path run, String name, byte[] bytes) throws IOException {
    // A new file, since an earlier command may still have the old one mapped.
    Files.delete(run.resolve(name));
    Files.write(run.resolve(name), bytes);
    ObjectNode contents = contents(run);
    contents.findParents(name).forEach(list -> ((ObjectNode) list).put(name, Checksums.of(bytes)));
    seal(run, contents);
  }

  @ParameterizedTest
  @CsvSource({
    "TAT, translate, rules/.*|lm1/.*|weights.json|settings.json, 8",
    "PHRASE, translate, rules/phrases.*|lm1/.*|weights.json, 5",
    "TAT, report, metrics.jsonl|weights.json|settings.json, 30",
    "TAT, compare, test.hyp|test.ref|settings.json, 5",
    "ST_NMT, translate, settings.json|corpus.json|vocabulary.txt, 12",
    "ST_NMT, report, metrics.jsonl|results.json, 40",
  })
  void aForgedFileIsReadOrRefusedInOneLine(Toy toy, String command, String names, int changes)
      throws IOException {
    Path run = copy(toy, "run");
    var damage = new Damage();
    int refused = 0;
    for (String name :
        Stream.concat(RunFolder.openReadOnly(run).names().stream(), Stream.of(METRICS))
            .filter(name -> name.matches(names))
            .toList()) {
      byte[] whole = Files.readAllBytes(run.resolve(name));
      for (int i = 0; i < changes * Damage.EFFORT; i++) {
        byte[] bytes = name.contains("/") ? damage.toBytes(whole) : damage.toText(whole);
        forge(run, name, name.equals("vocabulary.txt") ? withChecksum(bytes) : bytes);
        refused +=
            Damage.endured(name + ", change " + i, () -> run(command, toy, run)).exitCode() / 2;
      }
      forge(run, name, whole);
    }
    assertTrue(refused > 0);
    run(command, toy, run).succeeded();
  }

  private static byte[] withChecksum(byte[] vocabulary) {
    String body = new String(vocabulary, UTF_8).replaceFirst("crc32 \\w+\n$", "");
    var checksum = new CRC32();
    checksum.update(body.getBytes(UTF_8));
    return (body + "crc32 %08x\n".formatted(checksum.getValue())).getBytes(UTF_8);
  }

  @Test
  void aForgedManifestIsReadOrRefusedInOneLine() throws IOException {
    Path run = copy(Toy.TAT, "run");
    byte[] whole = contents(run).toString().getBytes(UTF_8);
    var damage = new Damage();
    for (int i = 0; i < 150 * Damage.EFFORT; i++) {
      byte[] bytes = damage.toText(whole);
      try {
        seal(run, JSON.readTree(bytes));
      } catch (IOException notJson) {
        Files.write(run.resolve(MANIFEST), bytes);
      }
      Damage.endured("change " + i, () -> run("report", Toy.TAT, run));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "TAT, lm1/states",
    "TAT, lm1/arcs",
    "TAT, rules/templates.trie",
    "PHRASE, rules/phrases.trie"
  })
  void aTableThatWouldBeSearchedForEverIsRefused(Toy toy, String name) throws IOException {
    Path run = copy(toy, "run");
    ByteBuffer table =
        ByteBuffer.wrap(Files.readAllBytes(run.resolve(name))).order(ByteOrder.LITTLE_ENDIAN);
    // No slot is left empty, or every state backs off to the same one.
    for (int at = name.endsWith("states") ? 28 : 16; at < table.limit(); at += 4) {
      table.putInt(at, 2);
    }
    forge(run, name, table.array());
    run("translate", toy, run).refused("damaged");
  }

  @ParameterizedTest
  @CsvSource({
    "TAT, manifest.json",
    "TAT, metrics.jsonl",
    "TAT, .lock",
    "TAT, .staging",
    "TAT, rules",
    "TAT, test.hyp",
    "TAT, .staging/next-manifest.json",
    "ST_NMT, model",
    "ST_NMT, model.safetensors",
    "ST_NMT, data"
  })
  void noCommandFollowsALinkOutOfTheFolder(Toy toy, String name) throws IOException {
    Path run = copy(toy, "run");
    Path outside = Files.createDirectory(folder.resolve("outside"));
    Path place = run.resolve(name);
    boolean stored = Files.exists(place);
    Path target =
        stored
            ? Files.move(place, outside.resolve("moved"))
            : Files.writeString(outside.resolve("mine"), "mine");
    Files.createSymbolicLink(place, target);
    Map<Path, String> before = Runs.contents(outside);
    int refused = 0;
    for (String command : List.of("translate", "report", "compare", "train")) {
      Result result = Damage.endured(command, () -> run(command, toy, run));
      refused += result.err().contains("symbolic link") ? 1 : 0;
    }
    assertEquals(stored, refused > 0);
    assertEquals(before, Runs.contents(outside));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void noCommandFollowsANameOutOfTheFolder(boolean absolute) throws IOException {
    Path run = copy(Toy.TAT, "run");
    Path outside = Files.writeString(folder.resolve("test.mine.hyp"), "secret\n".repeat(3));
    String name = absolute ? outside.toString() : "test.x/../../test.mine.hyp";
    ObjectNode contents = contents(run);
    contents
        .findParents("test.hyp")
        .forEach(list -> ((ObjectNode) list).put(name, Checksums.of(outside)));
    seal(run, contents);
    assertFalse(Command.of("compare", run).set("--variants").run().out().contains("mine"));
    assertFalse(run("report", Toy.TAT, run).out().contains("secret"));
    run("train", Toy.TAT, run).refused("is no name for a file");
    assertTrue(run("reuse", Toy.TAT, run).succeeded().err().contains("Not taking the stage"));
    assertEquals("secret\n".repeat(3), Files.readString(outside));
  }

  @ParameterizedTest
  @ValueSource(strings = {MANIFEST, METRICS, ".lock"})
  void aPipeInTheFolderIsNotWaitedFor(String name) throws IOException, InterruptedException {
    Path run = copy(Toy.TAT, "run");
    Files.delete(run.resolve(name));
    assertEquals(0, new ProcessBuilder("mkfifo", run.resolve(name).toString()).start().waitFor());
    run("train", Toy.TAT, run).refused(name, "pipe");
  }
}
