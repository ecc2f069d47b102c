package trellis.text.pretrained;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * SentencePiece's compiled rules of normalisation: the size of a double-array trie over UTF-8, the
 * trie, and the replacements that its leaves point to, each ended by NUL.
 */
final class CharacterMap {
  private static final int LEAF = 1 << 31;
  private static final int HAS_LEAF = 1 << 8;
  private static final int[] LEADING_BITS = {0, 0xC0, 0xE0, 0xF0};

  private final int[] units;
  private final byte[] replacements;

  CharacterMap(byte[] compiled) {
    ByteBuffer bytes = ByteBuffer.wrap(compiled).order(LITTLE_ENDIAN);
    int size = compiled.length < Integer.BYTES ? 0 : bytes.getInt();
    if (size < 0 || size > bytes.remaining() || (size < Integer.BYTES && compiled.length > 0)) {
      throw new IllegalArgumentException("its rules of normalisation are damaged");
    }
    units = new int[size / Integer.BYTES];
    bytes.asIntBuffer().get(units);
    replacements = Arrays.copyOfRange(compiled, bytes.position() + size, compiled.length);
  }

  /**
   * Appends what stands for the longest match at an index, or else the character there. Returns the
   * index after it.
   */
  int replace(String text, int start, StringBuilder out) {
    int matchEnd = start;
    int leaf = 0;
    int node = units.length == 0 ? -1 : offset(units[0]);
    for (int at = start; at < text.length() && node >= 0; ) {
      int c = text.codePointAt(at);
      at += Character.charCount(c);
      int following = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
      int unit = 0;
      for (int left = following; left >= 0 && node >= 0; left--) {
        int bits = c >> (6 * left);
        int label = left == following ? LEADING_BITS[following] | bits : 0x80 | (bits & 0x3F);
        unit = unit(node ^ label);
        node = (unit & (LEAF | 0xFF)) == label ? node ^ label ^ offset(unit) : -1;
      }
      if (node >= 0 && (unit & HAS_LEAF) != 0) {
        matchEnd = at;
        leaf = unit(node) & ~LEAF;
      }
    }
    if (matchEnd == start || leaf >= replacements.length) {
      int end = text.offsetByCodePoints(start, 1);
      out.append(text, start, end);
      return end;
    }
    int length = 0;
    while (leaf + length < replacements.length && replacements[leaf + length] != 0) {
      length++;
    }
    out.append(new String(replacements, leaf, length, UTF_8));
    return matchEnd;
  }

  /** Outside the array, where a damaged trie may point, nothing matches. */
  private int unit(int index) {
    return index < units.length ? units[index] : -1;
  }

  private static int offset(int unit) {
    return (unit >>> 10) << ((unit & (1 << 9)) >> 6);
  }
}
