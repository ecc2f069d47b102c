package trellis.pipeline.memory;

import java.util.Arrays;

/** The edit distance from one sentence of word ids to many. A negative id equals no word. */
final class EditDistance {
  private static final int SLOTS = 256;

  private final int[] query;

  /** A hash table from each word of a short query to the positions that it has, as bits. */
  private final int[] words = new int[SLOTS];

  private final long[] positions = new long[SLOTS];

  EditDistance(int[] query) {
    this.query = query;
    for (int i = 0; isShort() && i < query.length; i++) {
      if (query[i] >= 0) {
        int slot = slotOf(query[i]);
        words[slot] = query[i];
        positions[slot] |= 1L << i;
      }
    }
  }

  private boolean isShort() {
    return query.length > 0 && query.length <= Long.SIZE;
  }

  private int slotOf(int word) {
    int slot = (word * 0x9E3779B9) >>> 24;
    while (positions[slot] != 0 && words[slot] != word) {
      slot = (slot + 1) % SLOTS;
    }
    return slot;
  }

  /** The steps that a comparison takes for each word of the other sentence. */
  int stepsPerWord() {
    return isShort() ? 1 : query.length / 2;
  }

  /** To the sentence that lies in {@code text} between two offsets. */
  int to(int[] text, int from, int end) {
    return isShort() ? byBits(text, from, end) : byRows(text, from, end);
  }

  /**
   * Myers (1999): a column of the table is two bit vectors, of where it rises and where it falls.
   */
  private int byBits(int[] text, int from, int end) {
    long rises = -1;
    long falls = 0;
    int last = query.length - 1;
    int distance = query.length;
    for (int i = from; i < end; i++) {
      long equal = positions[slotOf(text[i])];
      long diagonal = (((equal & rises) + rises) ^ rises) | equal | falls;
      long grows = falls | ~(diagonal | rises);
      long shrinks = rises & diagonal;
      distance += (int) ((grows >>> last) & 1) - (int) ((shrinks >>> last) & 1);
      grows = (grows << 1) | 1;
      rises = (shrinks << 1) | ~(diagonal | grows);
      falls = grows & diagonal;
    }
    return distance;
  }

  private int byRows(int[] text, int from, int end) {
    int[] row = new int[query.length + 1];
    Arrays.setAll(row, j -> j);
    for (int i = from; i < end; i++) {
      int diagonal = row[0]++;
      for (int j = 1; j < row.length; j++) {
        int replaced = diagonal + (query[j - 1] == text[i] ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[query.length];
  }
}
