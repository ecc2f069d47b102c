package trellis.nmt.templates;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.List;
import java.util.SplittableRandom;
import trellis.nmt.data.Seeds;
import trellis.nmt.data.Sentences;
import trellis.text.subword.Vocabulary;

/**
 * Draws a training sentence's template anew for each epoch. A reference's template teaches the
 * model to follow it; a noised or predicted one, to check it against the source.
 *
 * @param references the same sentences cut at several depths
 * @param predictions the same sentences' best, second best, and so on
 */
public record TemplateMix(
    double referenceShare,
    double noisedShare,
    List<Sentences> references,
    List<Sentences> predictions,
    Vocabulary vocabulary,
    long seed) {
  /** How often a noised template's word or label is dropped, and how often it is replaced. */
  private static final double DROPPED = 0.1, REPLACED = 0.15;

  public int[] draw(int index, int epoch) {
    SplittableRandom random = Seeds.TEMPLATE.at(seed, epoch, index);
    double kind = random.nextDouble();
    if (kind >= referenceShare + noisedShare) {
      return predictions.get(random.nextInt(predictions.size())).get(index);
    }
    Sentences atDepth = references.get(random.nextInt(references.size()));
    return kind < referenceShare
        ? atDepth.get(index)
        : noised(atDepth.get(index), atDepth.get(random.nextInt(atDepth.size())), random);
  }

  /** No template that is drawn has more ids. */
  public int longest() {
    int longest = 0;
    for (List<Sentences> kind : List.of(references, predictions)) {
      for (Sentences templates : kind) {
        for (int i = 0; i < templates.size(); i++) {
          longest = Math.max(longest, templates.get(i).length);
        }
      }
    }
    return longest;
  }

  /** The result is never longer than the template. */
  private int[] noised(int[] template, int[] donor, SplittableRandom random) {
    IntArrayList out = new IntArrayList(template.length);
    for (int start = 0, end; start < template.length; start = end) {
      end = endOfSymbol(template, start);
      double fate = random.nextDouble();
      if (fate >= DROPPED + REPLACED || donor.length == 0) {
        out.addElements(out.size(), template, start, end - start);
      } else if (fate >= DROPPED) {
        int from = random.nextInt(donor.length);
        while (from > 0 && !vocabulary.isBoundary(donor[from - 1], donor[from])) {
          from--;
        }
        out.addElements(out.size(), donor, from, endOfSymbol(donor, from) - from);
      }
    }
    out.size(Math.min(out.size(), template.length));
    return out.toIntArray();
  }

  private int endOfSymbol(int[] ids, int start) {
    int last = start;
    while (last + 1 < ids.length && !vocabulary.isBoundary(ids[last], ids[last + 1])) {
      last++;
    }
    return last + 1;
  }
}
