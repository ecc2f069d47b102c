package trellis.text.pretrained;

import static trellis.text.pretrained.PieceTrie.NONE;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.Arrays;

/** The unigram model of the tokenizers library. */
final class Unigram {
  private final TokenTable tokens;
  private final PieceTrie pieces;
  private final Viterbi viterbi;
  private final int unknown;
  private final boolean byteFallback;

  /** The scores are by id. */
  Unigram(TokenTable tokens, double[] scores, int unknown, boolean byteFallback) {
    this.tokens = tokens;
    this.unknown = unknown;
    this.byteFallback = byteFallback;
    pieces = new PieceTrie(scores.length);
    for (int id = 0; id < scores.length; id++) {
      if (!tokens.isControl(id) && !(byteFallback && BytePieces.isFallback(tokens.name(id)))) {
        pieces.add(tokens.name(id), id);
      }
    }
    viterbi =
        new Viterbi(pieces, scores, Arrays.stream(scores).min().orElse(0), /* inFloats= */ false);
  }

  int[] encode(String word) {
    var ids = new IntArrayList();
    int start = 0;
    int unknownFrom = 0;
    for (int end : viterbi.cuts(word)) {
      int id = pieces.find(word, start, end);
      if (id != NONE) {
        addUnknown(word.substring(unknownFrom, start), ids);
        ids.add(id);
        unknownFrom = end;
      }
      start = end;
    }
    addUnknown(word.substring(unknownFrom), ids);
    return ids.toIntArray();
  }

  private void addUnknown(String text, IntArrayList ids) {
    if (!text.isEmpty() && !(byteFallback && tokens.addBytes(text, ids))) {
      ids.add(unknown);
    }
  }
}
