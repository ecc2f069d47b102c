package trellis.text.scoring;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static trellis.text.scoring.Tokenization.CHAR;
import static trellis.text.scoring.Tokenization.MTEVAL_13A;
import static trellis.text.scoring.Tokenization.NONE;
import static trellis.text.scoring.Tokenization.ZH;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import trellis.text.Lines;
import trellis.text.Samples;

class TokenizationTest {
  @Test
  void splitsAsSacreBleuDoes() {
    assertWords(
        "It's 3.5 - 4,000 km ( well-known ) .", MTEVAL_13A, "It's 3.5-4,000 km (well-known).");
    assertWords("\" a \" < b", MTEVAL_13A, "&quot;a&quot; &amp;lt; <skipped>b");
    assertWords("他 说 “ ok ” … € 5", ZH, "他说“ok”…€5");
    assertWords("a b 🚲", CHAR, "ab\u00a0🚲");
    assertWords("a, b.", NONE, "a,\u0085b.");
  }

  @Test
  void onePassEqualsMtevalsSubstitutions() {
    var random = new Random(1);
    List<String> fragments =
        List.of(".", ".", ",", "-", "1", "2", "a", " ", "(", "'", "/", "_", "é");
    for (int i = 0; i < 20_000; i++) {
      String line = Samples.line(random, fragments, 9);
      assertEquals(substitute(" " + line + " "), MTEVAL_13A.words(line), line);
      assertEquals(substitute(line.strip()), ZH.words(line), line);
    }
  }

  @Test
  void suitsTheScriptOfTheReference() {
    assertEquals(MTEVAL_13A, Tokenization.suitedTo(List.of("The sign 书 means a book.", "")));
    assertEquals(MTEVAL_13A, Tokenization.suitedTo(List.of("이것은 책입니다.")));
    assertEquals(MTEVAL_13A, Tokenization.suitedTo(List.of()));
    assertEquals(ZH, Tokenization.suitedTo(List.of("他昨天买了一部iPhone。")));
    assertEquals(CHAR, Tokenization.suitedTo(List.of("これは本です。")));
  }

  private static List<String> substitute(String line) {
    return Lines.split(
        line.replaceAll("[\\p{Punct}&&[^-.,']]", " $0 ")
            .replaceAll("(\\D)([.,])", "$1 $2 ")
            .replaceAll("([.,])(\\D)", " $1 $2")
            .replaceAll("(\\d)-", "$1 - "));
  }

  private static void assertWords(String expected, Tokenization tokenization, String line) {
    assertEquals(expected, String.join(" ", tokenization.words(line)));
  }

  @Test
  void ethiopicSeparatorsAndJavaneseScriptAreScoredByCharacter() {
    for (String line : List.of("ልጁ፡ትናንት፡ዳቦ፡ገዛ።", "ꦲꦤꦕꦫꦏꦢꦠꦱꦮꦭ")) {
      List<String> text = List.of(line);
      var bleu = new Bleu(Tokenization.suitedTo(text), false);
      assertEquals(100, bleu.score(text, List.of(text)).value(), 1e-9);
    }
    assertEquals(Tokenization.MTEVAL_13A, Tokenization.suitedTo(List.of("ልጁ ትናንት ዳቦ ገዛ።")));
  }
}
