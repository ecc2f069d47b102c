package trellis.text.pretrained;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * SentencePiece's compiled rules of normalisation: the size of a double-array trie over UTF-8, the
 * trie, and the replacements that its leaves point to, each ended by NUL.
 */
final class CharacterMap {
  private static final int LEAF = 1 << 31;
  private static final int HAS_LEAF = 1 << 8;
  private static final int[] LEADING_BITS = {0, 0xC0, 0xE0, 0xF0};
  private static final Pattern GRAPHEME = Pattern.compile("\\X");
  private static final int SHORT_GRAPHEME_BYTES = 5;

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
    int end = replaceMatch(text, start, text.length(), /* shortest= */ false, out);
    if (end == start) {
      end += Character.charCount(text.codePointAt(start));
      out.append(text, start, end);
    }
    return end;
  }

  /**
   * Normalises as the tokenizers library does, which is not quite as SentencePiece does. A short
   * grapheme is replaced whole by its shortest match, and any other a character at a time.
   */
  String replaceByGraphemes(String text) {
    var out = new StringBuilder(text.length());
    Matcher graphemes = GRAPHEME.matcher(text);
    for (int start = 0, end; start < text.length(); start = end) {
      end = start + 1;
      if (mayJoin(text.charAt(start)) || (end < text.length() && mayJoin(text.charAt(end)))) {
        end = graphemes.find(start) ? graphemes.end() : end;
        if (text.substring(start, end).getBytes(UTF_8).length <= SHORT_GRAPHEME_BYTES
            && replaceMatch(text, start, end, /* shortest= */ true, out) > start) {
          continue;
        }
      }
      for (int at = start, next; at < end; at = next) {
        next = at + Character.charCount(text.codePointAt(at));
        if (replaceMatch(text, at, next, /* shortest= */ true, out) == at) {
          out.append(text, at, next);
        }
      }
    }
    return out.toString();
  }

  /** False for the common characters that are a grapheme each. */
  private static boolean mayJoin(char c) {
    return c == '\r' || (c >= 0x300 && (c < 0x4E00 || c > 0x9FFF));
  }

  /** Appends what stands for a match, and returns its end; or {@code start} if there is none. */
  private int replaceMatch(String text, int start, int limit, boolean shortest, StringBuilder out) {
    int matchEnd = start;
    int leaf = 0;
    int node = units.length == 0 ? -1 : offset(units[0]);
    for (int at = start; at < limit && node >= 0 && !(shortest && matchEnd > start); ) {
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
      return start;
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
