package trellis.text.scoring;

import java.util.ArrayList;
import java.util.List;
import trellis.text.Lines;

/**
 * A corpus-level metric that is a function of counts summed over sentences. Tuning and resampling
 * work on those counts, and never look at the text again. Text is compared in NFC.
 */
public sealed interface CorpusMetric permits Bleu, Chrf {
  /** One sentence's references, prepared once for any number of hypotheses. Thread-safe. */
  interface References {
    /** The {@link CorpusMetric#width} counts of one hypothesis. */
    int[] statistics(String hypothesis);
  }

  /** Prepares the references of one sentence. */
  References prepare(List<String> references);

  /** The number of counts for each sentence. */
  int width();

  /** The value, from 0 to 100, of counts summed over a corpus. */
  double value(long[] totals);

  /** The score of counts summed over a corpus that had so many references for each sentence. */
  Score score(long[] totals, int referenceCount);

  /** The counts of one hypothesis against the references of its sentence. */
  default int[] statistics(String hypothesis, List<String> references) {
    return prepare(references).statistics(hypothesis);
  }

  /** Scores a corpus. Each element of {@code references} is a whole translation of it. */
  default Score score(List<String> hypotheses, List<List<String>> references) {
    return score(sum(corpusStatistics(hypotheses, references)), references.size());
  }

  /** Each sentence's counts. Each element of {@code references} is a whole translation. */
  default int[][] corpusStatistics(List<String> hypotheses, List<List<String>> references) {
    for (List<String> reference : references) {
      Lines.requireSameCount("the output", hypotheses.size(), "the reference", reference.size());
    }
    int[][] statistics = new int[hypotheses.size()][];
    for (int i = 0; i < statistics.length; i++) {
      List<String> alternatives = new ArrayList<>(references.size());
      for (List<String> reference : references) {
        alternatives.add(reference.get(i));
      }
      statistics[i] = statistics(hypotheses.get(i), alternatives);
    }
    return statistics;
  }

  /** Sums sentences' counts. */
  default long[] sum(int[]... statistics) {
    long[] totals = new long[width()];
    for (int[] sentence : statistics) {
      for (int i = 0; i < totals.length; i++) {
        totals[i] += sentence[i];
      }
    }
    return totals;
  }
}
