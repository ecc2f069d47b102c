package trellis.smt.lm;

import static trellis.smt.lm.LanguageModel.BEGIN;
import static trellis.smt.lm.LanguageModel.EMPTY;
import static trellis.smt.lm.LanguageModel.END;
import static trellis.smt.lm.LanguageModel.NEVER;
import static trellis.smt.lm.LanguageModel.UNKNOWN;

import it.unimi.dsi.fastutil.ints.IntArrays;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import trellis.smt.storage.MappedInts;
import trellis.smt.storage.Tally;
import trellis.smt.storage.WordIds;
import trellis.smt.storage.Workspace;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;

/**
 * Estimates an interpolated modified Kneser-Ney model, with KenLM's conventions. Counts spill to
 * disk, so only the vocabulary need fit in the heap.
 */
public final class KneserNey implements AutoCloseable {
  private final int order;
  private final Workspace workspace;
  private final WordIds words = ModelBuilder.markers();

  /** The adjusted counts of each order, less one, grouped by context. */
  private final List<Tally> tallies = new ArrayList<>();

  private KneserNey(int order, Workspace workspace) {
    requireOrder(order);
    this.order = order;
    this.workspace = workspace;
  }

  /** Refuses an order that no model can have. */
  public static void requireOrder(int order) {
    if (order < 1 || order > LanguageModel.MAX_ORDER) {
      throw new InputException(
          "a language model's order must be from 1 to "
              + LanguageModel.MAX_ORDER
              + ", not "
              + order);
    }
  }

  /** The model of tokenised text, with a sentence on each line. */
  public static LanguageModel train(LineReader text, int order, Workspace workspace) {
    return train(text.lines().map(Lines::words).iterator(), order, workspace);
  }

  /** The model of one or more sentences. */
  public static LanguageModel train(
      Iterator<List<String>> sentences, int order, Workspace workspace) {
    try (var estimator = new KneserNey(order, workspace)) {
      estimator.countAll(sentences);
      return estimator.estimate();
    }
  }

  /** The text goes to disk as ids first, since its length decides how the counts are divided. */
  private void countAll(Iterator<List<String>> sentences) {
    MappedInts text = MappedInts.zeros(1 << 16, workspace);
    long length = 0;
    while (sentences.hasNext()) {
      List<String> sentence = sentences.next();
      text = text.atLeast(length + sentence.size() + 3, workspace);
      text.set(length++, sentence.size() + 2);
      text.set(length++, BEGIN);
      for (String word : sentence) {
        text.set(length++, words.add(LanguageModel.spelling(word)));
      }
      text.set(length++, END);
    }
    if (length == 0) {
      throw new InputException("the text is empty: a language model needs at least one sentence");
    }
    for (int n = 1; n <= order; n++) {
      tallies.add(new Tally(length * (n + 2), workspace));
    }
    int[] ids = {};
    for (long at = 0; at < length; ) {
      int size = text.get(at++);
      ids = IntArrays.grow(ids, size, 0);
      text.read(at, ids, size);
      at += size;
      for (int end = 2; end <= size; end++) {
        count(ids, Math.max(0, end - order), end);
      }
    }
  }

  private void count(int[] ngram, int from, int to) {
    tallies.get(to - from - 1).add(ngram, from, to, to - from - 1);
  }

  private LanguageModel estimate() {
    var discounts = new double[order + 1][];
    long ngrams = 2;
    for (int length = order; length >= 1; length--) {
      long[] withCount = adjustShorter(length);
      discounts[length] = discounts(length, withCount);
      ngrams += withCount[0];
    }
    var model = new ModelBuilder(order, words, ngrams, workspace);
    for (int length = 1; length <= order; length++) {
      Tally tally = tallies.get(length - 1);
      double[] discount = discounts[length];
      workspace.stream(
          tally.partitions(),
          tally::count,
          counts -> {
            for (int group = 0; group < counts.groups(); group++) {
              interpolate(counts, group, discount, model);
            }
          });
    }
    return model.build();
  }

  /**
   * Counts each distinct n-gram once for its suffix. Returns how many there are, and then how many
   * have a count of 1 to 4.
   */
  private long[] adjustShorter(int length) {
    var withCount = new long[5];
    Tally tally = tallies.get(length - 1);
    workspace.stream(
        tally.partitions(),
        tally::count,
        counts -> {
          withCount[0] += counts.size();
          for (int r = 0; r < counts.size(); r++) {
            if (counts.count(r) < withCount.length) {
              withCount[counts.count(r)]++;
            }
            if (length > 1) {
              count(counts.contents(), counts.start(r) + 1, counts.end(r));
            }
          }
        });
    return withCount;
  }

  /** The discounts for counts of 0, 1, 2 and more. */
  private double[] discounts(int length, long[] withCount) {
    var discounts = new double[4];
    double y = withCount[1] / (withCount[1] + 2.0 * withCount[2]);
    boolean usable = true;
    for (int k = 1; k <= 3; k++) {
      discounts[k] = k - (k + 1) * y * withCount[k + 1] / withCount[k];
      // A discount of zero would leave a context with nothing for unseen words.
      usable &= withCount[k] > 0 && discounts[k] > 0 && discounts[k] <= k;
    }
    if (!usable) {
      discounts = new double[] {0, 0.5, 1, 1.5};
    }
    workspace.log(
        "%d-grams: %d, %s %.6f %.6f %.6f",
        length,
        withCount[0] + (length == 1 ? 2 : 0),
        usable ? "discounts" : "too few to estimate from, so fallback discounts",
        discounts[1],
        discounts[2],
        discounts[3]);
    return discounts;
  }

  /** Lists the n-grams of one context. */
  private void interpolate(Tally.Counts counts, int group, double[] discounts, ModelBuilder model) {
    int first = counts.first(group);
    int end = counts.first(group + 1);
    double total = 0;
    double taken = 0;
    for (int r = first; r < end; r++) {
      total += counts.count(r);
      taken += discounts[Math.min(3, counts.count(r))];
    }
    double backoff = taken / total;
    double uniform = 1.0 / (words.size() - 1);
    int context = model.context(counts.contents(), counts.start(first), counts.end(first) - 1);
    if (context == EMPTY) {
      model.add(EMPTY, UNKNOWN, (float) StrictMath.log(backoff * uniform));
      model.add(EMPTY, BEGIN, NEVER);
    } else {
      model.setBackoff(context, (float) StrictMath.log(backoff));
    }
    for (int r = first; r < end; r++) {
      int word = counts.contents()[counts.end(r) - 1];
      double lower =
          context == EMPTY
              ? uniform
              : StrictMath.exp(LanguageModel.logProbability(model.shorter(context, word)));
      double own = (counts.count(r) - discounts[Math.min(3, counts.count(r))]) / total;
      model.add(context, word, (float) StrictMath.log(own + backoff * lower));
    }
  }

  @Override
  public void close() {
    tallies.forEach(Tally::close);
  }
}
