package trellis.smt.search;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.smt.Samples.QUIET;

import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import trellis.parsing.ScoredTree;
import trellis.parsing.Tree;
import trellis.smt.Samples;
import trellis.smt.Samples.Pair;
import trellis.smt.lm.KneserNey;
import trellis.smt.rules.Grammar;
import trellis.smt.rules.Rule;
import trellis.smt.syntax.Binarization;
import trellis.smt.syntax.Forest;
import trellis.text.Lines;

class SearchTest {
  private static final int LIST = 40;
  private static final Pair SLIDES =
      Pair.of(
          "(NP (DNP (NP (NR 中国)) (DEG 的)) (NP (NN 经济) (NN 发展)))",
          "economic development of China",
          "0-3 1-2 2-0 3-1");

  private final SplittableRandom random = new SplittableRandom(6);

  private static Beam unpruned(int distortion) {
    return new Beam(Beam.MAX_SIZE, Integer.MAX_VALUE, Double.POSITIVE_INFINITY, distortion);
  }

  private static Model model(List<Pair> pairs, Grammar.Limits limits, int... orders) {
    List<List<String>> text = pairs.stream().map(Pair::target).toList();
    return new Model(
        Samples.grammar(pairs, limits),
        IntStream.of(orders)
            .mapToObj(order -> KneserNey.train(text.iterator(), order, QUIET))
            .toList());
  }

  private Model randomModel(int trial) {
    List<Pair> pairs = Stream.generate(() -> Samples.pair(random, 4)).limit(8).toList();
    int[] orders = trial % 2 == 0 ? new int[] {1 + trial / 2 % 4} : new int[] {4, 1 + trial % 3};
    return model(pairs, new Grammar.Limits(3, 5, trial % 4), orders);
  }

  private double[] randomWeights(Model model) {
    var weights = new double[model.width()];
    Arrays.setAll(weights, k -> random.nextDouble(Feature.at(k).nonNegative() ? 0 : -1, 1));
    // Without a cost, default rules are offered only where nothing matches.
    weights[Feature.DEFAULTS.index()] *= random.nextInt(2);
    return weights;
  }

  @Test
  void unprunedTreeAndForestSearchEqualsExhaustiveSearch() {
    for (int trial = 0; trial < 60; trial++) {
      Model model = randomModel(trial);
      double[] weights = randomWeights(model);
      List<String> words = Samples.words(random, "abcabcd", 1 + trial % 7 / 2);
      List<ScoredTree> others =
          Stream.generate(() -> new ScoredTree(Samples.tree(random, words), -random.nextDouble()))
              .limit(trial % 3)
              .toList();
      Forest forest = Forest.of(Samples.tree(random, words), others, Binarization.NONE);
      assertSameList(
          new Exhaustive(model, weights, words).ofForest(forest),
          new TreeDecoder(model, weights, unpruned(0)).decode(forest, LIST),
          weights);
    }
  }

  @Test
  void unprunedPhraseSearchEqualsExhaustiveSearch() {
    for (int trial = 0; trial < 40; trial++) {
      Model model = randomModel(trial);
      double[] weights = randomWeights(model);
      List<String> words = Samples.words(random, "abcabcd", 1 + trial % 7 / 2);
      Forest flat = Forest.of(Tree.flat(words), Binarization.NONE);
      assertSameList(
          new Exhaustive(model, weights, words).ofPhrases(trial % 5),
          new PhraseDecoder(model, weights, unpruned(trial % 5)).decode(flat, LIST),
          weights);
    }
  }

  @Test
  void orderedWordsNeverChangePlacesThoughFreeOnesDo() {
    Model model = model(List.of(SLIDES), Grammar.Limits.DEFAULT, 2);
    double[] weights = randomWeights(model);
    Tree tree = Tree.parse("(NP (DNP (NP (NR P)) (DEG 的)) (NP (NN Q) (NN 发展)))");
    Forest forest = Forest.of(tree, Binarization.NONE);
    Predicate<Decoded> swaps = found -> found.words().indexOf("Q") < found.words().indexOf("P");
    for (ForestDecoder decoder :
        List.of(
            new TreeDecoder(model, weights, unpruned(0)),
            new PhraseDecoder(model, weights, unpruned(4)))) {
      assertTrue(decoder.decode(forest, LIST).stream().anyMatch(swaps));
      assertTrue(decoder.decode(forest, LIST, List.of("P", "Q")).stream().noneMatch(swaps));
    }
  }

  private static void assertSameList(
      Map<String, Double> all, List<Decoded> found, double[] weights) {
    List<Double> best =
        all.values().stream().sorted(Comparator.reverseOrder()).limit(LIST).toList();
    assertEquals(best.size(), found.stream().map(Decoded::words).distinct().count());
    for (int k = 0; k < found.size(); k++) {
      Decoded translation = found.get(k);
      assertEquals(best.get(k), translation.score(), 1e-3);
      assertEquals(all.get(String.join(" ", translation.words())), translation.score(), 1e-3);
      assertScoreIsWeightedFeatures(translation, weights);
    }
  }

