package trellis.text.scoring;

import java.util.Arrays;
import java.util.List;
import trellis.text.Lines;

/**
 * chrF (Popović, 2015) with sacreBLEU's defaults: six orders of characters, whitespace ignored, and
 * recall twice as important as precision. Each sentence counts against its best reference.
 *
 * <p>A sentence has three counts for each order: the hypothesis's n-grams, the reference's, and the
 * matches.
 */
public record Chrf(boolean lowercase) implements CorpusMetric {
  private static final int ORDER = 6;
  private static final int BETA = 2;

  /** Case-sensitive chrF. */
  public Chrf() {
    this(false);
  }

  @Override
  public References prepare(List<String> references) {
    ScoredText.requireReference(references);
    return new Prepared(references);
  }

  @Override
  public int width() {
    return 3 * ORDER;
  }

  @Override
  public double value(long[] totals) {
    double precision = 0;
    double recall = 0;
    int orders = 0;
    for (int i = 0; i < width(); i += 3) {
      if (totals[i] > 0 && totals[i + 1] > 0) {
        precision += (double) totals[i + 2] / totals[i];
        recall += (double) totals[i + 2] / totals[i + 1];
        orders++;
      }
    }
    if (precision == 0) {
      return 0;
    }
    precision /= orders;
    recall /= orders;
    return 100 * ((1 + BETA * BETA) * precision * recall / (BETA * BETA * precision + recall));
  }

  @Override
  public Score score(long[] totals, int referenceCount) {
    String settings = "eff:yes|nc:" + ORDER + "|nw:0|space:no";
    return new Score(
        "chrF" + BETA,
        value(totals),
        ScoredText.signature(referenceCount, lowercase, settings),
        "");
  }

  /** The code points of a line, without its whitespace. */
  static int[] characters(String line) {
    int[] characters = new int[line.length()];
    int count = 0;
    for (int at = 0; at < line.length(); ) {
      int c = line.codePointAt(at);
      at += Character.charCount(c);
      if (!Lines.isWhitespace(c)) {
        characters[count++] = c;
      }
    }
    return Arrays.copyOf(characters, count);
  }

  private final class Prepared implements References {
    private final int[] lengths;
    private final NgramCounts[] ngrams;

    Prepared(List<String> references) {
      lengths = new int[references.size()];
      ngrams = new NgramCounts[references.size()];
      for (int i = 0; i < ngrams.length; i++) {
        int[] characters = characters(ScoredText.canonical(references.get(i), lowercase));
        lengths[i] = characters.length;
        ngrams[i] = new NgramCounts(ORDER, characters);
      }
    }

    @Override
    public int[] statistics(String hypothesis) {
      int[] characters = characters(ScoredText.canonical(hypothesis, lowercase));
      int[] best = against(0, characters);
      for (int i = 1; i < ngrams.length; i++) {
        int[] other = against(i, characters);
        if (value(sum(other)) > value(sum(best))) {
          best = other;
        }
      }
      return best;
    }

    private int[] against(int reference, int[] hypothesis) {
      int[] matches = ngrams[reference].matches(hypothesis);
      int[] statistics = new int[width()];
      // An order that the reference is too short to have counts for nothing.
      for (int n = 0; n < Math.min(ORDER, lengths[reference]); n++) {
        statistics[3 * n] = NgramCounts.total(hypothesis.length, n + 1);
        statistics[3 * n + 1] = NgramCounts.total(lengths[reference], n + 1);
        statistics[3 * n + 2] = matches[n];
      }
      return statistics;
    }
  }
}
