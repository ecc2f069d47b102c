package trellis.nmt.translate;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.SearchSettings;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.translate.Sentence;
import trellis.text.subword.Vocabulary;

class TemplateChoiceTest {
  private final TextCodec codec =
      TextCodec.of(
          Vocabulary.learn(Map.of("dog", 2), 5, List.of()), new Languages("de", "en", true));

  private String choice(boolean byRisk) {
    int[] none = {};
    var line = new EncodedLine(null, null, none, false, Sentence.of(""));
    List<List<Hypothesis>> found =
        List.of(
            List.of(new Hypothesis(codec.encode("a dog sleeps"), -3, -3)),
            List.of(new Hypothesis(codec.encode("why"), -1, -1)),
            List.of(),
            List.of(new Hypothesis(codec.encode("the dog sleeps"), -4, -4)),
            List.of(new Hypothesis(codec.encode("the dog sleeps"), -5, -5)));
    var attempt = new Attempt(new TextCodec.Source(none, none), null, 0, line, null);
    Outcome best =
        new TemplateChoice(codec, byRisk, SearchSettings.DEFAULT, null)
            .among(found.stream().map(attempt::outcomes).toList())
            .getFirst();
    return codec.decode(best.hypothesis().ids());
  }

  @Test
  void riskPrefersTheConsensusToTheLikeliest() {
    assertEquals("why", choice(false));
    assertEquals("the dog sleeps", choice(true));
  }
}
