package trellis.text.scoring;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/**
 * BLEU (Papineni et al., 2002) with sacreBLEU's defaults: four orders and exponential smoothing.
 *
 * <p>A sentence's ten counts are the hypothesis's length, the closest reference's length, the
 * matches of each order, and the hypothesis's n-grams of each order.
 */
public record Bleu(Tokenization tokenization, boolean lowercase) implements CorpusMetric {
  private static final int ORDER = 4;
  private static final int LENGTH = 0;
  private static final int REFERENCE_LENGTH = 1;
  private static final int MATCHES = 2;
  private static final int TOTALS = MATCHES + ORDER;
  private static final int UNSEEN_WORD = -1;

  /** Case-sensitive BLEU under 13a, as WMT reports it. */
  public Bleu() {
    this(Tokenization.MTEVAL_13A, false);
  }

  /**
   * As runs are scored: tokenised text as it is, and other text as its reference's script suits.
   */
  public static Bleu suitedTo(List<String> reference, boolean tokenized, boolean lowercase) {
    return new Bleu(tokenized ? Tokenization.NONE : Tokenization.suitedTo(reference), lowercase);
  }

  @Override
  public References prepare(List<String> references) {
    ScoredText.requireReference(references);
    return new Prepared(references);
  }

  @Override
  public int width() {
    return TOTALS + ORDER;
  }

  @Override
  public double value(long[] totals) {
    double logSum = 0;
    for (double precision : precisions(totals)) {
      logSum += Math.log(precision);
    }
    return 100 * brevityPenalty(totals) * Math.exp(logSum / ORDER);
  }

  @Override
  public Score score(long[] totals, int referenceCount) {
    StringJoiner precisions = new StringJoiner("/");
    for (double precision : precisions(totals)) {
      precisions.add(Score.decimals(100 * precision, 1));
    }
    long length = totals[LENGTH];
    long referenceLength = totals[REFERENCE_LENGTH];
    double ratio = referenceLength == 0 ? 0 : (double) length / referenceLength;
    String details =
        precisions
            + " (BP = "
            + Score.decimals(brevityPenalty(totals), 3)
            + " ratio = "
            + Score.decimals(ratio, 3)
            + " hyp_len = "
            + length
            + " ref_len = "
            + referenceLength
            + ")";
    String settings = "eff:no|tok:" + tokenization + "|smooth:exp";
    return new Score(
        "BLEU", value(totals), ScoredText.signature(referenceCount, lowercase, settings), details);
  }

  /** Successive orders without a match count as having 1/2, 1/4 and 1/8 of one. */
  private static double[] precisions(long[] totals) {
    double[] precisions = new double[ORDER];
    double smoothed = 1;
    for (int n = 0; n < ORDER && totals[MATCHES] > 0 && totals[TOTALS + n] > 0; n++) {
      double matches = (double) totals[MATCHES + n];
      if (matches == 0) {
        smoothed /= 2;
        matches = smoothed;
      }
      precisions[n] = matches / totals[TOTALS + n];
    }
    return precisions;
  }

  private static double brevityPenalty(long[] totals) {
    return totals[LENGTH] >= totals[REFERENCE_LENGTH]
        ? 1
        : Math.exp(1 - (double) totals[REFERENCE_LENGTH] / totals[LENGTH]);
  }

  private List<String> words(String line) {
    return tokenization.words(ScoredText.canonical(line, lowercase));
  }

  private final class Prepared implements References {
    private final Map<String, Integer> wordIds = HashMap.newHashMap(32);
    private final int[] lengths;
    private final NgramCounts ngrams;

    Prepared(List<String> references) {
      lengths = new int[references.size()];
      int[][] encoded = new int[references.size()][];
      for (int i = 0; i < encoded.length; i++) {
        List<String> words = words(references.get(i));
        for (String word : words) {
          wordIds.putIfAbsent(word, wordIds.size());
        }
        encoded[i] = ids(words);
        lengths[i] = words.size();
      }
      ngrams = new NgramCounts(ORDER, encoded);
    }

    @Override
    public int[] statistics(String hypothesis) {
      int[] ids = ids(words(hypothesis));
      int[] statistics = new int[width()];
      statistics[LENGTH] = ids.length;
      statistics[REFERENCE_LENGTH] = closestLength(ids.length);
      System.arraycopy(ngrams.matches(ids), 0, statistics, MATCHES, ORDER);
      for (int n = 0; n < ORDER; n++) {
        statistics[TOTALS + n] = NgramCounts.total(ids.length, n + 1);
      }
      return statistics;
    }

    private int[] ids(List<String> words) {
      int[] ids = new int[words.size()];
      for (int i = 0; i < ids.length; i++) {
        ids[i] = wordIds.getOrDefault(words.get(i), UNSEEN_WORD);
      }
      return ids;
    }

    /** A tie goes to the shorter reference. */
    private int closestLength(int length) {
      int closest = lengths[0];
      for (int candidate : lengths) {
        int gain = Math.abs(closest - length) - Math.abs(candidate - length);
        if (gain > 0 || (gain == 0 && candidate < closest)) {
          closest = candidate;
        }
      }
      return closest;
    }
  }
}
