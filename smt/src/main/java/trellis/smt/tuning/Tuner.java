package trellis.smt.tuning;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import trellis.smt.storage.Workspace;
import trellis.text.scoring.CorpusMetric;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/**
 * Minimum error rate training. Each round decodes, adds the n-best lists to a pool, and optimises
 * on the pool. A pool can mislead, so the result is the weights that really decoded best.
 */
public final class Tuner {
  /**
   * How long to tune.
   *
   * @param rounds the most optimisations; 0 keeps the starting weights
   * @param nbest the hypotheses that a sentence gives in each round
   * @param restarts the random starting points of each optimisation
   * @param sentences how many validation sentences to use, evenly spread; 0 for all
   */
  public record Settings(
      @Flag(name = "--tune-rounds", help = "The most rounds of tuning.", min = 0) int rounds,
      @Flag(
              name = "--tune-nbest",
              help = "A sentence's hypotheses in each round.",
              min = 1,
              max = 100_000)
          int nbest,
      @Flag(
              name = "--tune-restarts",
              help = "Random starting points in each round.",
              min = 0,
              max = 100_000)
          int restarts,
      @Flag(
              name = "--tune-sentences",
              help = "Tune on only N validation sentences, evenly spread; 0 for all.",
              min = 0)
          int sentences) {
    public static final Settings DEFAULT = new Settings(10, 100, 20, 0);

    public Settings {
      Ranges.check(Settings.class, rounds, nbest, restarts, sentences);
    }
  }

  /** A translation as the metric will see it, and all its features. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Hypothesis(String text, double[] features) {}

  /** What is tuned. */
  public interface Translator {
    /** From a sentence's index to at least one hypothesis, the best first. Threads share it. */
    IntFunction<List<Hypothesis>> under(double[] weights, int nbest);
  }

  /** A weight that may change: its place in the vector, and whether it must stay at 0 or more. */
  public record Free(int index, boolean nonNegative) {}

  /**
   * One decoding of the tuning set.
   *
   * @param number 0 for the starting weights
   * @param value the metric of the best translations
   * @param pool the hypotheses gathered so far
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Round(int number, double[] weights, double value, long pool) {}

  private final Translator translator;
  private final List<CorpusMetric.References> references;
  private final CorpusMetric metric;
  private final List<Free> free;
  private final Workspace workspace;

  public Tuner(
      Translator translator,
      List<CorpusMetric.References> references,
      CorpusMetric metric,
      List<Free> free,
      Workspace workspace) {
    this.translator = translator;
    this.references = references;
    this.metric = metric;
    this.free = free;
    this.workspace = workspace;
  }

  /** Returns the best round. The weights that are not free must start at 0. */
  public Round tune(double[] start, Settings settings, long seed, Consumer<Round> progress) {
    int wanted = settings.sentences() == 0 ? Integer.MAX_VALUE : settings.sentences();
    var pools = new ArrayList<Pool>();
    while (pools.size() < Math.min(wanted, references.size())) {
      pools.add(new Pool(free.size()));
    }
    var nonNegative = new boolean[free.size()];
    for (int k = 0; k < nonNegative.length; k++) {
      nonNegative[k] = free.get(k).nonNegative();
    }
    var random = new SplittableRandom(seed);
    // One weight alone has only its scale to change.
    int rounds = free.size() < 2 ? 0 : settings.rounds();
    Round last =
        decode(0, WeightSearch.normalize(start), rounds == 0 ? 1 : settings.nbest(), pools);
    progress.accept(last);
    Round best = last;
    for (long before = 0; last.number() < rounds && last.pool() > before; ) {
      before = last.pool();
      double[] current = last.weights();
      double[] found =
          new WeightSearch(pools, metric, nonNegative)
              .optimize(
                  free.stream().mapToDouble(weight -> current[weight.index()]).toArray(),
                  settings.restarts(),
                  random,
                  workspace);
      var weights = new double[start.length];
      for (int k = 0; k < found.length; k++) {
        weights[free.get(k).index()] = found[k];
      }
      if (Arrays.equals(weights, current)) {
        break;
      }
      int number = last.number() + 1;
      last = decode(number, weights, number == rounds ? 1 : settings.nbest(), pools);
      progress.accept(last);
      best = last.value() > best.value() ? last : best;
    }
    return best;
  }

  private Round decode(int number, double[] weights, int nbest, List<Pool> pools) {
    IntFunction<List<Hypothesis>> decoder = translator.under(weights, nbest);
    List<int[]> bestCounts =
        workspace.map(
            pools.size(),
            p -> {
              int sentence = (int) ((long) p * references.size() / pools.size());
              List<Hypothesis> hypotheses = decoder.apply(sentence);
              CorpusMetric.References reference = references.get(sentence);
              for (Hypothesis hypothesis : hypotheses) {
                var vector = new float[free.size()];
                for (int k = 0; k < vector.length; k++) {
                  vector[k] = (float) hypothesis.features()[free.get(k).index()];
                }
                pools.get(p).add(vector, reference.statistics(hypothesis.text()));
              }
              return reference.statistics(hypotheses.getFirst().text());
            });
    double value = metric.value(metric.sum(bestCounts.toArray(int[][]::new)));
    return new Round(number, weights, value, pools.stream().mapToLong(Pool::size).sum());
  }
}
