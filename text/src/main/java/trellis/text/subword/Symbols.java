package trellis.text.subword;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Numbers BPE's symbols. A single character is numbered by its code point, so words need no look-up
 * to start; longer symbols follow, in the order first seen. A symbol that ends a word is spelled
 * with {@code </w>}, and differs from the same text inside a word.
 */
final class Symbols {
  static final String END_OF_WORD = "</w>";

  /** The number of the first symbol that has several characters. */
  private static final int FIRST_MERGED = 2 * (Character.MAX_CODE_POINT + 1);

  private final Map<String, Integer> numbers = new HashMap<>();
  private final List<String> spellings = new ArrayList<>();

  static int ofCharacter(int codePoint, boolean endsWord) {
    return 2 * codePoint + (endsWord ? 1 : 0);
  }

  /** Writes a word's characters as symbols, and returns the index after the last. */
  static int ofWord(String word, int[] symbols, int from) {
    int count = from;
    for (int at = 0; at < word.length(); ) {
      int c = word.codePointAt(at);
      at += Character.charCount(c);
      symbols[count++] = ofCharacter(c, at == word.length());
    }
    return count;
  }

  /** One key for two adjacent symbols. */
  static long pair(int left, int right) {
    return ((long) left << 32) | right;
  }

  static boolean endsWord(String spelling) {
    return spelling.endsWith(END_OF_WORD);
  }

  /** A spelling without its end-of-word mark. */
  static String text(String spelling) {
    return endsWord(spelling)
        ? spelling.substring(0, spelling.length() - END_OF_WORD.length())
        : spelling;
  }

  /** The number of a symbol, which is assigned if it is new. */
  int number(String spelling) {
    int first = spelling.codePointAt(0);
    int rest = spelling.length() - Character.charCount(first);
    if (rest == 0 || (rest == END_OF_WORD.length() && endsWord(spelling))) {
      return ofCharacter(first, rest > 0);
    }
    int fresh = FIRST_MERGED + spellings.size();
    Integer known = numbers.putIfAbsent(spelling, fresh);
    if (known != null) {
      return known;
    }
    spellings.add(spelling);
    return fresh;
  }

  /** The length of a symbol that does not end a word. */
  int length(int symbol) {
    return symbol >= FIRST_MERGED ? spelling(symbol).length() : Character.charCount(symbol / 2);
  }

  String spelling(int symbol) {
    if (symbol >= FIRST_MERGED) {
      return spellings.get(symbol - FIRST_MERGED);
    }
    String character = Character.toString(symbol / 2);
    return symbol % 2 == 0 ? character : character.concat(END_OF_WORD);
  }
}
