package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.text.pretrained.Styles.JSON;
import static trellis.text.pretrained.TokenizerFiles.WHOLE;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.text.InputException;

/** A tokenizer.json is a stranger's file: it works, or it is refused in one line. */
class DamagedTokenizerTest {
  private static final String TEXT = "The  dog<b> 猫 12,5 😀\n<s>";

  private static ObjectNode file(String style) throws IOException {
    return (ObjectNode) JSON.readTree(Styles.files(style).get(WHOLE));
  }

  private static void use(String file) {
    PretrainedTokenizer tokenizer = Styles.tokenizer("qwen", Map.of(WHOLE, file));
    tokenizer.decode(tokenizer.encodePrompt(TEXT + "a".repeat(60) + "!"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          ''; normalizer; {"type": "BertNormalizer"}; normalizer 'BertNormalizer' is not implemented
          ''; pre_tokenizer; {"type": "UnicodeScripts"}; pre_tokenizer 'UnicodeScripts' is not
          ''; post_processor; {"type": "Other"}; post_processor 'Other' is not
          ''; decoder; {"type": "WordPiece"}; decoder 'WordPiece' is not
          ''; decoder; null; no decoder
          /model; type; "WordPiece"; model 'WordPiece' is not
          /model; dropout; 0.1; with dropout 0.1
          /model; end_of_word_suffix; "</w>"; with end_of_word_suffix
          /model; merges; ["q qq"]; its merges need 'qq'
          /model/vocab; qq; 7; two of its tokens have the id 7
          /model/vocab; qq; 99999999; the id of 'qq'
          /pre_tokenizer/pretokenizers/0/pattern; Regex; "[[:alpha:]]+"; is not implemented
          /pre_tokenizer/pretokenizers/0/pattern; Regex; "(.*a){25}b"; takes too long
          """)
  void namesTheCause(String parent, String field, String value, String cause) throws IOException {
    ObjectNode file = file("qwen");
    ((ObjectNode) file.at(parent)).set(field, JSON.readTree(value));
    String message = assertThrows(InputException.class, () -> use(file.toString())).getMessage();
    assertTrue(message.contains(cause), message);
  }

  @Test
  void aNormaliserCannotFillTheMemory() throws IOException {
    ObjectNode file = file("qwen");
    ArrayNode steps = file.putObject("normalizer").put("type", "Sequence").putArray("normalizers");
    for (int i = 0; i < 30; i++) {
      ObjectNode step = steps.addObject().put("type", "Replace").put("content", "aaaaaaaa");
      step.putObject("pattern").put("String", "a");
    }
    String message = assertThrows(InputException.class, () -> use(file.toString())).getMessage();
    assertTrue(message.contains("times as long"), message);
  }

  @Test
  void anyChangedValueOrByteIsRefusedOrStillWorks() throws IOException {
    var random = new Random(1);
    List<JsonNode> values =
        JSON.readTree("[null, -1, 7, 4e99, true, \"\", \"(\", \"ab\", [], [[]], {}, [7, 7]]")
            .valueStream()
            .toList();
    List<String> styles = List.of("t5", "madlad", "gemma", "llama2", "llama3", "folded", "cuts");
    int refused = 0;
    int tries = 500;
    for (int i = 0; i < tries; i++) {
      ObjectNode file = file(styles.get(i % styles.size()));
      change(file, values.get(random.nextInt(values.size())), random);
      byte[] bytes = file.toString().getBytes(UTF_8);
      if (i % 5 == 0) {
        bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(128);
      }
      try {
        use(new String(bytes, 0, i % 20 == 1 ? random.nextInt(bytes.length) : bytes.length, UTF_8));
      } catch (InputException e) {
        assertEquals(1, e.getMessage().lines().count(), e.getMessage());
        refused++;
      }
    }
    assertTrue(refused > tries / 10 && refused < tries * 9 / 10, refused + " were refused");
  }

  /** Replaces one value, at any depth. */
  private static void change(JsonNode node, JsonNode value, Random random) {
    int index = random.nextInt(node.size());
    JsonNode child = node.valueStream().skip(index).findFirst().orElseThrow();
    if (!child.isEmpty() && random.nextInt(5) > 0) {
      change(child, value, random);
    } else if (node instanceof ArrayNode array) {
      array.set(index, value);
    } else {
      String name = node.propertyStream().skip(index).findFirst().orElseThrow().getKey();
      ((ObjectNode) node).set(name, value);
    }
  }
}