  /** The features hold each language model's score of the finished sentence. */
  private static void assertScoreIsWeightedFeatures(Decoded translation, double[] weights) {
    double[] features = translation.features();
    double sum =
        IntStream.range(0, weights.length).mapToDouble(k -> weights[k] * features[k]).sum();
    assertEquals(sum, translation.score(), 1e-3);
  }

  @Test
  void prunedSearchOfLongSentencesScoresTrulyAndKeepsItsBestInAList() {
    for (int trial = 0; trial < 24; trial++) {
      Model model = randomModel(trial);
      double[] weights = randomWeights(model);
      var beam = new Beam(1 + trial % 5, 3, trial % 2 == 0 ? 0.01 : 5, trial % 7);
      Forest tree =
          Forest.of(Samples.tree(random, Samples.words(random, "abcd", 70)), Binarization.RIGHT);
      for (ForestDecoder decoder :
          List.of(new TreeDecoder(model, weights, beam), new PhraseDecoder(model, weights, beam))) {
        List<Decoded> list = decoder.decode(tree, 5);
        assertEquals(decoder.decode(tree, 1).getFirst().words(), list.getFirst().words());
        list.forEach(translation -> assertScoreIsWeightedFeatures(translation, weights));
      }
    }
  }

  @Test
  void explainsAndAlignsANewSentence() {
    Model model = model(List.of(SLIDES), new Grammar.Limits(3, 5, 0), 3);
    double[] weights = model.startingWeights(EnumSet.of(Feature.DIRECT, Feature.RULES));
    Tree tree = Tree.parse("(NP (DNP (NP (FW X1)) (DEG 的)) (NP (NN 经济) (NN 发展)))");
    Decoded best =
        new TreeDecoder(model, weights, Beam.DEFAULT)
            .decode(Forest.of(tree, Binarization.NONE), 1)
            .getFirst();
    assertEquals(Lines.split("economic development of X1"), best.words());
    assertEquals(SLIDES.links(), best.links());
    assertEquals(
        List.of(
            "(NP (DNP (NP) (DEG 的)) (NP (NN 经济) (NN 发展))) -> economic development of X1  [template,"
                + " p 1.00, seen 1]",
            "  (NP (FW)) -> X1  [default]",
            "    (FW X1) -> \"X1\"  [default]"),
        best.steps().stream().map(Step::toString).toList());
  }

  @Test
  void aPhraseAndATemplateMergeToTheHigherOfEachScore() {
    Rule merged = rule(0.4f, 0.2f, 0.3f, 0.5f).max(rule(0.3f, 0.6f, 0.2f, 0.4f));
    assertEquals(
        List.of(0.4f, 0.6f, 0.3f, 0.5f),
        List.of(
            merged.direct(), merged.inverse(), merged.lexicalInverse(), merged.lexicalDirect()));
  }

  private static Rule rule(float h1, float h2, float h3, float h4) {
    return new Rule(Rule.Kind.TEMPLATE, new int[1], new int[0], h1, h2, h3, h4, 1, null);
  }

  @Test
  void theFluencyPassUsesPhrasesThatAreNoConstituents() {
    List<Pair> pairs =
        List.of(
            Pair.of("(S (NP (JJ 国际) (NN 足联)) (VV 宣布))", "FIFA announces", "0-0 1-0 2-1"),
            Pair.of("(S (NP (JJ 国际) (NN 执委会)))", "international committee", "0-0 1-1"),
            Pair.of("(S (NP (NN 执委会)) (VV 宣布))", "committee announces", "0-0 1-1"));
    Model model = model(pairs, Grammar.Limits.DEFAULT, 3);
    double[] weights = model.startingWeights(EnumSet.allOf(Feature.class));
    Tree misparsed = Tree.parse("(S (JJ 国际) (NP (NN 足联) (NN 执委会)) (VV 宣布))");
    var decoder = new TreeDecoder(model, weights, Beam.DEFAULT);
    Decoded plain = decoder.decode(Forest.of(misparsed, Binarization.NONE), 1).getFirst();
    assertEquals(Lines.split("international 足联 committee announces"), plain.words());

    Fluency.Edited edited = new Fluency(decoder, -1000).improve(plain);
    assertEquals(Lines.split("FIFA committee announces"), edited.words());
    assertEquals(List.of("国际 足联"), edited.edits().stream().map(Step::source).toList());
    assertTrue(new Fluency(decoder, 1000).improve(plain).edits().isEmpty());
  }
}
