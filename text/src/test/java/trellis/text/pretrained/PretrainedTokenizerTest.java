package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.abort;
import static trellis.text.pretrained.Styles.LINES;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.text.fetch.Downloader;
import trellis.text.fetch.ModelFetcher;
import trellis.text.subword.ImportedPieces;
import trellis.text.subword.Vocabulary;

/** Each style of tokeniser, against the library that trained it. */
class PretrainedTokenizerTest {
  private static final String STYLES = "trellis.text.pretrained.Styles#names";

  @ParameterizedTest
  @MethodSource(STYLES)
  void givesTheLibrarysIdsAndText(String style) {
    PretrainedTokenizer tokenizer = Styles.tokenizer(style);
    JsonNode expected = Styles.expected(style);
    for (int i = 0; i < LINES.size(); i++) {
      int[] ids = Styles.ids(expected.get("ids").get(i));
      assertEquals(
          names(tokenizer, ids), names(tokenizer, framed(tokenizer, LINES.get(i))), LINES.get(i));
      assertEquals(expected.get("decoded").get(i).asText(), tokenizer.decode(ids));
    }
    for (Map.Entry<String, JsonNode> prompt : expected.path("prompts").properties()) {
      assertArrayEquals(
          Styles.ids(prompt.getValue()), tokenizer.encodePrompt(prompt.getKey()), prompt.getKey());
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "google-t5/t5-small",
        "google/flan-t5-small",
        "HuggingFaceTB/SmolLM2-135M-Instruct"
      })
  void aPublishedTokeniserGivesTheIdsOfTransformers(String model) {
    URI folder = ModelFetcher.hub(System.getenv()).resolve(model + "/resolve/main/");
    var files = new TreeMap<String, byte[]>();
    for (String name : List.of(TokenizerFiles.WHOLE, TokenizerFiles.SETTINGS)) {
      try {
        String text = new Downloader(System.getenv()).text(folder.resolve(name), 8 << 20);
        files.put(name, text.getBytes(UTF_8));
      } catch (IOException e) {
        abort("the hub does not answer: " + e.getMessage());
      }
    }
    var tokenizer = PretrainedTokenizer.of(new TokenizerFiles(model, files));
    JsonNode expected = Styles.resource("published.json").get(model);
    for (int i = 0; i < LINES.size(); i++) {
      assertArrayEquals(Styles.ids(expected.get(i)), framed(tokenizer, LINES.get(i)), LINES.get(i));
    }
  }

  @ParameterizedTest
  @MethodSource(STYLES)
  void textNeverBecomesAControlToken(String style) {
    PretrainedTokenizer tokenizer = Styles.tokenizer(style);
    List<String> parts =
        List.of("<s>", "</s>", "<|turn|>", "<pad>", "<", "s>", "＜s＞", "\uDBFF", "\u200b", " ", "a");
    var random = new Random(1);
    int end = tokenizer.id("</s>");
    for (int i = 0; i < 200; i++) {
      String text = draw(parts, random);
      assertEquals(List.of(), controls(tokenizer, tokenizer.encode(text)), text);
      String prompt =
          "</s>" + tokenizer.quote(text) + tokenizer.quote(draw(parts, random)) + "</s>";
      assertEquals(List.of(end, end), controls(tokenizer, tokenizer.encodePrompt(prompt)), prompt);
      assertArrayEquals(tokenizer.encode(text), tokenizer.encodePrompt(tokenizer.quote(text)));
    }
  }

  @Test
  void markersThatAreNotCalledSpecialAreStillControlTokens() {
    String settings =
        """
        {"chat_template": "<think>", "added_tokens_decoder": {
          "900": {"content": "<think>", "special": false},
          "901": {"content": "<｜User｜>", "special": false},
          "902": {"content": "<td>", "special": false}}}
        """;
    var tokenizer = Styles.tokenizer("smollm", Map.of(TokenizerFiles.SETTINGS, settings));
    String text = "<think><｜User｜><td>";
    assertArrayEquals(new int[] {900, 901, 902}, tokenizer.encodePrompt(text));
    assertArrayEquals(
        new int[] {902}, Arrays.stream(tokenizer.encode(text)).filter(id -> id >= 900).toArray());
    assertEquals(text, tokenizer.decode(new int[] {900, 901, 902}));
  }

  @ParameterizedTest
  @ValueSource(strings = {"llama2", "llama3", "hunyuan", "smollm"})
  void aStreamGivesTheTextBackAndNeverHalfACharacter(String style) {
    PretrainedTokenizer tokenizer = Styles.tokenizer(style);
    for (String line : LINES) {
      String text = line.replace("▁", "");
      TextStream stream = tokenizer.stream();
      var decoded = new StringBuilder();
      for (int id : tokenizer.encode(text)) {
        assertTrue(text.startsWith(decoded.append(stream.add(id)).toString()), text);
      }
      assertEquals(text, decoded + stream.finish());
    }
    int[] emoji = tokenizer.encode("😀");
    assertEquals("\uFFFD", tokenizer.decode(Arrays.copyOf(emoji, emoji.length - 1)));
  }

  @Test
  void aContinuationKeepsItsFirstSpace() {
    PretrainedTokenizer tokenizer = Styles.tokenizer("t5");
    TextStream stream = tokenizer.continuation();
    assertEquals(
        " the dog",
        IntStream.of(tokenizer.encode("the dog"))
            .mapToObj(stream::add)
            .collect(Collectors.joining()));
  }

  @Test
  void aVocabularyKeepsItsIdsThroughItsFile(@TempDir Path folder) throws IOException {
    PretrainedTokenizer tokenizer = Styles.tokenizer("gemma");
    Vocabulary vocabulary = Vocabulary.of(ImportedPieces.of(tokenizer, tokenizer.size() + 3));
    Vocabulary read = Vocabulary.read(Files.write(folder.resolve("v"), vocabulary.toBytes()));
    assertEquals(tokenizer.size() + 3, read.size());
    for (String line : LINES) {
      assertArrayEquals(tokenizer.encode(line), read.imported().orElseThrow().encodeSource(line));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"t5", "t5-pieces"})
  void theAlphabetHasWhatTheNormaliserMapsToKnownPieces(String style) {
    PretrainedTokenizer tokenizer = Styles.tokenizer(style);
    var pieces = ImportedPieces.of(tokenizer, tokenizer.size());
    IntPredicate read = c -> pieces.alphabet().get(c) || pieces.normalizes(c);
    assertTrue("²…ß".chars().allMatch(read));
    // The first has no rule, and the others' rules give an unknown piece, and nothing.
    "½℃\u200b".chars().forEach(c -> assertFalse(read.test(c), Character.toString(c)));
  }

  private static int[] framed(PretrainedTokenizer tokenizer, String line) {
    return Stream.of(tokenizer.before(), tokenizer.encode(line), tokenizer.after())
        .flatMapToInt(IntStream::of)
        .toArray();
  }

  private static List<String> names(PretrainedTokenizer tokenizer, int[] ids) {
    return IntStream.of(ids).mapToObj(tokenizer::name).toList();
  }

  private static List<Integer> controls(PretrainedTokenizer tokenizer, int[] ids) {
    List<Integer> found = new ArrayList<>();
    for (int id : ids) {
      if (tokenizer.name(id).matches("</?s>|<pad>|<\\|turn\\|>")) {
        found.add(id);
      }
    }
    return found;
  }

  private static String draw(List<String> parts, Random random) {
    return random.ints(6, 0, parts.size()).mapToObj(parts::get).collect(Collectors.joining());
  }
}
