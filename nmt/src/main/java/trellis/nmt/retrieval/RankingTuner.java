package trellis.nmt.retrieval;

import static java.util.Comparator.comparingDouble;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import trellis.nmt.retrieval.Ranking.Candidate;
import trellis.nmt.search.Hypothesis;
import trellis.text.scoring.CorpusMetric;

/** Finds a ranking under which some sentences score no worse than the model's or the drafts do. */
public final class RankingTuner {
  private static final int WEIGHTS = 5;
  private static final int DRAFT = WEIGHTS - 1;

  /** Outputs must never gain by shunning the draft or a user's memory. 0 allows either sign. */
  private static final int[] SIGNS = {1, 1, -1, 0, 0};

  /** Tuning flatters itself, so it must beat drafts that beat the model by so many points. */
  private static final double MARGIN = 0.5;

  /** As the draft's weight, this outweighs all else. */
  private static final double DECISIVE = 1000;

  /** Fewer sentences can only settle how good the drafts are. */
  private static final int ENOUGH_FOR_ALL_WEIGHTS = 200;

  private static final int ROUNDS = 3;
  private static final double[] STEPS = {0.0625, 0.125, 0.25, 0.5, 1};

  @SuppressWarnings("ArrayRecordComponent")
  private record Option(Candidate candidate, int[] statistics) {
    double score(double[] weights) {
      return candidate.output().score() + candidate.bonus(weights);
    }
  }

  private final CorpusMetric metric;
  private final Function<int[], String> spelling;
  private final List<List<Option>> sentences = new ArrayList<>();

  public RankingTuner(CorpusMetric metric, Function<int[], String> spelling) {
    this.metric = metric;
    this.spelling = spelling;
  }

  /** Takes a sentence's outputs, which have scores per token. */
  public void add(List<Hypothesis> found, Evidence evidence, String reference) {
    var references = metric.prepare(List.of(reference));
    List<Option> options = new ArrayList<>();
    for (Candidate one : Ranking.candidates(found, evidence, true)) {
      options.add(new Option(one, references.statistics(spelling.apply(one.output().ids()))));
    }
    if (!options.isEmpty()) {
      sentences.add(options);
    }
  }

  /** Changes one weight at a time, in steps too coarse to fit single sentences. */
  public Ranking best() {
    double[] weights = draftAt(-1);
    for (int round = 0; round < ROUNDS; round++) {
      for (int k = sentences.size() < ENOUGH_FOR_ALL_WEIGHTS ? DRAFT : 0; k < WEIGHTS; k++) {
        double[] start = weights;
        for (double step : STEPS) {
          weights = better(better(weights, moved(start, k, step)), moved(start, k, -step));
        }
      }
    }
    double[] model = draftAt(-DECISIVE);
    double[] drafts = draftAt(DECISIVE);
    boolean keepsDrafts = value(drafts) > value(model) && value(drafts) + MARGIN > value(weights);
    return Ranking.of(keepsDrafts ? drafts : better(model, weights));
  }

  private static double[] draftAt(double weight) {
    return moved(new double[WEIGHTS], DRAFT, weight);
  }

  private static double[] moved(double[] weights, int which, double by) {
    double[] copy = weights.clone();
    double weight = copy[which] + by;
    copy[which] = weight * SIGNS[which] < 0 ? 0 : weight;
    return copy;
  }

  /** The first, if they are equal. */
  private double[] better(double[] one, double[] other) {
    return value(other) > value(one) ? other : one;
  }

  private double value(double[] weights) {
    long[] totals = new long[metric.width()];
    for (List<Option> options : sentences) {
      Option best =
          options.stream().max(comparingDouble(option -> option.score(weights))).orElseThrow();
      for (int k = 0; k < totals.length; k++) {
        totals[k] += best.statistics()[k];
      }
    }
    return metric.value(totals);
  }
}
