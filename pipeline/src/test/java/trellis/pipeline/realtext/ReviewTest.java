package trellis.pipeline.realtext;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Sentence;

class ReviewTest {
  private static final Map<String, String> WORDS =
      Map.of(
          "Fahrrad",
          "A bicycle.",
          "repariert",
          "Repairing.",
          "Nachbarin",
          "Neighbour.",
          "klapprige",
          "Rickety.");

  private static Review review(ScriptedModel model, String line) {
    return model.results(Sentence.of(line), RealTextSettings.DEFAULT).getFirst().review();
  }

  private static List<String> messages(ScriptedModel model, String line) {
    return review(model, line).reasons().stream().map(Review.Reason::message).toList();
  }

  private static ScriptedModel saying(String output) {
    return ScriptedModel.of("de", "en", text -> WORDS.getOrDefault(text, output));
  }

  @Test
  void theWordsThatAShortOutputLacksAreNamed() {
    String line = "Die Nachbarin repariert das klapprige Fahrrad.";
    assertEquals(
        List.of("a source word is not translated: klapprige, Fahrrad"),
        messages(saying("The neighbour repairs."), line));

    var whole = saying("The neighbour repairs the rickety bicycle.");
    assertEquals(List.of(), messages(whole, line));
    assertEquals(List.of(line), whole.seen, "a whole output costs no further search");
  }

  @Test
  void aTerseOutputThatHasEveryWordIsNotMarked() {
    assertEquals(
        List.of(), messages(saying("Her bicycle."), "Das da ist ja doch wohl ihr Fahrrad."));
    assertEquals(
        List.of(),
        messages(
            ScriptedModel.of("de", "zh", _ -> "邻居修理自行车。"), "Die Nachbarin repariert das Rad."));
  }

  @Test
  void aWordThatTheSystemCouldOnlyCopyIsNamed() {
    var model = saying("The Zaunkönig sings in Berlin.");
    model.unknownWords = Set.of("Zaunkönig");
    assertEquals(
        List.of("a source word is not translated: Zaunkönig"),
        messages(model, "Der Zaunkönig singt in Berlin."));
  }

  @Test
  void aCopiedSentenceIsMarkedButACopiedNameIsNot() {
    var model = ScriptedModel.of("de", "en", text -> text);
    assertEquals(
        List.of("a source word is not translated: the whole sentence"),
        messages(model, "Das ist nicht so gemeint."));
    assertEquals(List.of(), messages(model, "Ludwig van Beethoven"));
  }

  @Test
  void doubtGrowsAsTheProbabilityFallsAndMarksTheUnlikely() {
    var model = saying("The dog runs.");
    double last = 0;
    for (double logProbability : new double[] {-0.1, -0.5, -15, -40}) {
      model.logProbability = logProbability;
      Review review = review(model, "Der Hund rennt.");
      assertTrue(review.priority() > last && review.priority() < 1, review.toString());
      assertEquals(logProbability < -1, review.has(Review.Kind.LOW_CONFIDENCE));
      last = review.priority();
    }
  }
}
