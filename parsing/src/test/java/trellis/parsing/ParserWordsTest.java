package trellis.parsing;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import trellis.text.Tokenizer;

/** CoreNLP's tokeniser needs no model. */
class ParserWordsTest {
  private static final Tokenizer RAW = Tokenizer.of(/* tokenized= */ false);

  private static ParserWords words(String language, String line) {
    return ParserWords.ofRawText(RAW.tokenize(line), RAW, Parsers.open(language, _ -> {}));
  }

  private static String seen(String language, String line) {
    return String.join(" ", words(language, line).words());
  }

  @Test
  void anAbbreviationIsOneWordAndASentencesEndIsNot() {
    assertEquals("Dr. Li left the U.S. in May .", seen("en", "Dr. Li left the U.S. in May."));
    assertEquals(
        "Stop . We can not go , e.g. here .", seen("en", "Stop. We cannot go, e.g. here."));
    assertEquals(
        "Dr. Li kommt z. B. am 5. Mai bzw. heute . Gut .",
        seen("de", "Dr. Li kommt z. B. am 5. Mai bzw. heute. Gut."));
  }

  @Test
  void theTreeAlwaysGetsItsTokensBack() {
    var random = new Random(1);
    String[] parts =
        "Mr|U|S|.|.|...| | |cannot|gonna|5|Mai|'s|n't|-|￭|\u200b|\u00ad|🚲|\"|(|书|\0|&amp;|<b>"
            .split("\\|", -1);
    for (int i = 0; i < 2000; i++) {
      var line = new StringBuilder("a");
      random.ints(random.nextInt(12), 0, parts.length).forEach(at -> line.append(parts[at]));
      ParserWords words = words(i % 2 == 0 ? "en" : "de", line.toString());
      List<String> leaves = words.restore(Tree.flat(words.words())).leaves();
      assertEquals(RAW.tokenize(line.toString()), leaves);
    }
  }
}
