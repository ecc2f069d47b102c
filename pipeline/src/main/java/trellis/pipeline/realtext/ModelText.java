package trellis.pipeline.realtext;

import java.util.BitSet;
import java.util.stream.Stream;

/** What a trained system knows of text. Any thread may ask. */
public interface ModelText {
  /** The code points that training saw. It is asked for once. */
  BitSet alphabet();

  /** Whether a character outside the alphabet is read as some that are in it, as ² is as 2. */
  default boolean normalizes(int codePoint) {
    return false;
  }

  /** Some of training's source lines, if they were kept. It is asked for once at most. */
  default Stream<String> sample() {
    return Stream.empty();
  }

  /** Lower for the spelling of a word that training saw more often. */
  double rarity(String word);

  /** A text's length as the system counts it. */
  int length(String text);

  /** The greatest {@link #length} that the system translates well in one go. */
  int longest();

  /** Whether a text is no longer than {@link #longest}. */
  default boolean fits(String text) {
    return length(text) <= longest();
  }

  /** Whether a word that it never saw comes through unchanged. */
  default boolean copiesUnknownWords() {
    return false;
  }

  /** Whether it has any translation for a word. A model of pieces can try every word. */
  default boolean knows(String word) {
    return true;
  }

  /** What starts a line only to name the language wanted, and so goes before each sentence. */
  default String tagOf(String line) {
    return "";
  }

  /** Names of ASCII letters and digits that it can be made to copy. There is no last one. */
  String standIn(int index);
}
