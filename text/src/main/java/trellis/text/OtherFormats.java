package trellis.text;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Knows, by how they start, the files that would pass for plain text and give nonsense. */
final class OtherFormats {
  private static final String REMEDY = ", not plain text; give a sentence on each line";

  private static final Pattern PO = Pattern.compile("\\s*msg(id|ctxt)\\s+\".*\"\\s*");
  private static final Pattern XML =
      Pattern.compile(
          "(?i)\\s*<(\\?xml\\s|!DOCTYPE\\s|(tmx|xliff|TS|srcset|refset|tstset)\\s+[\\w:]+=|(tmx|xliff)>)");

  /** In UTF-16, the alphabets up to Arabic have a high byte below this: a control character. */
  private static final int HIGH_BYTES = 8;

  private OtherFormats() {}

  /** Whether a file's format may still show after this line. */
  static boolean isPreamble(String line) {
    return line.length() < 2 || line.startsWith("#") || Lines.isBlank(line);
  }

  static boolean startsXml(String text) {
    return text.stripLeading().startsWith("<") && XML.matcher(text).lookingAt();
  }

  /** What is wrong with a file that starts with this line, if anything. */
  static @Nullable String problem(String line) {
    if (line.contains("msg") && PO.matcher(line).matches()) {
      return "this is a gettext PO file" + REMEDY;
    }
    return startsXml(line) ? "this is XML, such as TMX or XLIFF" + REMEDY : null;
  }

  /**
   * Whether a line's bytes are UTF-16 of either order, where most high bytes are NUL or near it.
   */
  static boolean isUtf16(byte[] bytes, int from, int to) {
    int[] units = new int[2];
    boolean hasNul = false;
    for (int at = from; at + 1 < to; at += 2) {
      boolean firstIsHigh = Byte.toUnsignedInt(bytes[at]) < HIGH_BYTES;
      boolean secondIsHigh = Byte.toUnsignedInt(bytes[at + 1]) < HIGH_BYTES;
      if (firstIsHigh != secondIsHigh) {
        units[firstIsHigh ? 0 : 1]++;
        hasNul |= bytes[at] == 0 || bytes[at + 1] == 0;
      }
    }
    return hasNul && 4 * Math.max(units[0], units[1]) > 3 * ((to - from) / 2);
  }
}
