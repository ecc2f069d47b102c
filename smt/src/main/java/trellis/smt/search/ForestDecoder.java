package trellis.smt.search;

import java.util.BitSet;
import java.util.List;
import trellis.smt.syntax.Forest;

/** Searches for a sentence's best translations under fixed weights. Threads may share one. */
public abstract sealed class ForestDecoder permits TreeDecoder, PhraseDecoder {
  final WeightedModel scoring;

  ForestDecoder(Model model, double[] weights, Beam beam) {
    scoring = new WeightedModel(model, weights, beam);
  }

  /** From one to {@code count} distinct translations, the best first. */
  public List<Decoded> decode(Forest sentence, int count) {
    return decode(sentence, count, List.of());
  }

  /** The same, where some unknown words, which are copied, must not change places. */
  public List<Decoded> decode(Forest sentence, int count, List<String> inOrder) {
    BitSet ordered = new BitSet();
    for (int at = 0; !inOrder.isEmpty() && at < sentence.words().size(); at++) {
      ordered.set(at, inOrder.contains(sentence.words().get(at)));
    }
    return NBest.of(search(sentence, ordered), count, sentence.words(), scoring.model);
  }

  /** The candidate for the whole sentence, from which all that the search kept hangs. */
  abstract SearchState search(Forest sentence, BitSet ordered);
}
