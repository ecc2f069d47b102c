package trellis.text.pretrained;

import static trellis.text.pretrained.PieceTrie.NONE;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.ints.IntArrays;

/**
 * Finds a unigram model's likeliest pieces. Of two equal candidates it keeps the earlier.
 *
 * @param scores by a piece's value in the trie
 * @param leastScore that of the rarest piece
 * @param inFloats whether sums are rounded as SentencePiece rounds them, which settles near ties.
 *     The tokenizers library keeps doubles
 */
@SuppressWarnings("ArrayRecordComponent")
record Viterbi(PieceTrie pieces, double[] scores, double leastScore, boolean inFloats) {
  /** How far below the rarest piece an unknown character scores. */
  private static final int UNKNOWN_PENALTY = 10;

  /** Where each piece, and each unknown character, ends. */
  IntArrayList cuts(String text) {
    double unknownScore = rounded(leastScore - UNKNOWN_PENALTY);
    double[] best = new double[text.length() + 1];
    int[] lastLength = new int[text.length() + 1];
    for (int start = 0, next; start < text.length(); start = next) {
      next = start + Character.charCount(text.codePointAt(start));
      boolean known = false;
      for (int end = start, node = PieceTrie.ROOT; end < text.length(); ) {
        node = pieces.child(node, text.charAt(end++));
        if (node == NONE) {
          break;
        }
        if (pieces.value(node) != NONE) {
          double score = scores[pieces.value(node)] + best[start];
          if (lastLength[end] == 0 || score > best[end]) {
            best[end] = rounded(score);
            lastLength[end] = end - start;
          }
          known |= end == next;
        }
      }
      double unknown = rounded(unknownScore + best[start]);
      if (!known && (lastLength[next] == 0 || unknown > best[next])) {
        best[next] = unknown;
        lastLength[next] = next - start;
      }
    }
    var cuts = new IntArrayList();
    for (int end = text.length(); end > 0; end -= lastLength[end]) {
      cuts.add(end);
    }
    IntArrays.reverse(cuts.elements(), 0, cuts.size());
    return cuts;
  }

  private double rounded(double sum) {
    return inFloats ? (float) sum : sum;
  }
}
