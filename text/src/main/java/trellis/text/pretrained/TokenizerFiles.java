package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;

/**
 * The files of a Hugging Face tokeniser. A run keeps them as they are, so its export has them too.
 *
 * @param origin where they came from, for messages
 * @param contents by name
 */
public record TokenizerFiles(String origin, SortedMap<String, byte[]> contents) {
  public static final String SOURCE_MODEL = "source.spm";
  public static final String TARGET_MODEL = "target.spm";
  public static final String VOCABULARY = "vocab.json";
  public static final String SETTINGS = "tokenizer_config.json";
  public static final String WHOLE = "tokenizer.json";

  /** Trellis's own addition: what the model is told, so that it translates. */
  public static final String PROMPT = "trellis-prompt.txt";

  static final String JOINT_MODEL = "sentencepiece.bpe.model";
  static final String T5_MODEL = "spiece.model";
  static final String LLAMA_MODEL = "tokenizer.model";
  static final String CHAT_TEMPLATE = "chat_template.jinja";
  static final String PROCESSOR_TEMPLATE = "chat_template.json";
  static final String MERGES = "merges.txt";
  static final String SPECIAL_TOKENS = "special_tokens_map.json";
  static final String ADDED_TOKENS = "added_tokens.json";

  /** Every name that such a file may have. */
  public static final List<String> NAMES =
      List.of(
          SOURCE_MODEL,
          TARGET_MODEL,
          VOCABULARY,
          SETTINGS,
          WHOLE,
          JOINT_MODEL,
          T5_MODEL,
          LLAMA_MODEL,
          CHAT_TEMPLATE,
          PROCESSOR_TEMPLATE,
          MERGES,
          SPECIAL_TOKENS,
          ADDED_TOKENS,
          PROMPT);

  private static final int MAX_BYTES = 256 << 20;
  private static final int LONGEST_CAUSE = 300;
  private static final ObjectMapper JSON = new ObjectMapper();

  public TokenizerFiles {
    contents = Collections.unmodifiableSortedMap(new TreeMap<>(contents));
  }

  /** Those that a model's folder has. */
  public static TokenizerFiles in(Path folder) {
    SortedMap<String, byte[]> contents = new TreeMap<>();
    for (String name : NAMES) {
      if (Files.exists(folder.resolve(name))) {
        contents.put(name, read(folder.resolve(name)));
      }
    }
    return new TokenizerFiles(folder.toString(), contents);
  }

  /** A small file of a model's folder. */
  public static byte[] read(Path file) {
    try {
      if (!Files.isRegularFile(file) || Files.size(file) > MAX_BYTES) {
        throw new InputException(file + " is not a file of at most 256 MB");
      }
      byte[] bytes = Files.readAllBytes(file);
      requireDownloaded(file, bytes);
      return bytes;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Refuses what Git leaves in a large file's place, given the file's first bytes. */
  public static void requireDownloaded(Path file, byte[] start) {
    if (new String(start, 0, Math.min(start.length, 32), UTF_8)
        .startsWith("version https://git-lfs")) {
      throw new InputException(
          file + " is only a Git LFS pointer: run 'git lfs pull', or use 'trellis fetch'");
    }
  }

  /** A file's JSON object. */
  public static JsonNode parseJson(Object name, byte[] bytes) {
    try {
      JsonNode tree = JSON.readTree(bytes);
      if (tree.isObject()) {
        return tree;
      }
    } catch (IOException e) {
      // Reported below.
    }
    throw new InputException(name + " is damaged: it is not a JSON object");
  }

  /** A map as a JSON file. */
  public static byte[] toJson(Object value) {
    try {
      return (JSON.writerWithDefaultPrettyPrinter().writeValueAsString(value) + "\n")
          .getBytes(UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The text of its {@link #PROMPT}, if it has one. */
  public Optional<String> prompt() {
    return has(PROMPT) ? Optional.of(new String(bytes(PROMPT), UTF_8)) : Optional.empty();
  }

  TokenizerFiles withPrompt(String prompt) {
    SortedMap<String, byte[]> more = new TreeMap<>(contents);
    more.put(PROMPT, prompt.getBytes(UTF_8));
    return new TokenizerFiles(origin, more);
  }

  boolean has(String name) {
    return contents.containsKey(name);
  }

  /** An absent file has no fields. */
  JsonNode json(String name) {
    return has(name) ? parseJson(path(name), bytes(name)) : MissingNode.getInstance();
  }

  /** A JSON object of names and their ids. */
  Map<String, Integer> ids(String name) {
    byte[] bytes = bytes(name);
    Map<String, Integer> ids = HashMap.newHashMap(bytes.length / 16);
    try (JsonParser parser = JSON.createParser(bytes)) {
      if (parser.nextToken() == JsonToken.START_OBJECT) {
        for (String piece; (piece = parser.nextFieldName()) != null; ) {
          ids.put(piece, parser.nextIntValue(-1));
        }
        if (parser.currentToken() == JsonToken.END_OBJECT && !ids.containsValue(-1)) {
          return ids;
        }
      }
    } catch (IOException e) {
      // Reported below.
    }
    throw new InputException(path(name) + " is damaged: it is not a JSON object of ids");
  }

  /** Makes something of a file. An {@link IllegalArgumentException} gives the cause of failure. */
  <T> T parse(String name, Function<byte[], T> parser) {
    try {
      return parser.apply(bytes(name));
    } catch (IllegalArgumentException e) {
      throw new InputException(path(name) + " cannot be used: " + inOneLine(e.getMessage()));
    }
  }

  /** A cause, which may quote a stranger's file, as a message can hold it. */
  public static String inOneLine(@Nullable String cause) {
    String line = String.valueOf(cause).replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]+", " ").strip();
    return line.length() > LONGEST_CAUSE ? line.substring(0, LONGEST_CAUSE) + "..." : line;
  }

  byte[] bytes(String name) {
    byte[] bytes = contents.get(name);
    if (bytes == null) {
      throw new InputException(origin + " lacks its tokeniser's " + name);
    }
    return bytes;
  }

  private String path(String name) {
    return origin + "/" + name;
  }
}
