package trellis.text.pretrained;

import static trellis.text.pretrained.TokenTable.NONE;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.longs.Long2IntOpenHashMap;
import java.util.Arrays;
import java.util.List;

/** The BPE of the tokenizers library, which follows a list of merges. */
final class RankedBpe {
  /**
   * What becomes of a character that has no piece.
   *
   * @param byteFallback whether it is spelled in bytes, where the vocabulary has those
   * @param id else it is this token; it is dropped for {@link TokenTable#NONE}
   * @param fused whether several in a row are one such token
   */
  record Unknowns(boolean byteFallback, int id, boolean fused) {}

  private final TokenTable tokens;
  private final Unknowns unknowns;
  private final boolean prefersWholeWords;
  private final Long2IntOpenHashMap rankOfPair;
  private final int[] resultOfRank;
  private final int[] idOfChar = new int[Character.MAX_VALUE + 1];

  /**
   * Damage throws {@link IllegalArgumentException}.
   *
   * @param merges the left and then the right piece of each merge, the first to apply first
   * @param prefersWholeWords whether a word that is a piece skips the merges
   */
  RankedBpe(TokenTable tokens, List<String> merges, Unknowns unknowns, boolean prefersWholeWords) {
    this.tokens = tokens;
    this.unknowns = unknowns;
    this.prefersWholeWords = prefersWholeWords;
    resultOfRank = new int[merges.size() / 2];
    rankOfPair = new Long2IntOpenHashMap(resultOfRank.length);
    rankOfPair.defaultReturnValue(PairMerger.NEVER);
    for (int rank = 0; rank < resultOfRank.length; rank++) {
      String left = merges.get(2 * rank);
      String right = merges.get(2 * rank + 1);
      long pair = pair(required(left), required(right));
      resultOfRank[rank] = required(left.concat(right));
      if (!tokens.isControl(resultOfRank[rank])) {
        rankOfPair.put(pair, rank);
      }
    }
    Arrays.fill(idOfChar, NONE);
    for (String name : tokens.names()) {
      if (name.length() == 1) {
        idOfChar[name.charAt(0)] = tokens.textId(name);
      }
    }
  }

  private int required(String piece) {
    int id = tokens.id(piece);
    if (id == NONE) {
      throw new IllegalArgumentException("its merges need '" + piece + "', which it lacks");
    }
    return id;
  }

  private static long pair(int left, int right) {
    return (long) left * TokenTable.LIMIT + right;
  }

  int[] encode(String word) {
    if (prefersWholeWords && tokens.textId(word) != NONE) {
      return new int[] {tokens.textId(word)};
    }
    int[] symbols = characters(word);
    var ranks =
        new PairMerger.Ranks() {
          @Override
          public int of(int start, int middle, int end) {
            return rankOfPair.get(pair(symbols[start], symbols[middle]));
          }

          @Override
          public void merged(int start, int rank) {
            symbols[start] = resultOfRank[rank];
          }
        };
    IntArrayList cuts = PairMerger.cuts(symbols.length, start -> start + 1, ranks);
    int[] ids = new int[cuts.size()];
    for (int i = 0; i < ids.length; i++) {
      ids[i] = symbols[i == 0 ? 0 : cuts.getInt(i - 1)];
    }
    return ids;
  }

  private int[] characters(String word) {
    var ids = new IntArrayList(word.length());
    for (int at = 0, end; at < word.length(); at = end) {
      int c = word.codePointAt(at);
      end = at + Character.charCount(c);
      int id = c < idOfChar.length ? idOfChar[c] : tokens.textId(word.substring(at, end));
      if (id != NONE) {
        ids.add(id);
      } else if (!unknowns.byteFallback() || !tokens.addBytes(word.substring(at, end), ids)) {
        boolean fuses = unknowns.fused() && !ids.isEmpty() && ids.topInt() == unknowns.id();
        if (unknowns.id() != NONE && !fuses) {
          ids.add(unknowns.id());
        }
      }
    }
    return ids.toIntArray();
  }
}
