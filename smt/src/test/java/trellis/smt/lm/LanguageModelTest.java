package trellis.smt.lm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.smt.Samples.QUIET;

import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.smt.Samples;
import trellis.smt.storage.Workspace;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;

class LanguageModelTest {
  private static final double LN_10 = Math.log(10);

  /** It lists "a b a" without "a b" or "b a", as a pruned model may, and has no unknown word. */
  private static final String PRUNED =
      """
      Made by hand.
      \\data\\
      ngram 1=4
      ngram 2=1
      ngram 3=1

      \\1-grams:
      -99\t<s>\t-0.1
      -0.5\ta\t-0.2
      -0.6 b -0.3
      -0.7\t</s>

      \\2-grams:
      -0.25\t<s> a\t-0.05

      \\3-grams:
      -0.125\ta b a

      \\end\\
      """;

  @TempDir Path folder;

  @Test
  void aTinyTextGetsFallbackDiscountsAndSaysSo() {
    var log = new ArrayList<String>();
    List<List<String>> text = List.of(List.of("a", "b"), List.of("a", "c"));
    LanguageModel model = KneserNey.train(text.iterator(), 3, Workspace.temporary(1, log::add));
    assertEquals(3, log.stream().filter(line -> line.contains("fallback discounts")).count());
    assertEveryContextSumsToOne(model);
    // By hand: p(a) = p(b) = 0.5 / 5 + 0.5 / 5, and p(</s>) = 1 / 5 + 0.5 / 5.
    double a = 0.5 + 0.5 * 0.2;
    double b = 0.25 + 0.5 * (0.25 + 0.5 * 0.2);
    double end = 0.5 + 0.5 * (0.5 + 0.5 * 0.3);
    assertEquals(Math.log(a * b * end), model.score(List.of("a", "b")), 1e-6);
  }

  @Test
  void modelsOfEveryOrderSumToOneAndSurviveArpa() throws IOException {
    var random = new SplittableRandom(4);
    List<List<String>> text =
        Stream.generate(() -> Samples.words(random, "aaaabbbccdefgh", random.nextInt(7)))
            .limit(150)
            .toList();
    for (int order = 1; order <= 5; order++) {
      LanguageModel model = KneserNey.train(text.iterator(), order, QUIET);
      assertEveryContextSumsToOne(model);
      LanguageModel read = read(arpa(model));
      for (int k = 0; k < 50; k++) {
        List<String> sentence = Samples.words(random, "abcdz", k % 8);
        assertEquals(model.score(sentence), read.score(sentence), 1e-4);
      }
      assertEquals(
          arpa(model),
          arpa(KneserNey.train(text.iterator(), order, Workspace.temporary(3, _ -> {}))));
    }
  }

  @Test
  void wordsSpelledLikeMarkersAreOrdinary() throws IOException {
    List<String> odd = Lines.split("<s> </s> <unk> \\<s> \\end\\ ||| -1.5");
    LanguageModel trained = KneserNey.train(List.of(odd).iterator(), 3, QUIET);
    LanguageModel model = read(arpa(trained));
    assertEquals(
        odd.size(),
        odd.stream().map(model::id).filter(id -> id > LanguageModel.END).distinct().count());
    assertNotEquals(model.id("<unk>"), model.id("unseen"));
    assertEquals(trained.score(odd), model.score(odd), 1e-5);
  }

  @Test
  void aPrunedModelBacksOffAsItsFileSays() throws IOException {
    for (String text : List.of(PRUNED, "\uFEFF" + PRUNED.replace("\n", " \r\n"))) {
      LanguageModel model = read(text);
      double log10 = -0.25 + (-0.05 - 0.2 - 0.6) - 0.125 + (-0.2 - 0.7);
      assertEquals(log10 * LN_10, model.score(List.of("a", "b", "a")), 1e-5);
      assertEquals((-0.1 - 100 - 0.7) * LN_10, model.score(List.of("z")), 1e-3);
    }
  }

  @Test
  void aFaultyFileIsRefusedWithItsCause() {
    Map.of(
            PRUNED.replace("\\end\\", ""),
            "cut short",
            PRUNED.replace("1=4", "1=5"),
            "line 13: the header promises 5",
            PRUNED.replace("-0.5", "-0,5"),
            "line 9: '-0,5' is not a number",
            PRUNED.replace("-0.5", "NaN"),
            "not a finite number",
            PRUNED.replace("a b a", "a q a"),
            "'q' is not among",
            PRUNED.replace("</s>", "c"),
            "lack </s>",
            "plain text\n",
            "not an ARPA model")
        .forEach(
            (text, cause) -> {
              String message = assertThrows(InputException.class, () -> read(text)).getMessage();
              assertTrue(message.contains(cause), message);
            });
  }

  @Test
  void matchesKenLmOnMulti30k() {
    try (LineReader train = LineReader.open(Samples.data("multi30k/tok/train.en.gz"));
        LineReader valid = LineReader.open(Samples.data("multi30k/tok/valid.en.gz"))) {
      NgramPerplexity result = NgramPerplexity.of(KneserNey.train(train, 4, QUIET), valid);
      assertEquals(36.0212, result.value(), 5e-5);
      assertEquals(14_322, result.tokens());
      assertEquals(168, result.unknown());
    }
  }

  private static void assertEveryContextSumsToOne(LanguageModel model) {
    for (int state = LanguageModel.EMPTY; state < model.stateCount(); state++) {
      double sum = 0;
      for (int word = 0; word < model.words.size(); word++) {
        sum += Math.exp(LanguageModel.logProbability(model.step(state, word)));
      }
      assertEquals(1, sum, 1e-5);
    }
  }

  private static String arpa(LanguageModel model) throws IOException {
    var text = new StringWriter();
    Arpa.write(model, text, QUIET);
    return text.toString();
  }

  private LanguageModel read(String text) throws IOException {
    return Arpa.read(Files.writeString(folder.resolve("model.arpa"), text), QUIET);
  }
}
