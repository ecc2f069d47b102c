package trellis.endtoend;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Locale;

/**
 * A small random model of T5 and of each family of language models, with what Transformers made of
 * some ids. src/test/python/family_fixtures.py writes them.
 */
enum RandomModel {
  T5,
  FLAN_T5,
  LLAMA,
  LLAMA_BIASED,
  MISTRAL,
  QWEN2,
  QWEN3,
  GEMMA2,
  GEMMA3_TEXT,
  /** With a vision tower. */
  GEMMA3,
  HUNYUAN;

  /** Its folder in another, which is unpacked unless it is there. */
  Path in(Path parent) {
    String name = name().toLowerCase(Locale.ROOT).replace('_', '-');
    Path folder = parent.resolve(name);
    if (Files.exists(folder)) {
      return folder;
    }
    try (InputStream bytes = getClass().getResourceAsStream("/huggingface/families.zip")) {
      Path archive = Files.createDirectories(parent).resolve(name + ".zip");
      Files.copy(bytes, archive, StandardCopyOption.REPLACE_EXISTING);
      try (FileSystem zip = FileSystems.newFileSystem(archive)) {
        return Runs.copy(zip.getPath("/" + name), folder);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  JsonNode expected(Path parent) {
    try {
      return new JsonMapper().readTree(in(parent).resolve("expected.json").toFile());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static int[] ids(JsonNode expected, String name) {
    return expected.get(name).valueStream().mapToInt(JsonNode::asInt).toArray();
  }
}
