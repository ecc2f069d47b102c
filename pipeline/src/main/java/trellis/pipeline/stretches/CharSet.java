package trellis.pipeline.stretches;

import trellis.text.Scripts;

/** A class of characters, as a grammar needs one. */
record CharSet(long low, long high, boolean anyLetter) {
  static final CharSet DIGITS = of("0123456789");
  static final CharSet HEX = DIGITS.plus("abcdefABCDEF");
  static final CharSet SMALL = of("abcdefghijklmnopqrstuvwxyz");
  static final CharSet CAPITALS = of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  static final CharSet LETTERS = SMALL.plus(CAPITALS);
  static final CharSet NAME_START = LETTERS.plus("_");

  /** What a programming language's names are made of. */
  static final CharSet NAME = NAME_START.plus(DIGITS);

  /** The same, in any script with spaces. The other scripts touch a field from outside. */
  static final CharSet WORD = new CharSet(NAME.low, NAME.high, true);

  static final CharSet SPACES = of(" \t\r\n");

  static CharSet of(String ascii) {
    long[] bits = new long[2];
    for (int at = 0; at < ascii.length(); at++) {
      bits[ascii.charAt(at) / 64] |= 1L << ascii.charAt(at);
    }
    return new CharSet(bits[0], bits[1], false);
  }

  CharSet plus(String ascii) {
    return plus(of(ascii));
  }

  CharSet plus(CharSet other) {
    return new CharSet(low | other.low, high | other.high, anyLetter || other.anyLetter);
  }

  boolean has(char c) {
    return c < 0x80
        ? ((c < 64 ? low : high) >> c & 1) != 0
        : anyLetter && Scripts.isSpacedWordPart(c);
  }
}
