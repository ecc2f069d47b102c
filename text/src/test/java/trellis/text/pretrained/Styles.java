package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** The small tokenisers that src/test/python/tokenizer_fixtures.py trains, and what they give. */
public final class Styles {
  static final ObjectMapper JSON = new ObjectMapper();
  static final List<String> LINES =
      resource("lines.json").valueStream().map(JsonNode::asText).toList();

  private static final SortedMap<String, SortedMap<String, byte[]>> FILES = unzip();

  private Styles() {}

  static List<String> names() {
    return List.copyOf(FILES.keySet());
  }

  static SortedMap<String, byte[]> files(String style) {
    SortedMap<String, byte[]> files = new TreeMap<>(FILES.get(style));
    files.remove("expected.json");
    return files;
  }

  public static PretrainedTokenizer tokenizer(String style) {
    return tokenizer(style, Map.of());
  }

  /** With more files, or others in place of its own. */
  public static PretrainedTokenizer tokenizer(String style, Map<String, String> more) {
    SortedMap<String, byte[]> files = files(style);
    more.forEach((name, text) -> files.put(name, text.getBytes(UTF_8)));
    return PretrainedTokenizer.of(new TokenizerFiles(style, files));
  }

  static JsonNode expected(String style) {
    return TokenizerFiles.parseJson(style, FILES.get(style).get("expected.json"));
  }

  static int[] ids(JsonNode array) {
    return array.valueStream().mapToInt(JsonNode::asInt).toArray();
  }

  public static JsonNode resource(String name) {
    try (InputStream in = Styles.class.getResourceAsStream("/tokenizers/" + name)) {
      return JSON.readTree(in);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static SortedMap<String, SortedMap<String, byte[]>> unzip() {
    SortedMap<String, SortedMap<String, byte[]>> all = new TreeMap<>();
    try (var zip = new ZipInputStream(Styles.class.getResourceAsStream("/tokenizers/styles.zip"))) {
      for (ZipEntry entry; (entry = zip.getNextEntry()) != null; ) {
        String[] path = entry.getName().split("/", -1);
        if (!entry.isDirectory()) {
          all.computeIfAbsent(path[0], _ -> new TreeMap<>()).put(path[1], zip.readAllBytes());
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return all;
  }
}
