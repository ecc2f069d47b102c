package trellis.nmt.retrieval;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import trellis.nmt.search.Hypothesis;

/**
 * Ranks a search's outputs, and the draft among them, by what their template says. A small model
 * drops or repeats parts of long sentences, and its own score does not show that. Each weight is of
 * something that is added to the score; the draft has no score of its own.
 *
 * @param likeDraft of the share of n-grams in common with the draft
 * @param likeMatch of that with the match's kept parts, times its similarity
 * @param lengthGap of how far the logarithm of the length is from the draft's
 * @param draftLength for the draft itself, of the logarithm of its length
 * @param draft for the draft itself, of 1
 */
public record Ranking(
    double likeDraft, double likeMatch, double lengthGap, double draftLength, double draft) {
  /** The file in the run folder that holds it. A run without one keeps the search's order. */
  public static final String FILE = "ranking.json";

  /** An output, with its {@link Evidence#features}. */
  @SuppressWarnings("ArrayRecordComponent")
  record Candidate(Hypothesis output, double[] features) {
    double bonus(double[] weights) {
      return IntStream.range(0, weights.length).mapToDouble(k -> weights[k] * features[k]).sum();
    }
  }

  static Ranking of(double[] weights) {
    return new Ranking(weights[0], weights[1], weights[2], weights[3], weights[4]);
  }

  /** The draft comes last. No model has scored it, so its log-probability is NaN. */
  static List<Candidate> candidates(List<Hypothesis> found, Evidence evidence, boolean withDraft) {
    List<Candidate> all = new ArrayList<>();
    found.forEach(output -> all.add(new Candidate(output, evidence.features(output.ids(), false))));
    int[] draft = evidence.draft();
    if (withDraft && draft != null) {
      all.add(new Candidate(new Hypothesis(draft, Double.NaN, 0), evidence.features(draft, true)));
    }
    return all;
  }

  /**
   * One or more outputs in their new order. The best keeps the search's best score, so that it
   * still compares with other searches'.
   */
  public List<Hypothesis> rank(
      List<Hypothesis> found, Evidence evidence, boolean withDraft, double lengthPenalty) {
    double[] weights = {likeDraft, likeMatch, lengthGap, draftLength, draft};
    // The weights are for scores per token.
    double scale = Math.pow(found.getFirst().ids().length + 1, 1 - lengthPenalty);
    List<Hypothesis> ranked =
        candidates(found, evidence, withDraft).stream()
            .map(one -> raised(one.output(), scale * one.bonus(weights)))
            .sorted(Comparator.comparingDouble(output -> -output.score()))
            .toList();
    double excess = ranked.getFirst().score() - found.getFirst().score();
    return ranked.stream().map(output -> raised(output, -excess)).toList();
  }

  private static Hypothesis raised(Hypothesis output, double by) {
    return new Hypothesis(output.ids(), output.logProbability(), output.score() + by);
  }
}
