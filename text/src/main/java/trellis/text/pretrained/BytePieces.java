package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * The two ways in which vocabularies write bytes: SentencePiece's fallback, such as {@code <0x0A>},
 * and GPT-2's, in which every byte of every piece is a visible letter.
 */
public final class BytePieces {
  private static final HexFormat HEX = HexFormat.of().withUpperCase();

  /** The letter of each byte. One that Latin-1 does not show takes the next from U+0100. */
  private static final char[] LETTERS = new char[0x100];

  /** The byte of each letter, or -1. */
  private static final int[] VALUES = new int[0x200];

  static {
    Arrays.fill(VALUES, -1);
    for (int value = 0, spare = 0x100; value < 0x100; value++) {
      boolean visible = (value > ' ' && value < 0x7F) || (value > 0xA0 && value != 0xAD);
      LETTERS[value] = (char) (visible ? value : spare++);
      VALUES[LETTERS[value]] = value;
    }
  }

  private BytePieces() {}

  /** The name of the fallback piece for one byte. */
  public static String name(int value) {
    return "<0x" + HEX.toHexDigits((byte) value) + ">";
  }

  /** Whether a piece is the fallback for a byte. */
  public static boolean isFallback(String piece) {
    return piece.length() == 6
        && piece.startsWith("<0x")
        && HexFormat.isHexDigit(piece.charAt(3))
        && HexFormat.isHexDigit(piece.charAt(4))
        && piece.endsWith(">");
  }

  static byte[] ofFallback(String piece) {
    return HEX.parseHex(piece, 3, 5);
  }

  /** A text's UTF-8, as letters. */
  static String toLetters(String text) {
    char[] letters = new String(text.getBytes(UTF_8), ISO_8859_1).toCharArray();
    for (int i = 0; i < letters.length; i++) {
      letters[i] = LETTERS[letters[i]];
    }
    return new String(letters);
  }

  /** Null if the piece has a character that is no such letter. */
  static byte @Nullable [] ofLetters(String piece) {
    byte[] bytes = new byte[piece.length()];
    for (int i = 0; i < bytes.length; i++) {
      int value = piece.charAt(i) < VALUES.length ? VALUES[piece.charAt(i)] : -1;
      if (value < 0) {
        return null;
      }
      bytes[i] = (byte) value;
    }
    return bytes;
  }
}
