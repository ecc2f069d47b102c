package trellis.nmt.retrieval;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import trellis.nmt.checkpoint.TemplateSource;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.search.Hypothesis;
import trellis.pipeline.corpus.Languages;
import trellis.text.scoring.Bleu;
import trellis.text.subword.Vocabulary;

class RankingTest {
  @SuppressWarnings("ArrayRecordComponent")
  private record Sentence(int[] reference, List<Hypothesis> found, Evidence evidence) {}

  private final SplittableRandom random = new SplittableRandom(1);

  @Test
  void aTemplateGivesItsDraftAndTheKeptPartsOfItsMatch() {
    List<String> labels = new ArrayList<>(TemplateWriter.labels(List.of(TemplateSource.values())));
    labels.add("NP");
    var codec =
        TextCodec.of(
            Vocabulary.learn(Map.of("dog", 2), 5, labels), new Languages("de", "en", true));
    int[] template =
        codec.encodeTypedTemplate("x NP [draft] a dog [match6] a [old] cat [/old] runs [new] Hund");
    Evidence evidence = new TemplateWriter(codec, 50).evidenceIn(template);
    assertArrayEquals(codec.encode("a dog"), evidence.draft());
    assertEquals(List.of("a", "runs"), evidence.kept().stream().map(codec::decode).toList());
    assertEquals(0.6, evidence.similarity());
    assertNull(new TemplateWriter(codec, 2).evidenceIn(template).draft());
  }

  @Test
  void aTunedRankingIsNoWorseThanTheModelOrItsDrafts() {
    for (int trial = 0; trial < 20; trial++) {
      List<Sentence> all = sentences(12, random.nextDouble(), random.nextDouble());
      double tuned = bleu(all, tunedOn(all));
      assertTrue(tuned >= bleu(all, one -> one.found().getFirst().ids()));
      assertTrue(tuned >= bleu(all, one -> one.evidence().draft()));
    }
  }

  @Test
  void agreementPicksBetterOutputsOfNewSentences() {
    Function<Sentence, int[]> ranked = tunedOn(sentences(250, 0.3, 0.3));
    List<Sentence> fresh = sentences(250, 0.3, 0.3);
    assertTrue(bleu(fresh, ranked) > 3 + bleu(fresh, one -> one.found().getFirst().ids()));
    assertTrue(bleu(fresh, ranked) > 3 + bleu(fresh, one -> one.evidence().draft()));
  }

  @Test
  void misleadingMatchesAreIgnoredAndNotShunned() {
    int[] wrong = {1, 2, 3, 4};
    int[] right = {5, 6, 7, 8};
    var tuner = new RankingTuner(new Bleu(), RankingTest::text);
    for (int i = 0; i < 200; i++) {
      tuner.add(
          List.of(new Hypothesis(wrong, -1, -0.2), new Hypothesis(right, -1.5, -0.3)),
          new Evidence(null, List.of(wrong), 0.9),
          text(right));
    }
    assertEquals(0, tuner.best().likeMatch());
  }

  @Test
  void theLengthPenaltyDoesNotChangeTheDraftsRank() {
    var evidence = new Evidence(new int[] {7}, List.of(), 0);
    int[] ids = {1, 2, 3};
    for (double penalty : new double[] {0, 1, 2}) {
      var output = new Hypothesis(ids, -2, -2 / Math.pow(4, penalty));
      for (double weight : new double[] {-0.6, -0.4}) {
        Hypothesis best =
            new Ranking(0, 0, 0, 0, weight)
                .rank(List.of(output), evidence, true, penalty)
                .getFirst();
        assertArrayEquals(weight < -0.5 ? ids : evidence.draft(), best.ids());
        assertEquals(output.score(), best.score(), 1e-12);
      }
    }
  }

  private Function<Sentence, int[]> tunedOn(List<Sentence> all) {
    var tuner = new RankingTuner(new Bleu(), RankingTest::text);
    all.forEach(one -> tuner.add(one.found(), one.evidence(), text(one.reference())));
    Ranking ranking = tuner.best();
    return one -> ranking.rank(one.found(), one.evidence(), true, 1).getFirst().ids();
  }

  /** The outputs' scores say nothing of their errors. */
  private List<Sentence> sentences(int count, double modelErrors, double draftErrors) {
    List<Sentence> all = new ArrayList<>();
    while (all.size() < count) {
      int[] reference = random.ints(8, 0, 1000).toArray();
      List<Hypothesis> found = new ArrayList<>();
      for (int rank = 1; rank <= 4; rank++) {
        found.add(new Hypothesis(spoilt(reference, modelErrors), -0.9 * rank, -0.1 * rank));
      }
      var evidence =
          new Evidence(spoilt(reference, draftErrors), List.of(spoilt(reference, 0.3)), 0.7);
      all.add(new Sentence(reference, found, evidence));
    }
    return all;
  }

  private int[] spoilt(int[] ids, double share) {
    return Arrays.stream(ids)
        .map(id -> random.nextDouble() < share ? random.nextInt(1000) : id)
        .toArray();
  }

  private static double bleu(List<Sentence> all, Function<Sentence, int[]> output) {
    return new Bleu()
        .score(
            all.stream().map(output).map(RankingTest::text).toList(),
            List.of(all.stream().map(one -> text(one.reference())).toList()))
        .value();
  }

  private static String text(int[] ids) {
    return String.join(" ", Arrays.stream(ids).mapToObj(id -> "w" + id).toList());
  }
}
