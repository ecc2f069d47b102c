package trellis.text.subword;

/** The ids of a {@link Vocabulary} that lie below its labels. */
sealed interface Subwords permits Pieces, ImportedPieces {
  int size();

  /** A target token's ids, which callers must not change. */
  int[] encode(String token);

  /** The UTF-8 that an id stands for. */
  byte[] bytes(int id);

  /** Whether a space follows it. */
  boolean endsWord(int id);

  /** Whether a word or a mark of punctuation ends between two ids. */
  boolean isBoundary(int before, int after);
}
